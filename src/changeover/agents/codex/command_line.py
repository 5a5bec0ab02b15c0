"""Codex's command line, and the formats of its print mode."""

from changeover.agents.engine.command_line import CommandLine, Pipe
from changeover.agents.engine.formats import Ending, Format
from changeover.system.stored import Json


def _events(ending: Ending) -> list[Json]:
    opening: list[Json] = [
        {"type": "thread.started", "thread_id": ending.session_id},
        {"type": "turn.started"},
    ]
    events = [] if ending.has_begun else opening
    if ending.error:
        return [*events, {"type": "turn.failed", "error": {"message": ending.error}}]
    item = {"id": "item_answer", "type": "agent_message", "text": ending.answer}
    usage = dict.fromkeys(
        ("input_tokens", "cached_input_tokens", "output_tokens", "reasoning_output_tokens"), 0
    )
    return [*events, {"type": "item.completed", "item": item}, {"type": "turn.completed", "usage": usage}]


COMMAND_LINE = CommandLine(
    valued=(
        "-a --ask-for-approval --add-dir -c --config -C --cd --color --cyber-access-program --disable "
        "--enable --env --local-provider -m --model -o --output-last-message --output-schema -p --profile "
        "--remote --remote-auth-token-env -s --sandbox --thread-source"
    ),
    # `resume` and `fork` are subcommands, but each takes a session's id as an option would.
    optionally_valued="resume fork",
    list_valued="-i --image",
    flags="""--dangerously-bypass-hook-trust --ignore-rules --ignore-user-config --no-daemon --oss
        --skip-git-repo-check --strict-config --trust""",
    subcommands=(
        "agents app-server archive completion debug delete doctor exec-server features help "
        "login logout mcp migrate-nfs-db migrate-rollouts plugin queue remote-control sandbox "
        "unarchive update "
        "execpolicy responses-api-proxy"  # Its help leaves these out (0.177.4).
    ),
    model="--model -m",
    resume="resume",
    continue_latest="--last",
    # A later launch starts in the folder where the work is, so -C has been applied already.
    first_launch_only="fork --all --include-non-interactive --worktree -i --image -C --cd",
    # The arguments for each level depend on the user's profile, so `with_sandbox` chooses them.
    permission_options="-s --sandbox --approve-for-me --dangerously-bypass-approvals-and-sandbox --yolo",
    image_argument="--image={}",
    output_format="--json",
    headless_command="exec",
    headless_arguments="--json --skip-git-repo-check",
    terminal_only="--no-alt-screen --search -a --ask-for-approval",
    headless_aliases="e",
    # Its own check for a git repository stays, unless the user skips it.
    formats={
        "text": Format(arguments="--json", shows_progress=True),
        "--json": Format(kind="stream", arguments="--json", render=_events),
    },
    answer_file="-o --output-last-message",
    informational="-V --version help",
    cannot_move=("review", "--cloud", "--ephemeral", "--experimental-json", "--output-schema", "--remote"),
    pipe=Pipe(joined="{prompt}\n\n<stdin>\n{lines}</stdin>", is_read_on_resume=False),
)
