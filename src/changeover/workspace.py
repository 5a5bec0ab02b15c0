"""One project with its config, its models and its state: what every command starts from."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property

from changeover.agents.chain import configured_models, environment, find_executable, implied_model
from changeover.agents.registry import AGENT_NAMES, Agent, agent_named, all_agents
from changeover.config.load import load_config
from changeover.errors import WrongCallError
from changeover.models import Model
from changeover.policy import Rules
from changeover.readings.ledger import Ledger
from changeover.settings import Settings
from changeover.storage.layout import Layout, state_folder
from changeover.storage.project import project_root
from changeover.tasks import Session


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
        matches = [model for model in self.models if model.name.lower() == wanted]
        matches += [model for model in self.models if model.agent == wanted and not model.provider]
        matches += [model for model in self.models if model.provider and wanted in ("local", model.provider)]
        if found := matches[0] if matches else implied_model(wanted):
            return found
        known = dict.fromkeys([*(model.name for model in self.models), *AGENT_NAMES])
        raise WrongCallError(f"There is no model called `{name}`. Use one of: {', '.join(known)}.")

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
