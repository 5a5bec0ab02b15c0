"""Giving each launch of a task the set-up of its home agent."""

import functools
import itertools
import os
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.launching import Launch
from changeover.agents.registry import agent_named
from changeover.agents.setup.reading import read_setup
from changeover.agents.setup.standing import in_handoff, sections_of
from changeover.agents.setup.values import Left, Parcel, Setup
from changeover.core.models import Model
from changeover.core.tasks import Task
from changeover.handoff.setup.origin import Origin, load_origin, origin_in, save_origin
from changeover.handoff.setup.selection import MAX_INSTRUCTION_BYTES, Target, cleaned, select
from changeover.handoff.setup.subfolders import reached_subfolders
from changeover.memory.denied_files import DeniedFiles
from changeover.project.chain import environment
from changeover.project.guardrails import everyones_guardrails
from changeover.project.workspace import Workspace
from changeover.redaction.known_secrets import env_files, learn_secrets
from changeover.system import files

_LOST_ARGUMENTS = Left("other", "settings and servers that were typed as arguments", "they are never stored")
_TOLD_CHARS = 800


class Carrying:
    """Carries the set-up to each launch of one run.

    A new task's home is the model `first`, even if that is at its limit and never starts.
    """

    def __init__(self, workspace: Workspace, first: Model, typed: Sequence[str]) -> None:
        self._workspace, self._first, self._typed = workspace, first, typed
        self._origins: dict[str, Origin] = {}  # Unlike the stored ones, these still have every argument.

    def equip(self, launch: Launch, task: Task, tell: Callable[[str], None]) -> Launch:
        """Return `launch` with what it lacks of the set-up. `tell` gets what newly stays behind."""
        origin = self._origin(task)
        if origin.model == launch.model.name and not task.sessions:
            return launch
        agent, home = agent_named(launch.model.agent), agent_named(origin.agent)
        seat = Seat(launch.env, launch.args, launch.folder, launch.executable)
        # A local model needs most of its context for the work, so instructions get about a quarter.
        room_bytes = launch.local.context_tokens if launch.local else MAX_INSTRUCTION_BYTES
        denied = functools.cache(lambda: DeniedFiles(self._workspace, task, launch.folder))
        target = Target(agent, seat, launch.guardrails, lambda path: denied().hides(path), room_bytes)
        setup = _for_target(self._workspace, task, origin, target)
        if news := [line for line in map(str, setup.left) if line not in origin.told]:
            tell(f"Not carried from {home.title}: {_in_one_line(news)}.")
            self._keep(task, replace(origin, told=(*origin.told, *news)))
        listed_skills = [] if agent.carrier.takes_skills(seat) else setup.skills
        parcel = Parcel(setup, sections_of(setup, listed_skills, home.title), agent.name == home.name)
        sent = [os.path.realpath(each.source) for each in setup.instructions]
        files.write_atomically(launch.files.sent_instructions_file, "\n".join(sent))
        return (agent.carrier.take or in_handoff)(launch, parcel)

    def prepare(self, task: Task, folder: str) -> None:
        """Redact the set-up while the first agent works, so that a switch need not wait for that."""
        origin = self._origin(task)
        learn_secrets(env_files(self._workspace.root))
        setup = read_setup(
            agent_named(origin.agent).carrier.places(origin.seat(self._workspace, folder)), folder
        )
        for text in (*(each.text for each in setup.instructions), *(s.description for s in setup.skills)):
            cleaned(text)

    def _origin(self, task: Task) -> Origin:
        if task.id not in self._origins:
            origin = load_origin(self._workspace, task)
            self._keep(task, origin or origin_in(self._first, self._typed, self._workspace.folder))
        return self._origins[task.id]

    def _keep(self, task: Task, origin: Origin) -> None:
        self._origins[task.id] = origin
        save_origin(self._workspace.layout, task.id, origin)


def foreseen(workspace: Workspace, chain: Sequence[Model]) -> Iterator[tuple[Model, Setup]]:
    """What each later model of `chain` would be given of the first one's set-up. Nothing is started."""
    guardrails, is_denied = everyones_guardrails(workspace), DeniedFiles(workspace).hides
    for model in chain[1:]:
        seat = Seat(environment(model), model.args, workspace.folder)
        target = Target(agent_named(model.agent), seat, guardrails, is_denied)
        yield model, _for_target(workspace, Task(id=""), origin_in(chain[0], (), workspace.folder), target)


def _for_target(workspace: Workspace, task: Task, origin: Origin, target: Target) -> Setup:
    folder, carrier = target.seat.folder, agent_named(origin.agent).carrier
    seat = origin.seat(workspace, folder)
    places = carrier.places(seat)
    at_home = (session for session in task.sessions if session.agent == origin.agent)
    added = [path for session in at_home for path in carrier.added_folders(session, seat)]
    left = [*places.left, *([_LOST_ARGUMENTS] if origin.has_lost_args else [])]
    places = replace(places, folders=[*places.folders, *added], left=left)
    subfolders = reached_subfolders(task.sessions, places, folder)
    setup = read_setup(places, folder, subfolders, target.is_denied)
    return select(setup, target, workspace.config.carry, subfolders)


def _in_one_line(items: Sequence[str]) -> str:
    fitting = sum(length <= _TOLD_CHARS for length in itertools.accumulate(len(item) + 2 for item in items))
    more = [f"and {len(items) - fitting} more, which `changeover doctor` lists"] if items[fitting:] else []
    return "; ".join([*items[:fitting], *more])
