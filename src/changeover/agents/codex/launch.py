"""Starting Codex, and reading what it prints."""

import os
import sys
from contextlib import suppress
from fnmatch import fnmatch

import psutil
from msgspec.structs import replace

from changeover.agents.codex import AGENT
from changeover.agents.codex.command_line import COMMAND_LINE
from changeover.agents.codex.delivery import deliver
from changeover.agents.codex.failures import parse_failure
from changeover.agents.codex.guardrails import for_the_hook, with_tools_denied
from changeover.agents.codex.hooks import hook_table, trusted_options
from changeover.agents.codex.layers import as_options, layers_of, why_hooks_are_off
from changeover.agents.codex.sandbox import advice_on, chosen_level, own_permissions, with_sandbox
from changeover.agents.codex.transcript import SESSIONS
from changeover.agents.codex.usage import ask_usage
from changeover.agents.engine.commands import hook_command, shell_line
from changeover.agents.engine.enforcing import Seat, guard_command
from changeover.agents.engine.launcher import Launcher
from changeover.agents.engine.launching import Invocation, Launch, LocalModel, Output
from changeover.agents.engine.open_sessions import SessionFollower
from changeover.core.errors import UserError
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.fastpath.transcripts import last_records
from changeover.fastpath.values import object_at, objects_in, parse_object, text

# The subcommands that open an earlier session, and the options that have to follow them.
_OPENING = "resume fork --last --all --include-non-interactive -i --image"
# With this feature, which is on by default, a turn that cannot connect never ends (0.177.4).
_ENDLESS_RETRIES = "unbounded_connection_retries"


def start(launch: Launch) -> Invocation:
    layers = layers_of(AGENT.home(launch.env), launch.args, launch.folder)
    has_hooks = why_hooks_are_off(layers) is None
    delivery = deliver(launch, has_hooks)
    args = with_tools_denied(with_sandbox(_arguments(launch), launch, layers), launch.guardrails, layers)
    if launch.resume_kind == "borrowed":
        args = [*own_permissions(args, launch, layers), *args]
    if launch.has_stand_in and _ENDLESS_RETRIES not in object_at(layers.config, "features"):
        args = [*as_options({f"features.{_ENDLESS_RETRIES}": False}), *args]
    options = [*(_hook_options(launch) if has_hooks else []), *COMMAND_LINE.without(args, _OPENING)]
    resume = ["resume", launch.resume.id] if launch.resume else COMMAND_LINE.only(args, _OPENING)
    # `exec resume` rejects -s, so options go before it. With the daemon, ending the interface would leave
    # the agent at work.
    words = (
        [*options, *resume, *_from_stdin(resume)] if launch.headless else [*resume, "--no-daemon", *options]
    )
    return replace(
        COMMAND_LINE.invocation(launch, words, delivery),
        advice=advice_on(args),
        hooks="launched" if has_hooks else None,
        poll=SessionFollower(launch, _open_session).poll,
    )


def parse_output(line: str, now: float) -> Output | None:
    event = parse_object(line.encode()) or {}
    item = object_at(event, "item")
    if event.get("type") == "item.completed" and item.get("type") == "agent_message":
        return Output(answer=text(item.get("text")))
    if event.get("type") == "item.started":
        paths = (str(change.get("path")) for change in objects_in(item.get("changes")))
        return Output(step=text(item.get("command")) or text(item.get("tool")) or " ".join(paths) or None)
    if event.get("type") == "turn.failed":  # `error` events also come with retries
        error = object_at(event, "error")
        reading = Reading(source="hook", refusal=parse_failure(error, now).refusal)
        return Output(error=text(error.get("message")), reading=reading)
    return Output(session_id=text(event.get("thread_id")))


def was_read_only(session: Session) -> bool:
    records = last_records(session.path, b'"turn_context"')
    context = object_at(next((r for r in records if r.get("type") == "turn_context"), {}), "payload")
    sandbox = object_at(context, "sandbox_policy")
    is_planning = object_at(context, "collaboration_mode").get("mode") == "plan"
    return is_planning or sandbox.get("type", sandbox.get("mode")) == "read-only"


def _is_set_to_read_only(seat: Seat) -> bool:
    return chosen_level(seat.args, layers_of(AGENT.home(seat.env), seat.args, seat.folder)) == "read-only"


def _arguments(launch: Launch) -> list[str]:
    """The edited arguments, but for the session and the permissions, which `start` adds."""
    headless_only = "" if launch.headless else COMMAND_LINE.headless_arguments
    args = COMMAND_LINE.without(launch.args, "--no-daemon", headless_only)
    if launch.local:
        args = [*_pointed_at(launch.local), *COMMAND_LINE.without(args, "--oss", COMMAND_LINE.model)]
    return COMMAND_LINE.arguments(replace(launch, args=args, resume=None, permissions=None))


def _from_stdin(before: list[str]) -> list[str]:
    """The prompt that means standard input. After a list of images it would be taken for one more."""
    return ["--", "-"] if COMMAND_LINE.has(before, COMMAND_LINE.list_valued) else ["-"]


def _open_session(launch: Launch, process: psutil.Process) -> str | None:
    """Find the latest of the rollouts that the process holds open, as it does with no daemon (0.177.4)."""
    paths = (file.path for file in process.open_files())
    rollouts = [path for path in paths if fnmatch(os.path.basename(path), "rollout-*.jsonl")]
    for path in sorted(rollouts, key=os.path.getmtime, reverse=True):
        with suppress(UserError):  # It is a subagent's.
            if session := SESSIONS.session_at(path):
                return session.id
    return None


def _pointed_at(local: LocalModel) -> list[str]:
    """Options that define Ollama as a provider. `--oss` would download a missing model (0.177.4)."""
    provider = {"name": "Ollama", "base_url": f"{local.endpoint}/v1", "wire_api": "responses"}
    settings = {
        "model_providers.changeover-local": provider,
        "model_provider": "changeover-local",
        "model_context_window": local.context_tokens,
    }
    return [*as_options(settings), "--model", local.name]


def _hook_options(launch: Launch) -> list[str]:
    table = hook_table(hook_command(AGENT.name, per_launch=True))
    if rules := for_the_hook(launch.guardrails):
        table["PreToolUse"].append({"hooks": [{"type": "command", "command": guard_command(launch, rules)}]})
    if launch.instructions_file:
        argv = [sys.executable, "-P", "-m", "changeover.agents.codex.instructions", launch.instructions_file]
        table["SessionStart"] += hook_table(shell_line(argv))["SessionStart"]
    return trusted_options(table)


LAUNCHER = Launcher(
    command_line=COMMAND_LINE,
    start=start,
    parse_output=parse_output,
    queue_key="\t",
    was_read_only=was_read_only,
    is_set_to_read_only=_is_set_to_read_only,
    ask_usage=ask_usage,
)
