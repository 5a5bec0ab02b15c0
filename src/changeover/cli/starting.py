"""What the commands that launch an agent share: the dialogue about the chain."""

import sys
from collections.abc import Sequence

from changeover.agents.registry import agent_named
from changeover.cli.asking import ask
from changeover.config.load import ignored_in_project
from changeover.config.schema import keys_in_order
from changeover.core.errors import UserError, WrongCallError
from changeover.core.models import Model
from changeover.project.chain import launchable
from changeover.project.workspace import Workspace
from changeover.system.messages import home_relative, say


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def choose_chain(
    workspace: Workspace,
    names: Sequence[str],
    *,
    first: Model | None = None,
    is_quiet: bool = False,
    can_ask: bool = True,
) -> list[Model]:
    """The launchable models among `names`, or else in the config, with `first` ahead of them.

    With no models in either, a user at a terminal is asked once, if `can_ask`. Otherwise one agent runs
    alone, and the user is told so unless `is_quiet`.
    """
    if ignored := ignored_in_project(workspace.root):
        say(ignored)
    named = workspace.catalog.preferred(names)
    if not (named or workspace.config.models):
        named = _first_chain(workspace, first, is_quiet=is_quiet, can_ask=can_ask and has_terminal())
    chain, problems = launchable(named, first)
    for problem in problems:
        say(f"{problem} Going on without it.")
    return chain


def names_still_valid(workspace: Workspace, earlier: Sequence[Model]) -> list[str]:
    """The names in an earlier run's chain, without those that now mean nothing, or an unnamed account."""
    names = []
    for model in earlier:
        if workspace.catalog.successor_of(model):
            names.append(model.name)
        else:
            say(f"`{model.name}` is no longer what it was in the earlier run. Going on without it.")
    return names


def _first_chain(workspace: Workspace, first: Model | None, *, is_quiet: bool, can_ask: bool) -> list[Model]:
    """Ask which of the installed agents may have work, and save the answer. With nobody to ask, use one."""
    others = [model for model in workspace.catalog.installed() if not first or model.agent != first.agent]
    found = [first, *others] if first else others
    if not found:
        raise UserError(
            "No agent is on PATH. Install one, or see how it works with `changeover demo --fetch`."
        )
    if is_quiet and (len(found) == 1 or not can_ask):
        return found[:1]
    will_ask = can_ask and len(found) > 1
    if will_ask:
        titles = ", ".join(agent_named(model.agent).title for model in found)
        say(f"found {titles}. At a usage limit, your work moves from one to the next.")
    for model in found if will_ask else found[:1]:
        if notice := agent_named(model.agent).notice:
            say(notice)
    if len(found) == 1:
        return found
    names = ",".join(model.name for model in found)
    if not can_ask:
        say(f"no models are configured, so only {found[0].name} is used. For more: --chain {names}")
        return found[:1]
    from changeover.config.edit import set_values
    from changeover.state.layout import config_file

    while True:
        answer = ask("Which may take your work, in which order?", names)
        # Out of habit, people answer a question at a prompt with yes or no.
        meant = {"y": names, "yes": names, "n": found[0].name, "no": found[0].name}.get(
            answer.lower(), answer
        )
        try:
            chosen = [workspace.model_named(name) for name in split_names(meant)]
        except UserError as error:
            say(str(error))
        else:
            break
    labels = [model.name for model in chosen]
    set_values({("models", key): label for key, label in zip(keys_in_order(labels), labels, strict=True)})
    say(f"saved in {home_relative(config_file())}: {', '.join(labels)}.")
    return chosen


def split_names(names: str | None) -> list[str]:
    """Split the value of `--chain`. An empty one is a mistake, such as an unset variable in a script."""
    listed = (names or "").replace(",", " ").split()
    if names is not None and not listed:
        raise WrongCallError("The chain is empty. Name at least one model, as in `claude,codex`.")
    return listed
