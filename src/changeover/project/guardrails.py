"""Which guardrails a task has, what its next agent needs of them, and whether that agent can enforce it."""

import os
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from changeover.agents.engine.enforcing import Lapse, Seat, lapse_without_enforcement
from changeover.agents.engine.hook_events import OUR_MARK
from changeover.agents.engine.settings import folders_down_to
from changeover.agents.registry import Agent, agent_named
from changeover.core.models import Model
from changeover.core.tasks import Leg, Session, Task
from changeover.guardrails.rules import Guardrails
from changeover.project.chain import environment, find_executable
from changeover.project.workspace import Workspace
from changeover.redaction.terminal_text import one_line
from changeover.state.layout import Layout, unique_name
from changeover.system import files
from changeover.system.locks import Lock

# Stands in the place of a task's id, which starts with a digit.
_ANSWERS = "answers"
_TOLD_CHARS = 500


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
        folders = folders_down_to(workspace.folder)
        homes = ((agent, home) for agent, home in workspace.homes() if _may_have_rules(agent, home, folders))
        stays = [Stay(agent.name, home, workspace.folder) for agent, home in homes]
        stays += [
            _launched(workspace, model, model.args, workspace.folder)
            for model in workspace.models
            if model.args
        ]
        return _read(stays, workspace.folder)
    return _read(_stays(workspace, task), workspace.folder)


def note_launch(workspace: Workspace, task_id: str, model: Model, args: Sequence[str], folder: str) -> None:
    """Remember where this launch's rules come from. `args` are all of the agent's, the model's included."""
    if agent_named(model.agent).has_guardrails:
        _note(workspace.layout.guardrails_file(task_id), _launched(workspace, model, args, folder))


def note_session(layout: Layout, session: Session, args: Sequence[str], folder: str) -> None:
    """The same for a session that the user started, from one of its hooks."""
    agent = agent_named(session.agent)
    if (stay := _stay(agent, agent.home(), args, folder)).args:
        _note(_session_file(layout, session), stay)


def carried_to(
    workspace: Workspace, task: Task, model: Model, folder: str, args: Sequence[str] | None = None
) -> Guardrails:
    """The task's rules that `model` does not keep by itself. `args` default to the model's own."""
    guardrails = _read(_stays(workspace, task), folder)
    return _lacking(workspace, guardrails, model, model.args if args is None else args, folder)


def why_unenforced(
    workspace: Workspace, task: Task, model: Model, args: Sequence[str], folder: str
) -> str | None:
    """A sentence for the user, if `model` must be passed over because it cannot enforce the task's rules.

    Where there are rules, this may start the agent's CLI to make sure.
    """
    if model.ignores_guardrails:
        return None
    needed = carried_to(workspace, task, model, folder, args)
    if not needed or answers(workspace).get(model.name):
        return None
    problem = _problem(model, needed, Seat(environment(model), args, folder, find_executable(model)))
    return problem and f"{problem}. To send it work anyway, set `guardrails: ignore` on it in the config."


def foreseen_problems(
    workspace: Workspace, chain: Sequence[Model], typed: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """Why, by its name, a model could not enforce the rules of the others in `chain`. No CLI is started."""
    folder = workspace.folder
    args = {model.name: [*model.args, *typed.get(model.name, ())] for model in chain}
    everyones = Guardrails.of(r for model in chain for r in _own(workspace, model, args[model.name], folder))
    problems = {}
    for model in (model for model in chain if not model.ignores_guardrails):
        needed = _lacking(workspace, everyones, model, args[model.name], folder)
        if problem := _problem(model, needed, Seat(environment(model), args[model.name], folder)):
            problems[model.name] = problem
    return problems


def answers(workspace: Workspace) -> dict[str, bool]:
    """Whether each model may have work that it cannot guard, for the answers that the config cannot hold."""
    path = workspace.layout.guardrails_file(_ANSWERS)
    return files.load_document(path, lambda fields: msgspec.convert(fields["models"], dict[str, bool])) or {}


def note_answer(workspace: Workspace, model: Model, *, gets_work: bool) -> None:
    path = workspace.layout.guardrails_file(_ANSWERS)
    with Lock(path):
        files.save_document(path, {"models": answers(workspace) | {model.name: gets_work}})


def with_rules_told(handoff: str | None, model: Model, guardrails: Guardrails) -> str | None:
    """The handoff, with the rules spelt out if `model` may not be enforcing them."""
    if not (handoff and guardrails):
        return handoff
    seat = Seat(environment(model), model.args, os.getcwd())
    if not model.ignores_guardrails and _problem(model, guardrails, seat) is None:
        return handoff
    from changeover.redaction.secrets import redact

    lines = dict.fromkeys(f"- Do not {one_line(redact(str(rule)), _TOLD_CHARS)}." for rule in guardrails)
    heading = f"{OUR_MARK} The user set these rules for this task. Keep to them, though nothing may stop you."
    return "\n".join([handoff.rstrip("\n"), "", heading, *lines, ""])


def _may_have_rules(agent: Agent, home: str, folders: Sequence[str]) -> bool:
    """False for an agent of which there is no trace in the places that its rules come from."""

    def is_there(place: str) -> bool:
        if place.startswith("$") and "/" not in place:
            return place[1:] in os.environ
        path = os.path.expanduser(os.path.expandvars(place))
        return any(os.path.lexists(os.path.join(folder, path)) for folder in folders)

    return agent.rule_places is None or os.path.lexists(home) or any(map(is_there, agent.rule_places))


def _own(workspace: Workspace, model: Model, args: Sequence[str], folder: str) -> Guardrails:
    guard = agent_named(model.agent).guard
    return guard.read(workspace.home_of(model), args, folder) if guard else Guardrails()


def _lacking(
    workspace: Workspace, guardrails: Guardrails, model: Model, args: Sequence[str], folder: str
) -> Guardrails:
    """Those of `guardrails` that `model` neither has as its own, nor keeps because it lacks the tool."""
    if not guardrails:
        return guardrails
    others = guardrails.without(_own(workspace, model, args, folder))
    return Guardrails.of(rule for rule in others if rule.agent in (None, model.agent))


def _problem(model: Model, needed: Guardrails, seat: Seat) -> str | None:
    lapse = _lapse(agent_named(model.agent), needed, seat) if needed else None
    if lapse is None:
        return None
    first, *others = lapse.rules
    more = f", nor {len(others)} more" if others else ""
    return f"{model.name} cannot enforce your rule not to {first}{more}: {lapse.cause}"


def _lapse(agent: Agent, needed: Guardrails, seat: Seat) -> Lapse | None:
    if unknown := Guardrails.of(rule for rule in needed if rule.kind == "unknown"):
        return Lapse(unknown, "Changeover cannot follow how they are written")
    if agent.guard:
        return agent.guard.unenforced(needed, seat)
    return lapse_without_enforcement(agent, needed, seat)


def _launched(workspace: Workspace, model: Model, args: Sequence[str], folder: str) -> Stay:
    stay = _stay(agent_named(model.agent), workspace.home_of(model), args, folder)
    return msgspec.structs.replace(stay, model=model.name)


def _stay(agent: Agent, home: str, args: Sequence[str], folder: str) -> Stay:
    guard = agent.guard
    if guard is None or not (kept := guard.rule_arguments(args, folder)):
        return Stay(agent.name, home, folder)
    typed = guard.read(home, kept, folder).without(guard.read(home, [], folder))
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
    if leg.session is None or not agent_named(leg.session.agent).has_guardrails:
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
        if guard := agent_named(agent).guard:
            rules += guard.read(home, args, place)
    return Guardrails.of(rules)
