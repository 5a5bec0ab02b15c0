"""From the names that a user writes to the models that can be launched."""

import contextlib
import os
import re
from collections.abc import Mapping

from changeover.agents import other
from changeover.agents.registry import AGENT_NAMES, Agent, agent_named, all_agents, local_agents
from changeover.config.schema import RANKED_KEYS, ModelEntry
from changeover.errors import UserError
from changeover.models import Model
from changeover.programs import find_program
from changeover.storage.layout import absolute, unique_name

# A model whose `env` sets one of these pays from another purse than the login in its folder.
_CREDENTIAL_WORDS = ("KEY", "TOKEN", "URL")
# Words that follow a well-known name in the vendors' own names, as in `gemini-pro` or `claude-code`.
_VARIANT_WORDS = ("pro", "flash", "mini", "code", "cli", "agent", "oss", "latest")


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


def disabled_names(entries: Mapping[str, str | ModelEntry]) -> list[str]:
    """The names of the disabled entries, including those too incomplete to be a model."""
    written_out = ((key, entry) for key, entry in entries.items() if isinstance(entry, ModelEntry))
    return [_name_of(key, entry) for key, entry in written_out if not entry.enabled]


def implied_model(name: str) -> Model | None:
    """The model that an agent's name, or a well-known name such as `opus`, stands for with no config.

    A version or a variant may follow, as in `opus-4.5`, `gpt5` or `claude-opus`. Any other word makes it
    a label, such as `claude-work`, which means nothing unless the config has it.
    """
    agent = _implied_agent(name)
    if agent is None:
        return None
    known = agent_named(agent)
    second_word = re.match(r"[a-z]+[^a-z\d]*([a-z]*)", name.lower())
    if second_word and second_word[1] not in ("", *known.implied_by, *_VARIANT_WORDS):
        return None
    return Model(name=name, agent=agent, account=known.account())


def environment(model: Model) -> dict[str, str]:
    return {**os.environ, **model.env}


def find_executable(model: Model) -> str | None:
    path = environment(model).get("PATH")
    if model.command:
        return find_program(os.path.expanduser(model.command[0]), path)
    return find_agent(agent_named(model.agent), path)


def find_agent(agent: Agent, path: str | None = None) -> str | None:
    if not agent.executables:
        return None
    own, *shared = agent.executables
    namesakes = filter(None, (find_program(name, path) for name in shared))
    leading_to_it = (found for found in namesakes if own in os.path.realpath(found).split(os.sep))
    return find_program(own, path) or next(leading_to_it, None)


def _configured_model(key: str, entry: ModelEntry) -> Model | None:
    """None for a disabled entry that could not be launched as it stands."""
    # No shell reads the config, so `~` would reach the agent as it stands.
    env = {k: absolute(v) if v.startswith(("~/", "~\\")) else v for k, v in entry.env.items()}
    model = Model(
        name=_name_of(key, entry),
        agent="",
        account="",
        model_id=entry.model,
        args=entry.args,
        env=env,
        enabled=entry.enabled,
        asks_usage=entry.usage_check.lower() != "none",
        # An empty wording would be found in every error.
        refusal_wordings=tuple(filter(None, map(str.strip, entry.refusal))),
        ignores_guardrails=entry.guardrails == "ignore",
    )
    try:
        if entry.command:
            return _with_command(model, key, entry)
        if entry.provider or key == "local":
            return _on_ollama(model, key, entry)
        return _with_agent(model, key, entry)
    except UserError:
        if entry.enabled:
            raise
        return None


def _name_of(key: str, entry: ModelEntry) -> str:
    return entry.name or (entry.model or entry.cli if key in RANKED_KEYS else None) or key


def _with_agent(model: Model, key: str, entry: ModelEntry) -> Model:
    agent = _implied_agent(entry.cli or model.name)
    if agent is None:
        raise UserError(
            f"`models.{key}` names no agent that Changeover knows ({entry.cli or model.name}). "
            f"Set its `cli` to one of {', '.join(AGENT_NAMES)}, or give it a `command`."
        )
    credentials = sorted(f"{k}={v}" for k, v in model.env.items() if k.endswith(_CREDENTIAL_WORDS))
    account = agent_named(agent).account(environment(model), "".join(credentials))
    return model.replace(agent=agent, account=account)


def _with_command(model: Model, key: str, entry: ModelEntry) -> Model:
    account = unique_name(repr((key, entry.command)), other.AGENT.name)
    return model.replace(agent=other.AGENT.name, account=account, command=entry.command, asks_usage=False)


def _on_ollama(model: Model, key: str, entry: ModelEntry) -> Model:
    model_id = entry.model or entry.name
    if model_id is None:
        raise UserError(f"`models.{key}` names no Ollama model. Set its `model` to one from `ollama list`.")
    able = [agent.name for agent in local_agents()]
    installed = (name for name in able if find_executable(model.replace(agent=name)))
    agent = next(installed, able[0]) if entry.cli in (None, "ollama") else _implied_agent(entry.cli or "")
    if agent not in able:
        raise UserError(
            f"{entry.cli} cannot be pointed at Ollama. Set `models.{key}.cli` to one of {', '.join(able)}."
        )
    endpoint = _server_address(key, entry.endpoint)
    return model.replace(
        agent=agent,
        account=unique_name(f"{endpoint} {model_id}", "ollama"),
        model_id=model_id,
        provider="ollama",
        endpoint=endpoint,
        asks_usage=False,
    )


def _server_address(key: str, given: str) -> str:
    """Also from `host:port`, as OLLAMA_HOST has it, and from the `/v1` address that agents are given."""
    from urllib.parse import urlsplit  # slow to import

    address = (given if "://" in given else f"http://{given}").strip().rstrip("/").removesuffix("/v1")
    with contextlib.suppress(ValueError):
        parts = urlsplit(address)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username:
            return address
    raise UserError(f"`models.{key}.endpoint` is wrong. Write it like {ModelEntry().endpoint}.")


def _implied_agent(name: str) -> str | None:
    name = name.lower()
    for agent in all_agents():
        for known in (agent.name, *agent.implied_by):
            # `opus-4.5` and `gpt5` are versions; `codexx` is a slip of the finger.
            if name.startswith(known) and not name[len(known) : len(known) + 1].isalpha():
                return agent.name
    return None
