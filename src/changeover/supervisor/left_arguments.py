"""Names the typed arguments that do not follow the work to another model."""

from collections.abc import Callable, Mapping, Sequence

from changeover.agents.registry import agent_named
from changeover.core.models import Model


def left_behind(
    typed: Mapping[str, Sequence[str]], target: Model, model_named: Callable[[str], Model], folder: str
) -> str | None:
    """The line to show as `target` starts. `typed` has the arguments by the name of their model."""
    for name, args in typed.items():
        if args and name != target.name and (options := _uncarried(model_named(name), args, target, folder)):
            return f"{target.name} starts without {', '.join(options)}, which you typed for {name}."
    return None


def _uncarried(model: Model, args: Sequence[str], target: Model, folder: str) -> list[str]:
    """Leaves out what travels as set-up or guardrails, and what has done its job or plainly cannot apply."""
    agent = agent_named(model.agent)
    line = agent.launcher.command_line
    of_session = (line.resume, line.continue_latest, *line.opening_options(args))
    model_options = "" if target.agent == model.agent else line.model
    args = line.without(args, model_options, line.headless_arguments, *of_session)

    def is_carried(words: Sequence[str]) -> bool:
        rules = agent.guard.rule_arguments(words, folder) if agent.guard else []
        return bool(rules or agent.carrier.arguments(words, folder))

    options = (name for name, words in line.parse(args) if name.startswith("-") and not is_carried(words))
    return list(dict.fromkeys(options))
