"""Any CLI that a model's `command` names. It is started with no shell in between."""

from changeover.agents.registry import Agent, on_demand

AGENT = Agent(
    name="other",
    title="Your own command",
    executables=(),
    install_hint="the installer of the model's `command`",
    tested_version=None,
    default_home="~",
    resumes=False,
    launcher=on_demand("other.launch:LAUNCHER"),
)
