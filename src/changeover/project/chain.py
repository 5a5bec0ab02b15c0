"""Turns the names that a user writes into models that can be launched. No other module resolves a name."""

import contextlib
import os
import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from changeover.agents import other
from changeover.agents.engine.accounts import account_of
from changeover.agents.engine.arguments import option_values, without_options
from changeover.agents.engine.executables import find_agent
from changeover.agents.registry import AGENT_NAMES, Agent, agent_named, all_agents, local_agents
from changeover.config.schema import RANKED_KEYS, ModelEntry
from changeover.core.errors import UserError, WrongCallError, did_you_mean, nearest
from changeover.core.models import Model
from changeover.state.layout import absolute, unique_name
from changeover.system.programs import find_program

_MODEL_OPTIONS = ("--model", "-m")
# Words that follow a well-known name in the vendors' own names, as in `gemini-pro` or `claude-code`.
_VARIANT_WORDS = ("pro", "flash", "mini", "code", "cli", "agent", "oss", "latest")


class Catalog:
    """Every model that a name can mean in one folder: those in the config, and the well-known ones."""

    def __init__(self, entries: Mapping[str, str | ModelEntry], folder: str) -> None:
        self._folder = folder
        self.configured = configured_models(entries, folder)
        # A disabled entry may be too incomplete to be a model, and its name must still mean nothing else.
        self._disabled_names = {
            _name_of(key, entry).lower()
            for key, entry in entries.items()
            if isinstance(entry, ModelEntry) and not entry.enabled
        }

    def named(self, name: str) -> Model:
        """Find a model by its name, by its agent's name, or by a well-known name such as `opus`."""
        wanted = name.strip().lower()
        if exact := next((model for model in self.configured if model.name.lower() == wanted), None):
            return exact
        if wanted in self._disabled_names:
            raise UserError(_disabled_notice(name))
        local = [model for model in self.configured if model.is_local and wanted in ("local", model.provider)]
        if matches := self.hosted_by(wanted) + local:
            return min(matches, key=lambda model: not model.enabled)
        implied = implied_model(wanted, self._folder)
        if implied and not self._is_misspelt_label(implied):
            return self._on_configured_account(implied)
        known = list(dict.fromkeys([*(model.name for model in self.configured), *AGENT_NAMES]))
        hint = f"{did_you_mean(wanted, known)} Use one of: {', '.join(known)}."
        raise WrongCallError(f"There is no model called `{name}`. {hint.lstrip()}")

    def preferred(self, names: Sequence[str]) -> list[Model]:
        """The models called `names`, or with no names the config's enabled ones."""
        return [self.named(name) for name in names] or [m for m in self.configured if m.enabled]

    def hosted_by(self, agent: str) -> list[Model]:
        """The config's models that `agent` runs, other than local ones."""
        return [model for model in self.configured if model.agent == agent and not model.is_local]

    def installed(self) -> list[Model]:
        """One model for each agent on PATH."""
        agents = (agent for agent in all_agents() if not agent.only_on_request and find_agent(agent))
        return [usual_model(agent, self._folder) for agent in agents]

    def given_arguments(self, model: Model, typed: Sequence[str]) -> Model:
        """`model` with the id, provider and account that it has when `typed` follows its own arguments."""
        if not typed or model.is_local or model.command:
            return model
        return _resolved(model, self._folder, typed)

    def successor_of(self, earlier: Model) -> Model | None:
        """What a model of an earlier run is now. None if its name would reach an account never named."""
        try:
            now = self.named(earlier.name)
        except UserError:
            return None
        is_configured = now in self.configured and now.name == earlier.name
        by_folder = agent_named(now.agent).account(environment(now))  # as the first release named it
        return now if is_configured or earlier.account in (now.account, by_folder) else None

    def _is_misspelt_label(self, implied: Model) -> bool:
        """`claude3` reads like a version, but beside an account called `claude2` it is a mistake."""
        agent = agent_named(implied.agent)
        if implied.name in (agent.name, *agent.implied_by):
            return False
        labels = [model.name for model in self.configured if model.account != implied.account]
        return nearest(implied.name, labels, 0.8) is not None

    def _on_configured_account(self, implied: Model) -> Model:
        """If the config names accounts of this agent, a well-known name reaches no other."""
        if not (candidates := self.hosted_by(implied.agent)):
            return implied
        entry = min(candidates, key=lambda model: (model.account != implied.account, not model.enabled))
        renamed = replace(entry, name=implied.name, model_id=implied.model_id, args=())
        if _resolved(renamed, self._folder).account == entry.account:
            return renamed
        # The entry's arguments choose its account, so they have to stay.
        return replace(renamed, args=without_options(entry.args, valued=_MODEL_OPTIONS))


def configured_models(entries: Mapping[str, str | ModelEntry], folder: str = ".") -> list[Model]:
    """The config's models in order of preference, disabled ones included."""
    keys = [key for key in RANKED_KEYS if key in entries]
    keys += [key for key in entries if key not in RANKED_KEYS]
    models: dict[str, Model] = {}
    for key in keys:
        written = entries[key]
        entry = ModelEntry(name=written) if isinstance(written, str) else written
        try:
            model = _configured_model(key, entry, os.path.abspath(folder))
        except UserError:
            if entry.enabled:
                raise
            continue
        if model.name.lower() in models:
            model = replace(model, name=key)
        models[model.name.lower()] = model
    return list(models.values())


def usual_model(agent: Agent, folder: str) -> Model:
    """The model that `agent` is when the user starts it in `folder` with no arguments."""
    return _resolved(Model(name=agent.name, agent=agent.name, account=""), folder)


def implied_model(name: str, folder: str = ".") -> Model | None:
    """The model that an agent's name, or a well-known name such as `opus`, stands for with no config.

    A version or a variant may follow, as in `opus-4.5`, `gpt5` or `claude-opus`. Any other word makes it
    a label, such as `claude-work`, which means nothing unless the config has it.
    """
    agent = _implied_agent(name)
    if agent is None:
        return None
    second_word = re.match(r"[a-z]+[^a-z\d]*([a-z]*)", name.lower())
    if second_word and second_word[1] not in ("", *agent.implied_by, *_VARIANT_WORDS):
        return None
    model = Model(name=name, agent=agent.name, account="", model_id=_selected_by(name, agent))
    return _resolved(model, os.path.abspath(folder))


def launchable(models: Sequence[Model], first: Model | None = None) -> tuple[list[Model], list[str]]:
    """The chain of `first`, which must be able to start, and of `models`; and why any were left out."""
    chain = {model.name: model for model in filter(None, [first, *models])}
    if not chain:
        raise UserError("Every model in the config is disabled. `changeover config --edit` opens it.")
    problems = {name: problem for name, model in chain.items() if (problem := launch_problem(model))}
    if len(problems) == len(chain) or (first and first.name in problems):
        raise UserError(next(iter(problems.values())))
    return [model for model in chain.values() if model.name not in problems], list(problems.values())


def launch_problem(model: Model) -> str | None:
    agent = agent_named(model.agent)
    if not model.enabled:
        return _disabled_notice(model.name)
    if find_executable(model):
        return None
    if model.command:
        return f"`{model.command[0]}`, the command of `{model.name}`, is not on PATH. Check it in the config."
    return f"{agent.title} is not on PATH. Install it with `{agent.install_hint}`."


def environment(model: Model) -> dict[str, str]:
    return {**os.environ, **model.env}


def find_executable(model: Model) -> str | None:
    path = environment(model).get("PATH")
    if model.command:
        return find_program(os.path.expanduser(model.command[0]), path)
    return find_agent(agent_named(model.agent), path)


def _configured_model(key: str, entry: ModelEntry, folder: str) -> Model:
    from changeover.config.variables import expanded_env_value  # A handoff with no config does without it.

    # No shell reads the config, so `$HOME` and `~` would reach the agent as they stand.
    env = {k: expanded_env_value(k, v, f"models.{key}.env") for k, v in entry.env.items()}
    env = {k: absolute(v) if v.startswith(("~/", "~\\")) else v for k, v in env.items()}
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
    if entry.command:
        account = unique_name(repr((key, entry.command)), other.AGENT.name)
        return replace(
            model, agent=other.AGENT.name, account=account, command=entry.command, asks_usage=False
        )
    if entry.provider or key == "local":
        return _on_ollama(model, key, entry)
    agent = _implied_agent(entry.cli or model.name)
    if agent is None:
        raise UserError(
            f"`models.{key}` names no agent that Changeover knows ({entry.cli or model.name}). "
            f"Set its `cli` to one of {', '.join(AGENT_NAMES)}, or give it a `command`."
        )
    model_id = entry.model or _selected_by(model.name, agent) or _selected_by(entry.cli or "", agent)
    return _resolved(replace(model, agent=agent.name, model_id=model_id), folder)


def _resolved(model: Model, folder: str, typed: Sequence[str] = ()) -> Model:
    """`model` with the id, provider and account that its arguments, variables and settings files choose."""
    agent, args = agent_named(model.agent), [*model.args, *typed]
    model_id = [model.model_id, *option_values(args, *_MODEL_OPTIONS)][-1]
    account = account_of(agent, args, model.env, folder)
    # A CLI is asked for its usage without these arguments, and would answer for another account.
    can_ask = not args or account.name == account_of(agent, (), model.env, folder).name
    # An agent with no provider of its own names one in each model id, as `provider/model`.
    in_model_id = model_id.partition("/")[0] if model_id and "/" in model_id else None
    return replace(
        model,
        model_id=model_id,
        provider=account.payer.behind or account.payer.provider or in_model_id,
        account=account.name,
        asks_usage=model.asks_usage and can_ask,
    )


def _selected_by(name: str, agent: Agent) -> str | None:
    """The model id that `name` selects, as `sonnet` or `opus[1m]` does. Any other name is only a label."""
    return name.lower() if re.sub(r"\[\w+\]$", "", name.lower()) in agent.model_aliases else None


def _name_of(key: str, entry: ModelEntry) -> str:
    return entry.name or (entry.model or entry.cli if key in RANKED_KEYS else None) or key


def _on_ollama(model: Model, key: str, entry: ModelEntry) -> Model:
    model_id = entry.model or entry.name
    if model_id is None:
        raise UserError(f"`models.{key}` names no Ollama model. Set its `model` to one from `ollama list`.")
    able = local_agents()
    installed = (agent for agent in able if find_executable(replace(model, agent=agent.name)))
    agent = next(installed, able[0]) if entry.cli in (None, "ollama") else _implied_agent(entry.cli or "")
    if agent is None or agent not in able:
        names = ", ".join(each.name for each in able)
        raise UserError(f"{entry.cli} cannot be pointed at Ollama. Set `models.{key}.cli` to one of {names}.")
    endpoint = _server_address(key, entry.endpoint)
    return replace(
        model,
        agent=agent.name,
        account=unique_name(f"{endpoint} {model_id}", "ollama"),
        model_id=model_id,
        provider="ollama",
        is_local=True,
        endpoint=endpoint,
        asks_usage=False,
    )


def _server_address(key: str, given: str) -> str:
    """The server's URL. It may be given as `host:port`, like OLLAMA_HOST, or with `/v1` at its end."""
    from urllib.parse import urlsplit  # slow to import

    address = (given if "://" in given else f"http://{given}").strip().rstrip("/").removesuffix("/v1")
    with contextlib.suppress(ValueError):
        parts = urlsplit(address)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username:
            return address
    raise UserError(f"`models.{key}.endpoint` is wrong. Write it like {ModelEntry().endpoint}.")


def _implied_agent(name: str) -> Agent | None:
    name = name.lower()
    for agent in all_agents():
        for known in (agent.name, *agent.implied_by):
            # `opus-4.5` and `gpt5` are versions, but `codexx` is a typo.
            if name.startswith(known) and not name[len(known) : len(known) + 1].isalpha():
                return agent
    return None


def _disabled_notice(name: str) -> str:
    return f"`{name}` is disabled in the config. `changeover config --edit` opens it."
