"""Adding a second account of an agent: its folder, its login and its entry in the config."""

import contextlib
import os
import re
import subprocess
from collections.abc import Sequence

from changeover.agents.engine.executables import find_agent
from changeover.agents.registry import Agent
from changeover.config.edit import set_values
from changeover.config.load import users_config
from changeover.config.schema import RANKED_KEYS
from changeover.core.errors import UserError, WrongCallError
from changeover.core.models import Model
from changeover.project.chain import configured_models, environment, implied_model
from changeover.state import layout
from changeover.system.files import make_folder
from changeover.system.messages import home_relative, say
from changeover.system.programs import startable


def add_account(name: str, agent: Agent) -> list[str]:
    """Log in, put the account last in the chain, and return the chain. A failed login adds nothing."""
    assert agent.home_variable
    entries = users_config().models
    models = configured_models(entries)
    _check_name(name, [*entries, *(model.name for model in models)])
    folder = layout.absolute(f"~/.{agent.name}-{name}")
    variables = {agent.home_variable: folder}
    _check_unused(agent, agent.home(variables), models)
    executable = find_agent(agent)
    if executable is None:
        raise UserError(f"{agent.title} is not on PATH. Install it with `{agent.install_hint}`.")

    say(f"Log in to {agent.title} with the account for `{name}`. It will be kept in {home_relative(folder)}.")
    _log_in(agent, executable, folder, variables)
    # With no models in the config the usual account had the work, and it is to keep the first place.
    changes: dict[tuple[str, ...], object] = {} if entries else {("models", "primary"): agent.name}
    set_values(changes | {("models", name): {"cli": agent.name, "env": variables}})
    return [model.name for model in configured_models(users_config().models) if model.enabled]


def _check_name(name: str, taken: Sequence[str]) -> None:
    if not re.fullmatch(r"[A-Za-z][\w-]{0,39}", name, re.ASCII):
        raise WrongCallError("A name is a letter and then letters, digits, `-` or `_`, such as `work`.")
    if name.lower() in map(str.lower, taken):
        raise UserError(f"The config already has a model called `{name}`. Choose another name.")
    is_version = name[-1].isdigit()  # `claude2` is a usual label, and the config outranks what it implies.
    if name.lower() in RANKED_KEYS or (implied_model(name) and not is_version):
        raise WrongCallError(f"`{name}` already has a meaning. Choose a label such as `work`.")


def _check_unused(agent: Agent, home: str, models: Sequence[Model]) -> None:
    """A new login would replace that of the model that has the folder."""
    for model in models:
        if model.agent == agent.name and agent.home(environment(model)) == home:
            raise UserError(f"{home} already holds the account of `{model.name}`. Choose another name.")


def _log_in(agent: Agent, executable: str, folder: str, variables: dict[str, str]) -> None:
    is_new = not os.path.isdir(folder)
    make_folder(folder)
    env = {**os.environ, **variables}
    status = subprocess.call(startable([executable, *agent.login_arguments], env), env=env)
    if status:
        if is_new:
            with contextlib.suppress(OSError):  # It stays if the agent has written to it.
                os.rmdir(folder)
        raise UserError(f"The login ended with status {status}, so nothing was added. Try again.")
