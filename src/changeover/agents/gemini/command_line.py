"""Gemini CLI's command line, and the formats of its print mode."""

import time

from changeover.agents.engine.command_line import CommandLine, Pipe
from changeover.agents.engine.formats import Ending, Format
from changeover.system.stored import Json


def _json_result(ending: Ending) -> list[Json]:
    outcome = _error(ending) or {"response": ending.answer, "stats": {"models": {}}}
    return [{"session_id": ending.session_id, **outcome}]


def _events(ending: Ending) -> list[Json]:
    events: list[Json] = [] if ending.has_begun else [{"type": "init", "session_id": ending.session_id}]
    if not ending.error:
        events.append({"type": "message", "role": "assistant", "content": ending.answer, "delta": True})
    status, stats = "error" if ending.error else "success", {"duration_ms": round(ending.seconds * 1000)}
    events.append({"type": "result", "status": status, "stats": stats, **_error(ending)})
    return [event | {"timestamp": time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())} for event in events]


def _error(ending: Ending) -> Json:
    return {"error": {"type": "Error", "message": ending.error}} if ending.error else {}


COMMAND_LINE = CommandLine(
    valued=(
        "--approval-mode --approvalMode --delete-session -m --model -o --output-format --session-file "
        "--session-id"
    ),
    optionally_valued="-i --prompt-interactive -p --prompt -r --resume -w --worktree",
    list_valued=(
        "--admin-policy --allowed-mcp-server-names --allowed-tools -e --extensions --include-directories "
        "--policy"
    ),
    flags="""--accept-raw-output-risk -d --debug --raw-output -s --sandbox --screen-reader --skip-trust""",
    subcommands="extension extensions gemma hook hooks mcp models skill skills",
    model="--model -m",
    resume="--resume -r",
    first_launch_only="--session-id --session-file -w --worktree -i --prompt-interactive -p --prompt",
    permission_options="--approval-mode --approvalMode -y --yolo",
    permissions={
        "read-only": "--approval-mode plan",
        "edit": "--approval-mode auto_edit",
        "full": "--approval-mode yolo",
    },
    print_mode="--prompt -p",
    output_format="--output-format -o",
    headless_arguments="--output-format stream-json",
    prompt_option="--prompt-interactive -i",
    formats={
        "text": Format(after_remark="\n"),
        "json": Format(kind="document", arguments="--output-format json", render=_json_result),
        "stream-json": Format(kind="stream", render=_events),
    },
    latest_ids=("", "latest"),
    informational="-v --version --delete-session -l --list-extensions --list-models --list-sessions",
    cannot_move=("--acp", "--experimental-acp"),
    joins_words=True,
    pipe=Pipe(joined="{piped}\n\n{prompt}", patience_seconds=0.5),
)
