"""Which guardrails a task has, what its next agent needs of them, and whether that agent can enforce it."""

import os
from collections.abc import Iterator, Sequence

import msgspec

from changeover.agents.chain import environment, find_executable
from changeover.agents.enforcing import Seat
from changeover.agents.registry import agent_named
from changeover.guardrails.rules import Guardrails
from changeover.models import Model
from changeover.storage import files
from changeover.storage.locks import Lock
from changeover.tasks import Leg, Task
from changeover.workspace import Workspace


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


def guardrails_of(workspace: Workspace, task: Task | None) -> Guardrails:
    """The rules of every agent that `task` has been in. With None, of every account that the user has."""
    if task is None:
        stays = [Stay(agent.name, home, workspace.folder) for agent, home in workspace.homes()]
        stays += [
            _stay(workspace, model, model.args, workspace.folder) for model in workspace.models if model.args
        ]
        return _read(stays, workspace.folder)
    return _read(_stays(workspace, task), workspace.folder)


def guardrails_in(workspace: Workspace, model: Model, args: Sequence[str], folder: str) -> Guardrails:
    """The rules that `model` has of its own when it is started with `args`."""
    guard = agent_named(model.agent).guard
    return guard.read(workspace.home_of(model), args, folder) if guard else Guardrails()


def note_launch(workspace: Workspace, task_id: str, model: Model, args: Sequence[str], folder: str) -> None:
    """Remember where this launch's rules come from. `args` are all of the agent's, the model's included."""
    if agent_named(model.agent).guard is None:
        return
    path, stay = workspace.layout.guardrails_file(task_id), _stay(workspace, model, args, folder)
    with Lock(path):
        if stay not in (known := _noted(path)):
            files.save_document(path, {"stays": msgspec.to_builtins([*known, stay])}, durable=bool(stay.args))


def carried_to(
    workspace: Workspace, task: Task, model: Model, folder: str, args: Sequence[str] | None = None
) -> Guardrails:
    """The task's rules that `model` does not keep by itself. `args` default to the model's own."""
    return lacking(workspace, _read(_stays(workspace, task), folder), model, args, folder)


def lacking(
    workspace: Workspace, guardrails: Guardrails, model: Model, args: Sequence[str] | None, folder: str
) -> Guardrails:
    """Those of `guardrails` that `model` neither has as its own, nor keeps because it lacks the tool."""
    if not guardrails:
        return guardrails
    own = guardrails_in(workspace, model, model.args if args is None else args, folder)
    return Guardrails.of(rule for rule in guardrails.without(own) if rule.agent in (None, model.agent))


def why_unenforced(
    workspace: Workspace, task: Task, model: Model, args: Sequence[str], folder: str
) -> str | None:
    """A sentence for the user, if `model` must be passed over because it cannot enforce the task's rules."""
    if model.ignores_guardrails:
        return None
    problem = enforcement_problem(model, carried_to(workspace, task, model, folder, args), args, folder)
    return problem and f"{problem}. To send it work anyway, set `guardrails: ignore` on it in the config."


def enforcement_problem(model: Model, needed: Guardrails, args: Sequence[str], folder: str) -> str | None:
    """What keeps `model` from enforcing `needed`. It may ask the agent's CLI, if there are rules."""
    if not needed:
        return None
    agent = agent_named(model.agent)
    if agent.guard is None:
        cause: str | None = "Changeover cannot set rules in it"
    else:
        seat = Seat(find_executable(model) or "", environment(model), args, folder)
        needed, cause = agent.guard.unenforced(needed, seat)
    if not (needed and cause):
        return None
    first, *others = needed
    more = f", and {len(others)} more" if others else ""
    return f"{model.name} cannot enforce your rules (not to {first}{more}): {cause}"


def _stay(workspace: Workspace, model: Model, args: Sequence[str], folder: str) -> Stay:
    guard, home = agent_named(model.agent).guard, workspace.home_of(model)
    kept = guard.rule_arguments(args, folder) if guard else []
    typed = guard.read(home, kept, folder).without(guard.read(home, [], folder)) if guard and kept else None
    return Stay(model.agent, home, folder, tuple(kept), typed or Guardrails(), model.name)


def _noted(path: str) -> list[Stay]:
    return files.load_document(path, lambda fields: msgspec.convert(fields["stays"], list[Stay])) or []


def _stays(workspace: Workspace, task: Task) -> list[Stay]:
    noted = _noted(workspace.layout.guardrails_file(task.id))
    launched = {stay.model for stay in noted}
    unsupervised = (leg for leg in task.legs if leg.model not in launched or leg.folder is None)
    return [*noted, *(stay for leg in unsupervised for stay in _unsupervised(workspace, leg))]


def _unsupervised(workspace: Workspace, leg: Leg) -> Iterator[Stay]:
    """A session that the user started had the settings of the account in whose folder it is."""
    if leg.session is None:
        return
    homes = [home for agent, home in workspace.homes() if agent.name == leg.session.agent]
    path = os.path.realpath(leg.session.path)
    holding = [home for home in homes if path.startswith(os.path.realpath(home) + os.sep)]
    for home in holding or homes[:1]:
        yield Stay(leg.session.agent, home, leg.folder or workspace.folder)


def _read(stays: Sequence[Stay], folder: str) -> Guardrails:
    """Rules are often relative to a folder, so they are read both where the work was and where it is."""
    rules = [rule for stay in stays for rule in stay.typed]
    for agent, home, args, place in dict.fromkeys(
        (stay.agent, stay.home, stay.args, place) for stay in stays for place in (stay.folder, folder)
    ):
        if guard := agent_named(agent).guard:
            rules += guard.read(home, args, place)
    return Guardrails.of(rules)
