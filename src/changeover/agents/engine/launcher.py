"""The one part that every agent has: how it is started, and what its output means."""

from collections.abc import Callable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from changeover.agents.engine.command_line import CommandLine, has_setting
from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.launching import Invocation, Launch, Output
from changeover.agents.engine.observations import Failure
from changeover.agents.engine.prompts import with_images_named
from changeover.core.limits import Reading
from changeover.core.models import Model
from changeover.core.tasks import Session


class Launcher(Struct, frozen=True, kw_only=True):
    command_line: CommandLine = CommandLine()
    start: Callable[[Launch], Invocation] | None = None
    """For an agent that needs more than its command line says. It calls that line's two methods itself."""
    parse_output: Callable[[str, float], Output | None] | None = None
    """Reads one line of a headless run's output, given the time.

    Without it, all that the agent prints is its answer, and we keep the transcript. If such an agent fails,
    the end of its output is matched against the providers' wordings of a limit.
    """
    parse_errors: Callable[[str, float], Failure] | None = None
    """Reads the end of a failed headless run's stderr, for an agent that reports a limit only there."""
    attaches_images: bool = False
    """Whether `start` sees to `Launch.images` itself. Most agents have an `image_argument` instead."""
    queue_key: str | None = None
    """A key besides Enter that sends a prompt, to wait for the end of the turn."""
    can_resume: Callable[[bool, bool], bool] = lambda headless, has_hooks: True
    """Whether this launch can go back to a session, given its mode and whether our hooks ran in that one."""
    was_read_only: Callable[[Session], bool] = lambda session: False
    """Whether the session shows that it was last in plan or read-only mode."""
    is_set_to_read_only: Callable[[Seat], bool] = lambda seat: False
    """Whether the user chose plan or read-only mode for a start, in a way that `read_only_when` lacks."""
    ask_usage: Callable[[Model, str, Mapping[str, str]], Reading | None] = lambda model, executable, env: None
    """Asks the agent's own CLI how much of its limits is used, with no model call."""

    def would_be_read_only(self, seat: Seat) -> bool:
        """Whether the user's arguments or settings would start the agent in plan or read-only mode."""
        is_typed = any(has_setting(seat.args, setting) for setting in self.command_line.read_only_when)
        return is_typed or self.is_set_to_read_only(seat)

    def invocation(self, launch: Launch) -> Invocation:
        """Return how to start the agent. Raises `UserError` if the model cannot take the work."""
        line = self.command_line
        if launch.local or not (line.image_argument or self.attaches_images):  # Few local models see.
            launch = with_images_named(launch)
        started = self.start(launch) if self.start else line.invocation(launch, line.arguments(launch))
        if self.parse_output:
            return started
        from changeover.agents.engine.own_transcripts import keep_launch

        return replace(started, kept=keep_launch(launch))
