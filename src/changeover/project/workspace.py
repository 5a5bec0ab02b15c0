"""One project with its config, its models and its state: what every command starts from."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from changeover.agents.engine.accounts import adopt_folder_limits, usual_account
from changeover.agents.registry import AGENT_NAMES, Agent, agent_named, all_agents
from changeover.config.load import load_config
from changeover.config.schema import Config
from changeover.core.models import Model
from changeover.core.tasks import Session
from changeover.project.chain import Catalog, environment, find_executable
from changeover.state.layout import Layout, state_folder
from changeover.system.worktrees import main_worktree, project_root

if TYPE_CHECKING:
    from changeover.core.decisions import Rules
    from changeover.state.ledger import Ledger
    from changeover.state.settings import Settings


class Workspace:
    def __init__(self, folder: str | None = None, *, like: Workspace | None = None) -> None:
        """With `like`, this has that workspace's config and state, though it works in another folder."""
        self.folder = os.path.realpath(folder or os.getcwd())
        self.root = project_root(self.folder)
        self.config: Config = like.config if like else load_config(self.root)
        self.layout: Layout = (
            like.layout if like else Layout(state=state_folder(self.config.paths.context_dir), root=self.root)
        )

    def at(self, root: str) -> Workspace:
        """Return the workspace of another project. If its folder is gone, it has this one's config."""
        if root == self.root:
            return self
        other = Workspace(root, like=None if os.path.isdir(root) else self)
        other.folder = other.root = root
        other.layout = Layout(state=self.layout.state, root=root)
        return other

    @property
    def shared_layout(self) -> Layout:
        """The state that all worktrees of the repository share, which holds the index of `recall`."""
        return Layout(state=self.layout.state, root=main_worktree(self.layout.root))

    # A handoff needs neither limits nor the policy, so `ledger`, `rules` and `settings` import their own.
    @cached_property
    def ledger(self) -> Ledger:
        from changeover.state.ledger import Ledger

        return Ledger(self.layout, self.config.thresholds.switch_back)

    @cached_property
    def rules(self) -> Rules:
        from changeover.core.decisions import Rules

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
            outage_seconds=limits.outage_seconds,
        )

    @cached_property
    def catalog(self) -> Catalog:
        catalog = Catalog(self.config.models, self.folder)
        for agent in all_agents() if os.path.isdir(self.layout.limits_folder) else ():
            for env in ({}, *(model.env for model in catalog.hosted_by(agent.name))):
                adopt_folder_limits(self.layout, agent, env, self.folder)
        return catalog

    @property
    def models(self) -> list[Model]:
        """The models that the user named, in order. Work goes to no others unasked."""
        return self.catalog.configured

    def model_named(self, name: str) -> Model:
        return self.catalog.named(name)

    def settings(self, chain: Sequence[Model]) -> Settings:
        from changeover.state.settings import Settings

        return Settings(
            layout=self.layout,
            rules=self.rules,
            chain=[model.without_secrets() for model in chain if model.enabled and find_executable(model)],
            bands=self.config.context.bands,
            memory_files=self.config.paths.workspace_files,
            memory_budget_tokens=self.config.memory.budget_tokens,
        )

    def is_usual_account(self, model: Model) -> bool:
        """Whether the model pays for the sessions that its agent runs in its home when started as usual."""
        return model.account == usual_account(agent_named(model.agent), model.env, self.folder).name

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
        models = self.catalog.hosted_by(session.agent)
        at_home = (model for model in models if session.path.startswith(self.home_of(model) + os.sep))
        if found := next(at_home, None):
            return found
        if session.agent in AGENT_NAMES:
            return self.model_named(session.agent)
        return Model(name=session.agent, agent=session.agent, account=agent_named(session.agent).account())

    def home_of(self, model: Model) -> str:
        return agent_named(model.agent).home(environment(model))
