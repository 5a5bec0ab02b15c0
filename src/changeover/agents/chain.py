"""From the names that a user writes to the models that can be launched."""

import os
import shutil
from collections.abc import Mapping

from changeover.agents.registry import AGENT_NAMES, agent_named, all_agents
from changeover.config.schema import RANKED_KEYS, ModelEntry
from changeover.errors import UserError
from changeover.models import Model
from changeover.storage.layout import absolute

# A model whose `env` sets one of these pays from another purse than the login in its folder.
_CREDENTIAL_WORDS = ("KEY", "TOKEN", "URL")


def configured_models(entries: Mapping[str, str | ModelEntry]) -> list[Model]:
    """The config's models in order of preference, disabled ones included."""
    keys = [key for key in RANKED_KEYS if key in entries]
    keys += [key for key in entries if key not in RANKED_KEYS]
    models: dict[str, Model] = {}
    for key in keys:
        entry = entries[key]
        model = _configured_model(key, ModelEntry(name=entry) if isinstance(entry, str) else entry)
        if model is None:
            continue
        if model.name.lower() in models:
            model = model.replace(name=key)
        models[model.name.lower()] = model
    return list(models.values())


def implied_model(name: str) -> Model | None:
    """The model that an agent's name, or a well-known name such as `opus`, stands for with no config."""
    agent = _implied_agent(name)
    return None if agent is None else Model(name=name, agent=agent, account=agent_named(agent).account())


def environment(model: Model) -> dict[str, str]:
    return {**os.environ, **model.env}


def find_executable(model: Model) -> str | None:
    names = model.command[:1] or agent_named(model.agent).executables
    path = environment(model).get("PATH")
    return next(filter(None, (shutil.which(os.path.expanduser(name), path=path) for name in names)), None)


def _configured_model(key: str, entry: ModelEntry) -> Model | None:
    name = entry.name or (entry.model or entry.cli if key in RANKED_KEYS else None) or key
    agent_name = _implied_agent(entry.cli or name)
    if agent_name is None:
        if not entry.enabled:
            return None
        raise UserError(
            f"`models.{key}` names no agent that Changeover knows ({entry.cli or name}). "
            f"Set its `cli` to one of {', '.join(AGENT_NAMES)}, or give it a `command`."
        )
    agent = agent_named(agent_name)
    # No shell reads the config, so `~` would reach the agent as it stands.
    env = {k: absolute(v) if v.startswith(("~/", "~\\")) else v for k, v in entry.env.items()}
    credentials = sorted(f"{k}={v}" for k, v in env.items() if k.endswith(_CREDENTIAL_WORDS))
    return Model(
        name=name,
        agent=agent_name,
        account=agent.account({**os.environ, **env}, "".join(credentials)),
        model_id=entry.model,
        args=entry.args,
        env=env,
        enabled=entry.enabled,
        asks_usage=entry.usage_check.lower() != "none",
    )


def _implied_agent(name: str) -> str | None:
    name = name.lower()
    for agent in all_agents():
        for known in (agent.name, *agent.implied_by):
            # `opus-4.5` and `gpt5` are versions; `codexx` is a slip of the finger.
            if name.startswith(known) and not name[len(known) : len(known) + 1].isalpha():
                return agent.name
    return None
