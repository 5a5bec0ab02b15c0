"""Starting Grok Build. It takes no hooks for one launch, so those that `init` installed serve, if any."""

import os
import uuid
from collections.abc import Mapping

from msgspec.structs import replace

from changeover.agents.engine.arguments import option_value, with_model, without_options, without_value
from changeover.agents.engine.failures import classify
from changeover.agents.engine.fields import text
from changeover.agents.engine.launcher import Launcher
from changeover.agents.engine.launching import Invocation, Launch, Output
from changeover.agents.grok import AGENT, files
from changeover.agents.grok.attaching import deliver
from changeover.agents.grok.interface import Interface
from changeover.agents.grok.live import BRIEFED_VARIABLE, logged_windows
from changeover.core.limits import Reading
from changeover.core.models import Model
from changeover.core.tasks import Session
from changeover.system.fastjson import parse_object

# By themselves, `plan` only asks before an edit, and so does `acceptEdits` when headless. `plan` also runs
# any command that Grok Build's or Claude Code's settings allow (1.0.41).
_PERMISSIONS = {
    "read-only": ("--permission-mode", "plan", "--deny", "Edit", "--deny", "Write", "--deny", "Bash"),
    "edit": ("--permission-mode", "acceptEdits", "--allow", "Edit", "--allow", "Write"),
    "full": ("--permission-mode", "bypassPermissions"),
}
_APPROVING_FLAGS = ("--always-approve", "--yolo", "--dangerously-skip-permissions")
_SESSION_FLAGS = ("-c", "--continue", "--fork-session", "--restore-code")
_SESSION_OPTIONS = ("-r", "--resume", "-s", "--session-id", "-w", "--worktree", "--worktree-ref")
_HEADLESS = ("--output-format", "streaming-messages-json", "--verbatim")
_UNAPPROVED = "It stopped at a step that needs approval, which nobody can give headless. See --permissions."


def start(launch: Launch) -> Invocation:
    args = _arguments(launch)
    session_id, memory = launch.resume.id if launch.resume else None, None
    if session_id:
        args += ["--resume", session_id]
    elif without_options(args, _SESSION_FLAGS, _SESSION_OPTIONS) == args:
        session_id = str(uuid.uuid4())
        args += ["--session-id", session_id]
        # A resumed session keeps the rules that it began with.
        memory = launch.memory() if launch.memory and not launch.is_batch_file else None
    if memory:  # it takes rules from no file of one launch, short of replacing its whole agent (1.0.41)
        rules = "\n\n".join(filter(None, (option_value(args, "--rules"), memory)))
        args = [*without_options(args, valued=["--rules"]), f"--rules={rules}"]

    delivery = deliver(launch)
    args += [*delivery.args, *(_HEADLESS if launch.headless else ())]
    started = Invocation(
        argv=[launch.executable, *args],
        env={BRIEFED_VARIABLE: session_id} if memory and session_id else {},
        hooks="installed",
        session_id=session_id,
        poll=None if launch.headless else Interface(AGENT.home(launch.env), session_id).poll,
        stays_read_only=option_value(args, "--permission-mode") == "plan"
        or option_value(args, "--sandbox") == "read-only",
    )
    return delivery.added_to(started)


def parse_output(line: str, now: float) -> Output | None:
    event = parse_object(line.encode()) or {}
    output = Output(session_id=text(event.get("session_id")))
    if event.get("type") != "result":
        return output
    if not event.get("is_error"):
        return replace(output, answer=text(event.get("result")))
    if event.get("stop_reason") == "cancelled":
        return replace(output, error=_UNAPPROVED)
    errors = event.get("errors")
    error = " ".join(map(str, errors)) if isinstance(errors, list) else ""
    reading = Reading(source="hook", refusal=classify(error, now).refusal)
    return replace(output, error=error or text(event.get("subtype")), reading=reading)


def was_read_only(session: Session) -> bool:
    return files.latest(session.path, "current_mode_update")[0].get("currentModeId") == "plan"


def ask_usage(model: Model, executable: str, env: Mapping[str, str]) -> Reading | None:
    """No command reports the allowance, but the account's log may."""
    windows = logged_windows(os.path.join(AGENT.home(env), "logs", "unified.jsonl"))
    return Reading(source="transcript", windows=windows) if windows else None


def _arguments(launch: Launch) -> list[str]:
    args = with_model(launch.args, launch.model.model_id)
    if launch.handoff or launch.resume:
        args = without_options(args, _SESSION_FLAGS, _SESSION_OPTIONS)
    if launch.headless:
        args = without_options(args, ["--verbatim"], ["-p", "--single", "--output-format"])
    if launch.permissions:
        args = without_options(args, _APPROVING_FLAGS, ["--permission-mode"])
        if launch.permissions == "read-only":
            args = without_options(args, ["--no-plan"])
        else:
            args = without_value(args, "--sandbox", "read-only")
        args += _PERMISSIONS[launch.permissions]
    return args


LAUNCHER = Launcher(start=start, parse_output=parse_output, was_read_only=was_read_only, ask_usage=ask_usage)
