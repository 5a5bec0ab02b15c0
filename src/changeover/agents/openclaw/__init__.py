"""OpenClaw."""

from changeover.agents.registry import Agent

AGENT = Agent(
    name="openclaw",
    title="OpenClaw",
    executables=("openclaw",),
    install_hint="npm install -g openclaw",
    tested_version="2026.9.6",
    default_home="~/.openclaw",
    home_variable="OPENCLAW_STATE_DIR",
    resumes=None,
    only_on_request=True,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from changeover.agents.openclaw import host, launch, live, settings, transcript
    from changeover.agents.protocols import Adapter, Host

    _: Adapter = live, transcript, launch, settings
    _host: Host = host
