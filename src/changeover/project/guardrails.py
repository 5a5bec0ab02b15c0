"""Which guardrails a task has: those of every agent that it has been in."""

import os
from collections.abc import Iterator, Sequence

import msgspec

from changeover.agents.engine.settings import folders_down_to
from changeover.agents.registry import Agent, agent_named
from changeover.core.models import Model
from changeover.core.tasks import Leg, Session, Task
from changeover.guardrails.rules import Guardrails
from changeover.project.workspace import Workspace
from changeover.state.layout import Layout, unique_name
from changeover.system import files
from changeover.system.locks import Lock


class Stay(msgspec.Struct, frozen=True):
    """How an agent was started on a task, which is enough to read its rules again later."""

    agent: str
    home: str
    folder: str
    args: tuple[str, ...] = ()
    """Only those that bear on rules. The others may hold secrets."""
    typed: Guardrails = Guardrails()
    """What the arguments added at the launch. A file that they name may be gone by now."""
    model: str | None = None


def guardrails_of(workspace: Workspace, task: Task, folder: str | None = None) -> Guardrails:
    """The rules of every agent that `task` has been in. `folder` is where the work is now."""
    return _read(_stays(workspace, task), folder or workspace.folder)


def everyones_guardrails(
    workspace: Workspace, task: Task | None = None, folders: Sequence[str] = ()
) -> Guardrails:
    """The rules of every account that the user has, in each of `folders`, together with those of `task`."""
    folders = folders or [workspace.folder]
    stays = [stay for folder in folders for stay in _every_account(workspace, folder)]
    return _read([*stays, *(_stays(workspace, task) if task else ())], folders[0])


def note_launch(workspace: Workspace, task_id: str, model: Model, args: Sequence[str], folder: str) -> None:
    """Remember where this launch's rules come from. `args` are all of the agent's, the model's included."""
    if agent_named(model.agent).rules:
        _note(workspace.layout.guardrails_file(task_id), _launched(workspace, model, args, folder))


def note_session(layout: Layout, session: Session, args: Sequence[str], folder: str) -> None:
    """The same for a session that the user started, from one of its hooks."""
    agent = agent_named(session.agent)
    if (stay := _stay(agent, agent.home(), args, folder)).args:
        _note(_session_file(layout, session), stay)


def _every_account(workspace: Workspace, folder: str) -> list[Stay]:
    folders = folders_down_to(folder)
    homes = ((agent, home) for agent, home in workspace.homes() if _may_have_rules(agent, home, folders))
    with_args = (_launched(workspace, model, model.args, folder) for model in workspace.models if model.args)
    return [*(Stay(agent.name, home, folder) for agent, home in homes), *with_args]


def _may_have_rules(agent: Agent, home: str, folders: Sequence[str]) -> bool:
    """False for an agent of which there is no trace in the places that its rules come from."""

    def is_there(place: str) -> bool:
        if place.startswith("$") and "/" not in place:
            return place[1:] in os.environ
        path = os.path.expanduser(os.path.expandvars(place))
        return any(os.path.lexists(os.path.join(folder, path)) for folder in folders)

    return agent.rule_places is None or os.path.lexists(home) or any(map(is_there, agent.rule_places))


def _launched(workspace: Workspace, model: Model, args: Sequence[str], folder: str) -> Stay:
    stay = _stay(agent_named(model.agent), workspace.home_of(model), args, folder)
    return msgspec.structs.replace(stay, model=model.name)


def _stay(agent: Agent, home: str, args: Sequence[str], folder: str) -> Stay:
    own = agent.rules
    if own is None or not (kept := own.rule_arguments(args, folder)):
        return Stay(agent.name, home, folder)
    typed = own.read(home, kept, folder).without(own.read(home, [], folder))
    return Stay(agent.name, home, folder, tuple(kept), typed)


def _session_file(layout: Layout, session: Session) -> str:
    return layout.guardrails_file(unique_name(session.id, session.agent))


def _note(path: str, stay: Stay) -> None:
    with Lock(path):
        if stay not in (known := _noted(path)):
            files.save_document(path, {"stays": msgspec.to_builtins([*known, stay])}, durable=bool(stay.args))


def _noted(path: str) -> list[Stay]:
    return files.load_document(path, lambda fields: msgspec.convert(fields["stays"], list[Stay])) or []


def _stays(workspace: Workspace, task: Task) -> list[Stay]:
    stays = _noted(workspace.layout.guardrails_file(task.id))
    launched = {stay.model for stay in stays}
    for session in task.sessions:
        stays += _noted(_session_file(workspace.layout, session))
    for leg in task.legs:
        if leg.model not in launched or leg.folder is None:
            stays += _unsupervised(workspace, leg)
    return stays


def _unsupervised(workspace: Workspace, leg: Leg) -> Iterator[Stay]:
    """A session that the user started had the settings of the account in whose folder it is."""
    if leg.session is None or not agent_named(leg.session.agent).rules:
        return
    homes = [home for agent, home in workspace.homes() if agent.name == leg.session.agent]
    path = os.path.realpath(leg.session.path)
    holding = [home for home in homes if path.startswith(os.path.realpath(home) + os.sep)]
    # It may have been started in another folder than the one where its work is picked up.
    folder = leg.folder or agent_named(leg.session.agent).transcripts.working_folder(leg.session)
    for home in holding or homes[:1]:
        yield Stay(leg.session.agent, home, folder or workspace.folder)


def _read(stays: Sequence[Stay], folder: str) -> Guardrails:
    """Rules are often relative to a folder, so they are read both where the work was and where it is."""
    rules = [rule for stay in stays for rule in stay.typed]
    for agent, home, args, place in dict.fromkeys(
        (stay.agent, stay.home, stay.args, place) for stay in stays for place in (stay.folder, folder)
    ):
        if own := agent_named(agent).rules:
            rules += own.read(home, args, place)
    return Guardrails.of(rules)
