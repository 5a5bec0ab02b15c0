"""Starting pi, with an extension that calls our hooks."""

from pathlib import Path

from msgspec.structs import replace

from changeover.agents.engine.commands import hook_command
from changeover.agents.engine.conversation import words_in
from changeover.agents.engine.enforcing import guard_command
from changeover.agents.engine.formats import step_of
from changeover.agents.engine.launcher import Launcher
from changeover.agents.engine.launching import Invocation, Launch, Output
from changeover.agents.pi import AGENT
from changeover.agents.pi.command_line import COMMAND_LINE
from changeover.agents.pi.guardrails import read as read_rules
from changeover.fastpath.values import object_at, objects_in, parse_object, text
from changeover.guardrails.rules import Guardrails
from changeover.system.stored import serialize


def _start(launch: Launch) -> Invocation:
    # By its id, pi finds a session only from the folder in which it began.
    by_path = launch.resume and replace(launch.resume, id=launch.resume.path)
    args = ["--extension", _write_extension(launch), *COMMAND_LINE.arguments(replace(launch, resume=by_path))]
    if not (launch.headless or launch.handoff) and (prompt := launch.held_prompt or "").startswith("@"):
        # Without the space, pi would take the whole prompt for the name of a file.
        launch = replace(launch, held_prompt=f" {prompt}")
    return COMMAND_LINE.invocation(launch, args)


def _write_extension(launch: Launch) -> str:
    # The guard hook sees pi's tools by their own names, so it can keep the rules that only pi has, too.
    # `--permissions` replaces the user's `--tools`, so what that took away is kept by the hook as well.
    own = read_rules(AGENT.home(launch.env), launch.args, launch.folder) if launch.permissions else ()
    rules = [replace(r, agent=None) if r.agent == AGENT.name else r for r in (*launch.guardrails, *own)]
    commands = {
        "HOOK": hook_command(AGENT.name, per_launch=True),
        "GUARD": guard_command(launch, Guardrails.of(rules)) if rules else None,
    }
    code = Path(__file__).with_name("extension.js").read_text("utf-8")
    return launch.support_file("changeover.js", f"const {{ HOOK, GUARD }} = {serialize(commands)};\n{code}")


def _parse_output(line: str, now: float) -> Output | None:
    event = parse_object(line.encode()) or {}
    if event.get("type") == "session":
        return Output(session_id=text(event.get("id")))
    if event.get("type") == "tool_execution_start":
        return Output(step=step_of(event.get("toolName"), event.get("args")))
    # An error that pi goes on to retry is not yet the outcome.
    if event.get("type") != "agent_end" or event.get("willRetry"):
        return None
    replies = [message for message in objects_in(event.get("messages")) if message.get("role") == "assistant"]
    reply = object_at(replies and replies[-1])
    return Output(answer=words_in(reply.get("content")) or None, error=text(reply.get("errorMessage")))


LAUNCHER = Launcher(command_line=COMMAND_LINE, start=_start, parse_output=_parse_output)
