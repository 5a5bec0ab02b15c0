"""Google's Antigravity CLI. We have never run it: its options are from published copies of its help.

Its sessions are protocol buffers in SQLite, with no published schema, so we keep a transcript ourselves.
At a limit a headless run exits with "Individual quota reached … Resets in 4h53m54s" on stderr.
"""

from changeover.agents.engine.command_line import CommandLine
from changeover.agents.engine.launcher import Launcher
from changeover.agents.registry import Agent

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

AGENT = Agent(
    name="agy",
    title="Antigravity CLI",
    executables=("agy",),
    install_hint="the installer at https://antigravity.google/cli",
    tested_version=None,
    implied_by=("antigravity",),
    provider="google",
    default_home="~/.gemini/antigravity-cli",
    resumes=False,
    server_files=("{home}/mcp_config.json", "{home}/../config/mcp_config.json", "{project}/.agents/*.json"),
    launcher=Launcher(command_line=_COMMAND_LINE),
)
