"""Claude Code's command line, and the formats of its print mode."""

from changeover.agents.engine.command_line import CommandLine, Pipe
from changeover.agents.engine.formats import Ending, Format, message_stream, result_message


def _json_result(ending: Ending) -> list[object]:
    """With `--verbose`, the one document is the list of all messages."""
    return [message_stream(ending) if "--verbose" in ending.args else result_message(ending)]


COMMAND_LINE = CommandLine(
    valued=(
        "--agent --agents --append-system-prompt --append-system-prompt-file --autocompact --debug-file "
        "--effort --environment --fallback-model --input-format --json-schema --max-budget-usd --max-turns "
        "--model -n --name --output-format --permission-mode --permission-prompt-tool --permission-prompts "
        "--plugin-dir --plugin-url --remote-control-session-name-prefix --session-id --setting-sources "
        "--settings --system-prompt --system-prompt-file --system-prompt-snapshot"
    ),
    optionally_valued=(
        "--cloud -d --debug --from-pr --prompt-suggestions --remote-control -r --resume --teleport -w "
        "--worktree"
    ),
    list_valued=(
        "--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools --file "
        "--mcp-config --tools"
    ),
    flags="""--allow-account-switch --allow-dangerously-skip-permissions --ax-screen-reader --bare
        --brief --chrome --disable-slash-commands --exclude-dynamic-system-prompt-sections
        --forward-subagent-text --ide --include-hook-events --include-partial-messages --no-chrome
        --replay-user-messages --restricted --safe-mode --strict-mcp-config --verbose""",
    subcommands=(
        "accept-program agents attach auth auto-mode doctor gateway import install kill logs mcp plugin "
        "plugins purge respawn rm setup-token stop ultrareview update upgrade "
        "daemon project rc remote-control"  # Its help leaves these out (2.1.358).
    ),
    model="--model",
    resume="--resume -r",
    new_session="--session-id",
    continue_latest="-c --continue",
    first_launch_only="--fork-session --from-pr --teleport -w --worktree",
    permission_options="--permission-mode --dangerously-skip-permissions",
    permissions={
        "read-only": "--permission-mode plan",
        "edit": "--permission-mode acceptEdits",
        "full": "--permission-mode bypassPermissions",
    },
    print_mode="-p --print",
    output_format="--output-format",
    headless_arguments="-p --output-format stream-json --verbose",
    formats={
        "text": Format(prints_errors=True),
        "json": Format(kind="document", arguments="-p --output-format json", render=_json_result),
        "stream-json": Format(
            kind="stream", arguments="-p --output-format stream-json", render=message_stream
        ),
    },
    informational="-v --version",
    cannot_move=(
        "--input-format stream-json",
        *[
            "--bg",
            "--background",
            "--cloud",
            "--desktop",
            "--environment",
            "--json-schema",
            "--no-session-persistence",
            "--tmux",
        ],
    ),
    pipe=Pipe(joined="{prompt}\n{piped}", patience_seconds=3, opens_interface=True),
)
