"""Grok Build's command line, and the formats of its print mode."""

from changeover.agents.engine.command_line import CommandLine
from changeover.agents.engine.formats import Ending, Format, message_stream
from changeover.system.stored import Json


def _json_result(ending: Ending) -> list[Json]:
    return _error(ending) or [{"text": ending.answer, **_end(ending)}]


def _events(ending: Ending) -> list[Json]:
    return _error(ending) or [{"type": "text", "data": ending.answer}, {"type": "end", **_end(ending)}]


def _end(ending: Ending) -> Json:
    return {"stopReason": "end_turn", "sessionId": ending.session_id}


def _error(ending: Ending) -> list[Json]:
    return [{"type": "error", "message": ending.error}] if ending.error else []


COMMAND_LINE = CommandLine(
    valued=(
        "--agent --agents --allow --cwd --debug-file --deny --disallowed-tools --json-schema "
        "--leader-socket -m --model --max-turns --output-format -p --single --permission-mode --prompt-file "
        "--prompt-json --reasoning-effort --rules -s --session-id --sandbox --system-prompt-override "
        "--tools --effort --ref --worktree-ref"
    ),
    optionally_valued="-r --resume -w --worktree",
    flags="""--debug --disable-web-search --fullscreen --include-partial-messages --minimal
        --no-alt-screen --no-plan --no-subagents --oauth --verbatim""",
    subcommands=(
        "agent clone completions cursor-worker dashboard disk-usage doctor du export help inspect leader "
        "login logout mcp memory models plugin sessions setup trace update usage v version worktree wrap"
    ),
    model="--model -m",
    resume="--resume -r",
    new_session="--session-id -s",
    continue_latest="-c --continue",
    first_launch_only="--fork-session --restore-code -w --worktree --worktree-ref --ref",
    permission_options="--permission-mode --always-approve --yolo --dangerously-skip-permissions",
    # By themselves, `plan` only asks before an edit, and so does `acceptEdits` when headless. `plan` also
    # runs any command that Grok Build's or Claude Code's settings allow (1.0.41).
    permissions={
        "read-only": "--permission-mode plan --deny Edit --deny Write --deny Bash",
        "edit": "--permission-mode acceptEdits --allow Edit --allow Write",
        "full": "--permission-mode bypassPermissions",
    },
    read_only_when=("--permission-mode plan", "--sandbox read-only"),
    print_mode="--single -p",
    output_format="--output-format",
    headless_arguments="--output-format streaming-messages-json --verbatim",
    headless_prompt="argument",
    formats={
        "plain": Format(),
        "json": Format(kind="document", arguments="--output-format json --verbatim", render=_json_result),
        "streaming-json": Format(
            kind="stream", arguments="--output-format streaming-json --verbatim", render=_events
        ),
        "streaming-messages-json": Format(kind="stream", render=message_stream),
    },
    informational="-v --version",
    cannot_move=("--json-schema", "--prompt-file", "--prompt-json"),
)
