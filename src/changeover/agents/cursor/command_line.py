"""Cursor's command line, and the formats of its print mode."""

from changeover.agents.engine.command_line import CommandLine, Pipe
from changeover.agents.engine.formats import Format, message_stream, result_message

COMMAND_LINE = CommandLine(
    valued="--api-key -H --header --output-format --model -m --mode --sandbox --workspace --worktree-base",
    optionally_valued="--resume -w --worktree",
    flags="--approve-mcps --stream-partial-output --trust",
    subcommands="login logout status whoami about models mcp acp update create-chat generate-rule help",
    model="--model -m",
    resume="--resume",
    continue_latest="--continue",
    first_launch_only="-w --worktree",
    permission_options="-f --force --yolo --plan --auto-review --mode",
    permissions={"read-only": "--mode plan", "edit": "", "full": "--force"},
    read_only_when=("--plan", "--mode plan", "--mode ask"),
    print_mode="-p --print",
    output_format="--output-format",
    headless_arguments="--print --output-format stream-json",
    formats={
        "text": Format(),
        "json": Format(
            kind="document",
            arguments="--print --output-format json",
            render=lambda ending: [result_message(ending)],
        ),
        "stream-json": Format(kind="stream", render=message_stream),
    },
    informational="-v --version --list-models",
    cannot_move=("ls", "resume", "--cloud"),
    joins_words=True,
    pipe=Pipe(patience_seconds=3),
)
