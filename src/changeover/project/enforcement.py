"""Which of a task's guardrails its next agent needs, and whether that agent can enforce them."""

import os
from collections.abc import Mapping, Sequence

import msgspec

from changeover.agents.engine.enforcing import Lapse, Seat, lapse_without_enforcement
from changeover.agents.engine.hook_events import OUR_MARK
from changeover.agents.registry import Agent, agent_named
from changeover.core.models import Model
from changeover.core.tasks import Task
from changeover.guardrails.rules import Guardrails
from changeover.project.chain import environment, find_executable
from changeover.project.guardrails import guardrails_of
from changeover.project.workspace import Workspace
from changeover.redaction.terminal_text import one_line
from changeover.system import files
from changeover.system.locks import Lock

# Stands in the place of a task's id, which starts with a digit.
_ANSWERS = "answers"
_TOLD_CHARS = 500


def carried_to(
    workspace: Workspace, task: Task, model: Model, folder: str, args: Sequence[str] | None = None
) -> Guardrails:
    """The task's rules that `model` does not keep by itself. `args` default to the model's own."""
    guardrails = guardrails_of(workspace, task, folder)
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


def _own(workspace: Workspace, model: Model, args: Sequence[str], folder: str) -> Guardrails:
    own = agent_named(model.agent).rules
    return own.read(workspace.home_of(model), args, folder) if own else Guardrails()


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
