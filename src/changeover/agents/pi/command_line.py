"""pi's command line, and the formats of its print mode."""

from changeover.agents.engine.command_line import CommandLine, Pipe
from changeover.agents.engine.formats import Ending, Format
from changeover.system.stored import Json

_READING_TOOLS = "read,grep,find,ls"


def _events(ending: Ending) -> list[Json]:
    opening: list[Json] = [{"type": "session", "id": ending.session_id}, {"type": "agent_start"}]
    outcome = (
        {"stopReason": "error", "errorMessage": ending.error} if ending.error else {"stopReason": "stop"}
    )
    message = {"role": "assistant", "content": [{"type": "text", "text": ending.answer}], **outcome}
    return [
        *([] if ending.has_begun else opening),
        {"type": "message_end", "message": message},
        {"type": "turn_end", "message": message, "toolResults": []},
        {"type": "agent_end", "messages": [message]},
    ]


COMMAND_LINE = CommandLine(
    valued="""--agent-dir --api-key --append-system-prompt -xt --exclude-tools --export -e --extension --fork
        --mode --model --models -n --name --prompt-template --provider --session --session-dir --session-id
        --skill --system-prompt --theme --thinking -t --tools --tui-mode --use-theme""",
    optionally_valued="--list-models",
    flags="""-a --approve -na --no-approve -nbt --no-builtin-tools -nc --no-context-files -ne
        --no-extensions --no-mcp -np --no-prompt-templates -ns --no-skills --no-themes -nt
        --no-tools --offline --verbose""",
    subcommands="auth config install list mcp remove uninstall update",
    model="--model",
    resume="--session --session-id",
    continue_latest="-c --continue",
    first_launch_only="--fork -r --resume",
    # pi never asks, so a level is the tools that it is left with.
    permission_options="-t --tools",
    permissions={
        "read-only": f"--tools {_READING_TOOLS} --no-mcp",
        "edit": f"--tools {_READING_TOOLS},edit,write --no-mcp",
        "full": "",
    },
    read_only_when=[f"--tools {_READING_TOOLS}"],
    print_mode="-p --print",
    output_format="--mode",
    headless_arguments="--mode json",
    image_argument="@{}",
    brings_hooks=True,
    formats={"text": Format(), "json": Format(kind="stream", render=_events)},
    informational="-v --version --export --list-models",
    cannot_move=("--mode rpc", "--no-session"),
    file_prefix="@",
    pipe=Pipe(joined="{piped}\n{prompt}"),
)
