"""How Antigravity CLI is started."""

from changeover.agents.engine.command_line import CommandLine
from changeover.agents.engine.launcher import Launcher

_COMMAND_LINE = CommandLine(
    valued="""--add-dir --agent --conversation --effort -i --prompt-interactive --input-format --json-schema
        --log-file --mode --model --output-format -p --print --prompt --print-timeout --project""",
    subcommands="agent agents changelog help install mcp mic-serve models plugin plugins update",
    model="--model",
    resume="--conversation",
    continue_latest="-c --continue",
    first_launch_only="-i --prompt-interactive --new-project",
    permission_options="--mode --dangerously-skip-permissions",
    permissions={
        "read-only": "--mode plan",
        "edit": "--mode accept-edits",
        "full": "--dangerously-skip-permissions",
    },
    read_only_when=["--mode plan"],
    print_mode="--print -p --prompt",
    output_format="--output-format",
    cannot_move=("--input-format stream-json", "--json-schema"),
    prompt_option="--prompt-interactive -i",
    headless_prompt="argument",
)

LAUNCHER = Launcher(command_line=_COMMAND_LINE)
