"""Starting Copilot CLI, with our hooks in a plugin that lasts for one launch."""

import os

from changeover.agents.copilot import AGENT
from changeover.agents.engine.command_line import CommandLine
from changeover.agents.engine.commands import hook_command
from changeover.agents.engine.enforcing import guard_command
from changeover.agents.engine.fields import object_at, text
from changeover.agents.engine.launcher import Launcher
from changeover.agents.engine.launching import Invocation, Launch, Output
from changeover.core.tasks import Session
from changeover.fastpath.transcripts import last_records
from changeover.fastpath.values import parse_object
from changeover.system.stored import serialize

COMMAND_LINE = CommandLine(
    valued="""--add-dir --add-github-mcp-tool --add-github-mcp-toolset --additional-mcp-config --agent
        --attachment --auto-tier -C --context --disable-mcp-server --dynamic-retrieval --enable-mcp-server
        --environment-compute-id --environment-host --extension-sdk-path -i --interactive --log-dir
        --log-level --max-ai-credits --max-autopilot-continues --mcp-github-auth --mode --model -n --name
        --output-format -p --prompt --plugin-dir --reasoning-effort --session-id --stream
        --usage-output-file""",
    optionally_valued="--bash-env --connect --mouse -r --resume --share -w --worktree",
    list_valued="""--allow-tool --allow-url --available-tools --deny-tool --deny-url --excluded-tools
        --secret-env-vars""",
    subcommands="""app completion config help init instruction login lsp mcp memories plugin sandbox sessions
        skill update version workflow""",
    model="--model",
    resume="--resume -r",
    new_session="--session-id",
    continue_latest="--continue",
    first_launch_only="""--attachment -C --connect --fleet -i --interactive -n --name -p --prompt
        --trust-folder -w --worktree""",
    permission_options="--allow-all --yolo --allow-all-tools --allow-tool --autopilot --mode --plan",
    # A resumed session stays in plan mode unless it is given another.
    permissions={
        "read-only": "--mode plan",
        "edit": "--mode interactive --allow-tool=write",
        "full": "--mode interactive --allow-all",
    },
    print_mode="-p --prompt",
    output_format="--output-format",
    headless_arguments="--output-format json",
    prompt_option="--interactive -i",
    brings_hooks=True,
)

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
