"""Starting Grok Build. It takes no hooks for one launch, so those that `init` installed serve, if any."""

import os
import time
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from changeover.agents.engine.arguments import option_value, without_value
from changeover.agents.engine.failures import classify
from changeover.agents.engine.formats import step_in_message
from changeover.agents.engine.launcher import Launcher
from changeover.agents.engine.launching import Invocation, Launch, Output
from changeover.agents.grok import AGENT, files
from changeover.agents.grok.command_line import COMMAND_LINE
from changeover.agents.grok.delivery import deliver
from changeover.agents.grok.guardrails import guarding_variables, with_guardrails
from changeover.agents.grok.live import BRIEFED_VARIABLE, logged_windows
from changeover.agents.grok.records import OPEN_SESSIONS
from changeover.agents.grok.transcript import SESSIONS
from changeover.core.limits import Reading
from changeover.core.models import Model
from changeover.core.tasks import Session
from changeover.fastpath.values import parse_object, text
from changeover.system.files import read_text
from changeover.system.processes import files_open_in_descendants, is_our_descendant
from changeover.system.stream import decode

_LOOK_EVERY_SECONDS = 1.0
_UNAPPROVED = "It stopped at a step that needs approval, which nobody can give headless. See --permissions."


def start(launch: Launch) -> Invocation:
    args, env = with_guardrails(_arguments(launch), launch.guardrails, launch.folder), {}
    # A resumed session keeps the rules that it began with, so only one that we begin can take the memory.
    new_id = option_value(args, "--session-id")
    is_ours = new_id != option_value(launch.args, "--session-id")
    if new_id and is_ours and not launch.is_batch_file and (memory := launch.memory and launch.memory()):
        # The memory is an argument because no file of rules can be given for one launch (1.0.41).
        rules = "\n\n".join(filter(None, (option_value(args, "--rules"), memory)))
        args, env = [*COMMAND_LINE.without(args, "--rules"), f"--rules={rules}"], {BRIEFED_VARIABLE: new_id}
    started = COMMAND_LINE.invocation(launch, args, deliver(launch))
    poll = None if launch.headless else _OpenSession(AGENT.home(launch.env), started.session_id).poll
    return replace(started, env=env | guarding_variables(launch.guardrails), hooks="installed", poll=poll)


def parse_output(line: str, now: float) -> Output | None:
    event = parse_object(line.encode()) or {}
    output = Output(session_id=text(event.get("session_id")))
    if event.get("type") != "result":
        return replace(output, step=step_in_message(event))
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
    """The edited arguments, without those that would work against the level of permissions."""
    args = COMMAND_LINE.arguments(launch)
    if launch.permissions == "read-only":
        return COMMAND_LINE.without(args, "--no-plan")
    return without_value(args, "--sandbox", "read-only") if launch.permissions else args


class _OpenSession:
    """Follows the interface to another session, as after `/new` or `/resume`, with no hook."""

    def __init__(self, home: str, first_id: str | None) -> None:
        self._home, self._first_id, self._looked_at = home, first_id, 0.0
        self._told_id: str | None = None
        self._started_at = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime())

    def poll(self, now: float, has_ended: bool) -> Iterator[Output]:
        """Report each newly opened session. The first is reported even if the user has already left it."""
        if abs(now - self._looked_at) < _LOOK_EVERY_SECONDS:
            return
        self._looked_at = now
        for session_id in (self._first_id, self._last_opened()):
            if session_id and session_id != self._told_id and SESSIONS.session_by_id(self._home, session_id):
                self._first_id, self._told_id = None, session_id
                yield Output(session_id=session_id)
                return

    def _last_opened(self) -> str | None:
        """A pid alone proves little, because containers that share the list each count from 1."""
        listed = decode(read_text(os.path.join(self._home, "active_sessions.json")) or "[]", OPEN_SESSIONS)
        recent = (each for each in listed or () if each.opened_at >= self._started_at)
        ours = [each for each in recent if is_our_descendant(each.pid)]
        if any(each.session_id != self._told_id for each in ours) and (held := _held_sessions()):
            ours = [each for each in ours if each.session_id in held]
        return max(ours, key=lambda each: each.opened_at).session_id if ours else None


def _held_sessions() -> set[str]:
    """The sessions whose events our agent has open. In leader mode a shared process has them (1.0.41)."""
    paths = map(os.path.split, files_open_in_descendants())
    return {os.path.basename(folder) for folder, name in paths if name == "events.jsonl"}


LAUNCHER = Launcher(
    command_line=COMMAND_LINE,
    start=start,
    attaches_images=True,
    parse_output=parse_output,
    was_read_only=was_read_only,
    ask_usage=ask_usage,
)
