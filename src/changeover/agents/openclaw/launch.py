"""Giving OpenClaw one headless turn in the project, and asking it for its usage."""

from collections.abc import Mapping

from changeover.agents.engine.command_line import CommandLine
from changeover.agents.engine.launcher import Launcher
from changeover.agents.engine.launching import Invocation, Launch
from changeover.agents.openclaw import AGENT
from changeover.agents.openclaw.gateway import Gateway
from changeover.agents.openclaw.host import main_provider, provider_of, readings
from changeover.core.errors import UserError
from changeover.core.limits import Reading
from changeover.core.models import Model

COMMAND_LINE = CommandLine(
    valued="--cwd --message-file --model --timeout",
    subcommands="""acp agent agents approvals browser channels config configure cron dashboard devices docs
        doctor gateway health help hooks logs mcp memory message models nodes onboard pairing plugins reset
        sandbox security sessions setup skills status system tui uninstall update""",
    model="--model",
    permissions={"full": ""},
    headless_command="agent exec",
)


def start(launch: Launch) -> Invocation:
    if not launch.headless:
        # Its interface is a client of the gateway, which would work on after we had stopped it.
        raise UserError("OpenClaw takes work only with --headless. For its own sessions: `changeover init`.")
    # Without `--timeout 0` it gives up after ten minutes (2026.9.6).
    args = ["--cwd", launch.folder, "--timeout", "0", *COMMAND_LINE.arguments(launch), "--message-file", "-"]
    return COMMAND_LINE.invocation(launch, args)


def ask_usage(model: Model, executable: str, env: Mapping[str, str]) -> Reading | None:
    gateway = Gateway(AGENT.home(env), env)
    try:
        known = readings(gateway)
        provider = provider_of(model.model_id) if model.model_id else main_provider(gateway.agents()[None])
    except UserError:
        return None
    return known.get(provider)


LAUNCHER = Launcher(command_line=COMMAND_LINE, start=start, ask_usage=ask_usage)
