"""Copilot CLI's command line, and the formats of its print mode."""

from changeover.agents.engine.command_line import CommandLine
from changeover.agents.engine.formats import Ending, Format
from changeover.system.stored import Json


def _events(ending: Ending) -> list[Json]:
    said = {"type": "assistant.message", "data": {"content": ending.answer, "toolRequests": []}}
    failed = {"type": "session.error", "data": {"message": ending.error}}
    result = {"type": "result", "sessionId": ending.session_id, "exitCode": 1 if ending.error else 0}
    return [failed if ending.error else said, result]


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
    flags="""--allow-all-mcp-server-instructions --allow-all-paths --allow-all-urls --assisted-approval
        --banner --disable-builtin-mcps --disable-client-telemetry --disallow-temp-dir
        --enable-all-github-mcp-tools --enable-memory --experimental --no-ask-user --no-auto-update
        --no-bash-env --no-color --no-custom-instructions --no-experimental --no-mouse --no-remote
        --no-remote-export --plain-diff --remote --remote-export -s --screen-reader --share-gist
        --silent""",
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
    image_argument="--attachment={}",
    prompt_option="--interactive -i",
    brings_hooks=True,
    formats={"text": Format(after_remark="\n\n"), "json": Format(kind="stream", render=_events)},
    informational="-v --version",
    cannot_move=("--acp", "--connect"),
)
