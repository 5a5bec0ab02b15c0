"""Starting Cursor. It takes hooks only from its settings, so those of `init` serve a run."""

from msgspec.structs import replace

from changeover.agents.cursor.command_line import COMMAND_LINE
from changeover.agents.engine.arguments import option_value
from changeover.agents.engine.failures import classify
from changeover.agents.engine.launcher import Launcher
from changeover.agents.engine.launching import Invocation, Launch, Output
from changeover.core.limits import Reading
from changeover.fastpath.values import parse_object, text


def start(launch: Launch) -> Invocation:
    args = COMMAND_LINE.arguments(launch)
    started = COMMAND_LINE.invocation(launch, args)
    return replace(started, hooks="installed", session_id=option_value(args, "--resume"))


def parse_output(line: str, now: float) -> Output | None:
    event = parse_object(line.encode()) or {}
    output, result = Output(session_id=text(event.get("session_id"))), text(event.get("result"))
    if event.get("type") != "result":
        return output
    if event.get("is_error"):
        reading = Reading(source="hook", refusal=classify(result or "", now).refusal)
        return replace(output, error=result, reading=reading)
    return replace(output, answer=result, reading=Reading(source="hook", replied_at=now))


LAUNCHER = Launcher(command_line=COMMAND_LINE, start=start, parse_output=parse_output, parse_errors=classify)
