"""The question, at the start of a run, about models that cannot enforce the user's guardrails."""

import os
from collections.abc import Mapping, Sequence

from msgspec.structs import asdict, replace

from changeover.cli.asking import confirm
from changeover.config.load import load_config
from changeover.config.schema import ModelEntry, keys_in_order
from changeover.core.errors import UserError
from changeover.core.models import Model
from changeover.project.chain import configured_models
from changeover.project.enforcement import answers, foreseen_problems, note_answer
from changeover.project.workspace import Workspace
from changeover.state.layout import absolute, config_file
from changeover.system.messages import home_relative, say
from changeover.system.worktrees import project_root


def ask_about_guardrails(
    workspace: Workspace, chain: Sequence[Model], args: Mapping[str, Sequence[str]], *, can_ask: bool
) -> list[Model]:
    """Ask whether each such model may have work anyway, and return the chain with the answers applied.

    `args` are those typed for this run, by the model's name.
    A model that is not allowed stays in the chain, and is passed over only once the task has such rules.
    """
    problems = foreseen_problems(workspace, chain, args) if len(chain) > 1 else {}
    if not problems:
        return list(chain)
    known, allowed = answers(workspace), set()
    for model in (model for model in chain if model.name in problems):
        gets_work = known.get(model.name)
        if gets_work is None and can_ask:
            say(f"{problems[model.name]}.")
            question = f"Send work in this project to {model.name} anyway? It is told of the rules."
            gets_work = confirm(question)
            _save(workspace, chain, model, gets_work=gets_work)
        elif not gets_work:
            say(f"{problems[model.name]}. It will be passed over, unless you set `guardrails: ignore` on it.")
        if gets_work:
            allowed.add(model.name)
    return [replace(model, ignores_guardrails=True) if model.name in allowed else model for model in chain]


def _save(workspace: Workspace, chain: Sequence[Model], model: Model, *, gets_work: bool) -> None:
    """Save an answer: in the config if it is a yes for a model there, and else with the project's state."""
    from changeover.config.edit import set_values

    try:
        if gets_work and (changes := _ignoring(workspace, chain, model)):
            set_values(changes)
            say(f"saved for this project in {home_relative(config_file())}.")
            return
    except UserError as error:
        say(str(error))
    note_answer(workspace, model, gets_work=gets_work)


def _ignoring(workspace: Workspace, chain: Sequence[Model], model: Model) -> dict[tuple[str, ...], object]:
    """The changes to the config that set `guardrails: ignore` on `model` for this project alone."""
    config = load_config(workspace.root)  # An earlier answer may have changed it.
    names = [each.name for each in chain]
    entries = config.models or dict(zip(keys_in_order(names), names, strict=True))
    named = (
        key
        for key, entry in entries.items()
        for each in configured_models({key: entry})
        if each.name == model.name
    )
    key = next(named, model.name)
    if key not in entries:
        return {}
    entry = entries[key]
    ignoring = replace(ModelEntry(name=entry) if isinstance(entry, str) else entry, guardrails="ignore")
    ours = (path for path in config.projects if os.path.isdir(absolute(path)))
    project = next((path for path in ours if project_root(absolute(path)) == workspace.root), workspace.root)
    # A project's `models` replace the chain whole, so the other entries are written there too.
    is_written = "models" in config.projects.get(project, {})
    written = {key: ignoring} if is_written else {**entries, key: ignoring}
    return {("projects", project, "models", name): _as_written(value) for name, value in written.items()}


def _as_written(entry: str | ModelEntry) -> object:
    if isinstance(entry, str):
        return entry
    defaults = asdict(ModelEntry())
    return {key: value for key, value in asdict(entry).items() if value != defaults[key]}
