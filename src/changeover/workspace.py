"""One project with its config, its models and its state: what every command starts from."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property

from changeover.agents.chain import (
    configured_models,
    disabled_names,
    environment,
    find_executable,
    implied_model,
)
from changeover.agents.registry import AGENT_NAMES, Agent, agent_named, all_agents
from changeover.config.load import load_config
from changeover.errors import UserError, WrongCallError
from changeover.models import Model
from changeover.policy import Rules
from changeover.readings.ledger import Ledger
from changeover.settings import Settings
from changeover.storage.layout import Layout, state_folder
from changeover.storage.project import project_root
from changeover.tasks import Session


def disabled_notice(name: str) -> str:
    return f"`{name}` is disabled in the config. `changeover config --edit` opens it."


def _nearest(wanted: str, names: Sequence[str], least_likeness: float) -> str | None:
    import difflib

    spelt = {name.lower(): name for name in names}
    return next((spelt[n] for n in difflib.get_close_matches(wanted, spelt, 1, least_likeness)), None)


class Workspace:
    def __init__(self, folder: str | None = None) -> None:
        self.folder = os.path.realpath(folder or os.getcwd())
        self.root = project_root(self.folder)
        self.config = load_config(self.root)
        self.layout = Layout(state=state_folder(self.config.paths.context_dir), root=self.root)
        self.ledger = Ledger(self.layout, self.config.thresholds.switch_back)

    @cached_property
    def rules(self) -> Rules:
        thresholds, limits, safety = self.config.thresholds, self.config.limits, self.config.safety
        return Rules(
            warn_percent=thresholds.warn,
            switch_percent=thresholds.switch_to_secondary,
            recovered_percent=thresholds.switch_back,
            cooldown_seconds=thresholds.min_switch_interval,
            ask_first=limits.mode == "ask",
            switch_on_refusal=limits.auto_handoff_on_hard_limit,
            wait_for_task=safety.check_tasks_before_return,
            wait_for_subagents=safety.check_subagents,
            wait_if_busy=safety.wait_if_busy,
            max_heartbeats=safety.max_wait_heartbeats,
            fresh_at=self.config.context.fresh_at,
        )

    @cached_property
    def models(self) -> list[Model]:
        """The models that the user named, in order. Work goes to no others unasked."""
        return configured_models(self.config.models)

    def settings(self, chain: Sequence[Model]) -> Settings:
        return Settings(
            layout=self.layout,
            rules=self.rules,
            chain=[model.without_secrets() for model in chain if model.enabled and find_executable(model)],
            bands=self.config.context.bands,
            memory_files=self.config.paths.workspace_files,
            memory_budget_tokens=self.config.memory.budget_tokens,
        )

    def installed_models(self) -> list[Model]:
        """One model for each agent on PATH."""
        models = (implied_model(name) for name in AGENT_NAMES)
        found = (model for model in models if model and find_executable(model))
        return [model for model in found if not agent_named(model.agent).only_on_request]

    def model_named(self, name: str) -> Model:
        """Find a model by its name, by its agent's name, or by a well-known name that implies one."""
        wanted = name.strip().lower()
        if exact := next((model for model in self.models if model.name.lower() == wanted), None):
            return exact
        if wanted in map(str.lower, disabled_names(self.config.models)):
            raise UserError(disabled_notice(name))
        matches = [model for model in self.models if model.agent == wanted and not model.provider]
        matches += [model for model in self.models if model.provider and wanted in ("local", model.provider)]
        if matches:
            return min(matches, key=lambda model: not model.enabled)
        implied = implied_model(wanted)
        if implied and not self._is_slip_for_another_account(implied):
            return self._on_configured_account(implied)
        known = list(dict.fromkeys([*(model.name for model in self.models), *AGENT_NAMES]))
        hint = f"Did you mean `{near}`? " if (near := _nearest(wanted, known, 0.6)) else ""
        raise WrongCallError(f"There is no model called `{name}`. {hint}Use one of: {', '.join(known)}.")

    def _is_slip_for_another_account(self, implied: Model) -> bool:
        """`claude3` reads like a version, but beside an account called `claude2` it is a mistake."""
        agent = agent_named(implied.agent)
        others = [model.name for model in self.models if model.account != implied.account]
        return implied.name not in (agent.name, *agent.implied_by) and bool(
            _nearest(implied.name, others, 0.8)
        )

    def _on_configured_account(self, implied: Model) -> Model:
        """If the config names accounts of this agent, a well-known name reaches no other, and obeys them."""
        named = [model for model in self.models if model.agent == implied.agent and not model.provider]
        if not named:
            return implied
        chosen = min(named, key=lambda model: (model.account != implied.account, not model.enabled))
        return chosen.replace(name=implied.name, model_id=None, args=())

    def homes(self) -> Iterator[tuple[Agent, str]]:
        """Each agent with the folder of each of its accounts: everywhere that a session may be."""
        for agent in all_agents():
            configured = (
                agent.home(environment(model)) for model in self.models if model.agent == agent.name
            )
            for home in dict.fromkeys([agent.home(), *configured]):
                yield agent, home

    def searched_homes(self, named: str | None = None) -> Iterator[tuple[Agent, str]]:
        """The homes in which to look for sessions, if the user has named this agent or none."""
        for agent, home in self.homes():
            if agent.name == named or (not agent.only_on_request and os.path.isdir(home)):
                yield agent, home
        if command := next((model for model in self.models if model.command), None):
            yield agent_named(command.agent), self.home_of(command)

    def model_of(self, session: Session) -> Model:
        """The model that `session` was launched on, or else the one whose account folder holds it."""
        payer = self.ledger.payer(session.agent, session.id)
        if paying := next((model for model in self.models if model.account == payer), None):
            return paying
        models = [model for model in self.models if model.agent == session.agent and not model.provider]
        at_home = (model for model in models if session.path.startswith(self.home_of(model) + os.sep))
        if found := next(at_home, None):
            return found
        if session.agent in AGENT_NAMES:
            return self.model_named(session.agent)
        return Model(name=session.agent, agent=session.agent, account=agent_named(session.agent).account())

    def home_of(self, model: Model) -> str:
        return agent_named(model.agent).home(environment(model))
