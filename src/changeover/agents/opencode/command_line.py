"""OpenCode's command line, and the formats of its print mode."""

import time

from changeover.agents.engine.command_line import CommandLine, Pipe
from changeover.agents.engine.formats import Ending, Format
from changeover.system.stored import Json


def _events(ending: Ending) -> list[Json]:
    common = {"timestamp": round(time.time() * 1000), "sessionID": ending.session_id}
    if ending.error:
        error = {"name": "UnknownError", "data": {"message": ending.error}}
        return [{"type": "error", **common, "error": error}]
    return [
        {"type": "step_start", **common, "part": {"type": "step-start"}},
        {"type": "text", **common, "part": {"type": "text", "text": ending.answer}},
        {"type": "step_finish", **common, "part": {"type": "step-finish", "reason": "stop"}},
    ]


COMMAND_LINE = CommandLine(
    valued=(
        "--agent --attach --command --dir --format --hostname --log-level -m --model --mdns-domain -p "
        "--password --port --prompt --replay-limit -s --session --title -u --username --variant"
    ),
    list_valued="--cors -f --file",
    flags="--mdns --no-replay --print-logs --pure --thinking",
    subcommands=(
        "acp agent attach auth completion db debug export github import mcp models plug plugin pr providers "
        "serve session stats uninstall upgrade web"
    ),
    model="--model -m",
    resume="--session -s",
    continue_latest="-c --continue",
    first_launch_only="--fork --prompt",
    permission_options="--auto --yolo --dangerously-skip-permissions",
    permissions={"read-only": "--agent plan", "edit": "", "full": "--auto"},
    output_format="--format",
    headless_command="run",
    headless_arguments="--format json",
    terminal_only="--mini",
    image_argument="--file={}",
    prompt_option="--prompt",
    formats={
        "default": Format(after_remark="\n", shows_progress=True),
        "json": Format(kind="stream", render=_events),
    },
    informational="-v --version",
    cannot_move=("--attach", "--command", "-i", "--interactive"),
    joins_words=True,
    takes_folder=True,
    pipe=Pipe(joined="{prompt}\n{piped}", opens_interface=True),
)
