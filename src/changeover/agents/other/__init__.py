"""Any CLI that a model's `command` names. It is not in the registry, because it is no one program."""

from changeover.agents.registry import Agent

AGENT = Agent(
    name="other",
    title="Your own command",
    executables=(),
    install_hint="the installer of the model's `command`",
    tested_version=None,
    default_home="~",
    resumes=None,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from changeover.agents.other import launch, live, transcript
    from changeover.agents.protocols import Launcher, Live, Transcripts

    _: tuple[Live, Transcripts, Launcher] = live, transcript, launch
