"""Starting Copilot CLI, with our hooks in a plugin that lasts for one launch."""

import os

from changeover.agents.copilot import AGENT
from changeover.agents.copilot.command_line import COMMAND_LINE
from changeover.agents.engine.commands import hook_command
from changeover.agents.engine.enforcing import guard_command
from changeover.agents.engine.formats import step_of
from changeover.agents.engine.launcher import Launcher
from changeover.agents.engine.launching import Invocation, Launch, Output
from changeover.core.tasks import Session
from changeover.fastpath.transcripts import last_records
from changeover.fastpath.values import object_at, parse_object, text
from changeover.system.stored import serialize

# With the events named as Claude Code names them, Copilot sends payloads in that agent's protocol.
_HOOK_EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
_HOOK_TIMEOUT_SECONDS = 600


def _start(launch: Launch) -> Invocation:
    own_tools = [f"--excluded-tools={rule.pattern}" for rule in launch.guardrails if rule.agent == AGENT.name]
    args = [*COMMAND_LINE.arguments(launch), *own_tools, "--plugin-dir", _write_plugin(launch)]
    return COMMAND_LINE.invocation(launch, args)


def _write_plugin(launch: Launch) -> str:
    commands = {event: [hook_command(AGENT.name, per_launch=True)] for event in _HOOK_EVENTS}
    if launch.guardrails:
        commands["PreToolUse"].append(guard_command(launch, launch.guardrails))
    hooks = {
        event: [{"type": "command", "command": line, "timeoutSec": _HOOK_TIMEOUT_SECONDS} for line in lines]
        for event, lines in commands.items()
    }
    launch.support_file("plugin/hooks.json", serialize({"version": 1, "hooks": hooks}))
    manifest = serialize({"name": "changeover", "hooks": "hooks.json"})
    return os.path.dirname(launch.support_file("plugin/plugin.json", manifest))


def _parse_output(line: str, now: float) -> Output | None:
    event = parse_object(line.encode()) or {}
    if event.get("agentId"):  # It is a subagent's.
        return None
    if event.get("type") == "session.error":
        return Output(error=text(object_at(event, "data").get("message")))
    if event.get("type") == "tool.execution_start":
        call = object_at(event, "data")
        return Output(step=step_of(call.get("toolName"), call.get("arguments")))
    if event.get("type") == "assistant.message":
        return Output(answer=text(object_at(event, "data").get("content")))
    return Output(session_id=text(event.get("sessionId")))


def _was_read_only(session: Session) -> bool:
    for record in last_records(session.path, b'"session.mode_changed"', b'"agentMode"'):
        data = object_at(record, "data")
        if not record.get("agentId") and (mode := data.get("newMode") or data.get("agentMode")):
            return text(mode) == "plan"
    return False


LAUNCHER = Launcher(
    command_line=COMMAND_LINE, start=_start, parse_output=_parse_output, was_read_only=_was_read_only
)
