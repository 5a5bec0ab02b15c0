"""What the user is told as the next agent starts: why the work moved, what came along and what did not."""

from collections.abc import Callable, Mapping, Sequence

from changeover.agents.engine.launching import Invocation, Launch
from changeover.agents.registry import agent_named
from changeover.core import wording
from changeover.core.decisions import Decision
from changeover.core.models import Model
from changeover.core.tasks import Task
from changeover.redaction.secrets import redact
from changeover.redaction.terminal_text import one_line
from changeover.state.run import Run

_SHOWN_CHARS = 300


def why_it_moved(run: Run, task: Task, decision: Decision, now: float) -> str:
    """Say what happened, when the limit resets and how to go back. Call it before the target's leg begins."""
    previous = next((leg for leg in reversed(task.legs) if leg.session), None)
    left = next((m for m in run.settings.chain if previous and m.name == previous.model), None)
    until, is_retry = decision.until, decision.is_retry
    if until is None and left:
        standing = run.standing(left, now)
        until, is_retry = standing.exhausted_until(now), standing.awaits_retry(now)
    reason = decision.reason or (previous and previous.reason) or "the work goes on here"
    is_return = decision.cause != "user" and decision.target in run.left
    if previous is None or previous.model == decision.target or is_return:
        return f"{reason}."
    whose = "" if previous.model in reason else f"{previous.model} "
    what = f"next {whose}try at" if is_retry else f"{whose}resets"
    reset = f" ({what} {wording.clock_time(until, now)})" if until else ""
    then = " after that" if until and decision.cause != "threshold" else ""
    return f"{reason}{reset}. To go back to {previous.model}{then}: `changeover switch --back`."


def what_came_along(launch: Launch, invocation: Invocation) -> str:
    """The request that the agent is about to work on, unless its screen shows that anyway."""
    shown = f"{invocation.argv[-1]}{invocation.stdin or ''}"
    if launch.held_prompt:
        label, request = "Your prompt came along", launch.held_prompt
    else:
        label, request = "Going on with", launch.open_request or ""
    return "" if request in shown else f"{label}: {one_line(redact(request), _SHOWN_CHARS)}"


def left_behind(
    typed: Mapping[str, Sequence[str]], launch: Launch, model_named: Callable[[str], Model]
) -> str | None:
    """Name the typed arguments that do not follow the work. `typed` has them by the name of their model."""
    target = launch.model
    for name, args in typed.items():
        if args and name != target.name and (options := _uncarried(model_named(name), args, launch)):
            return f"{target.name} starts without {', '.join(options)}, which you typed for {name}."
    return None


def _uncarried(model: Model, args: Sequence[str], launch: Launch) -> list[str]:
    """Leaves out what travels as set-up or guardrails, and what has done its job or plainly cannot apply."""
    agent = agent_named(model.agent)
    line = agent.launcher.command_line
    of_session = (line.resume, line.continue_latest, *line.opening_options(args))
    model_options = "" if launch.model.agent == model.agent else line.model
    replaced = line.permission_options if launch.permissions else ""
    args = line.without(args, model_options, replaced, line.headless_arguments, *of_session)

    def is_carried(words: Sequence[str]) -> bool:
        rules = agent.rules.rule_arguments(words, launch.folder) if agent.rules else []
        return bool(rules or agent.carrier.arguments(words, launch.folder))

    options = (name for name, words in line.parse(args) if name.startswith("-") and not is_carried(words))
    return list(dict.fromkeys(options))
