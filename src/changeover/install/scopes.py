"""The scopes that `init` installs into, and the calls to an agent's own CLI that some of them need."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from changeover.agents.engine.executables import find_agent
from changeover.agents.engine.installation import Edit, Hooks, Job, OwnFile
from changeover.agents.registry import Agent, agent_named, all_agents
from changeover.core.errors import UserError
from changeover.project.chain import find_executable
from changeover.project.workspace import Workspace
from changeover.redaction.secrets import redact
from changeover.redaction.terminal_text import one_line
from changeover.state.faults import describe
from changeover.state.layout import absolute
from changeover.system.programs import startable

_TIMEOUT_SECONDS = 120


class Scope(NamedTuple):
    """One account of one agent, either for every project or for just one."""

    agent_name: str
    home: str
    project: str | None = None

    @property
    def agent(self) -> Agent:
        return agent_named(self.agent_name)

    @property
    def title(self) -> str:
        account = "" if self.home == absolute(self.agent.default_home) else f" ({self.home})"
        return self.agent.title + account + (f" in {self.project}" if self.project else "")

    def edits(self) -> list[Edit]:
        return self.agent.installation.edits(self.home, self.project) if self.agent.installation else []

    def hooks(self) -> list[Hooks]:
        return [edit for edit in self.edits() if isinstance(edit, Hooks)]

    def paths(self) -> list[str]:
        edits = (edit for edit in self.edits() if not isinstance(edit, Job))
        return list(dict.fromkeys(e.path if isinstance(e, OwnFile) else e.file.path for e in edits))

    def with_project(self, root: str) -> list["Scope"]:
        """Return this account's scope for every project, and its scope for `root`."""
        return [self] if is_home_folder(root) else [self, self._replace(project=root)]

    def is_in_use(self, workspace: Workspace) -> bool:
        """Whether the agent is on the PATH or has a folder. An editor's extension leaves only that."""
        agent = self.agent
        # A folder alone proves nothing for an untested agent, whose editor may have made it, or for an
        # agent that is used only on request.
        is_shown_by_folder = agent.tested_version and not agent.only_on_request
        return bool(executable_of(agent, workspace) or (is_shown_by_folder and os.path.isdir(self.home)))

    def is_in_chain(self, workspace: Workspace) -> bool:
        """Whether the configured chain has this agent. With no chain, any agent may get work."""
        return not workspace.models or any(m.enabled and m.agent == self.agent_name for m in workspace.models)

    def is_possible(self) -> bool:
        """Whether the scope's project still exists. A deleted one must not be created again."""
        return self.project is None or os.path.isdir(self.project)

    def environment(self) -> dict[str, str]:
        """Return the environment in which the agent uses this account."""
        variable = self.agent.home_variable
        value = os.path.dirname(self.home) if self.agent.home_subfolder else self.home
        return {
            **os.environ,
            **({variable: value} if variable and self.home != self.agent.home() else {}),
        }


def executable_of(agent: Agent, workspace: Workspace | None = None) -> str | None:
    """Find the agent on the PATH, or on the one that a model's `env` gives it."""
    models = [model for model in workspace.models if model.agent == agent.name] if workspace else []
    return next(filter(None, [find_agent(agent), *map(find_executable, models)]), None)


def accounts(workspace: Workspace | None) -> list[Scope]:
    """List every agent's accounts. If the config cannot be read, list each agent's usual one."""
    homes = workspace.homes() if workspace else ((agent, agent.home()) for agent in all_agents())
    return [Scope(agent.name, home) for agent, home in homes]


def open_workspace() -> tuple[Workspace | None, str | None]:
    """Return the workspace, or why there is none. `uninstall` and `doctor` must work with a broken config."""
    try:
        workspace = Workspace()
        _ = workspace.models
    except (UserError, OSError) as error:
        return None, describe(error)
    return workspace, None


def is_home_folder(root: str) -> bool:
    """Whether `root` is the home folder, where a project's settings files would be the user's own."""
    return root == os.path.realpath(absolute("~"))


class Call(Struct, frozen=True):
    """One run of an agent's CLI, for an entry that only the CLI can make."""

    scope: Scope
    args: Sequence[str]

    def __str__(self) -> str:
        return shlex.join([self.scope.agent.executables[0], *self.args])

    def run(self) -> str:
        program = executable_of(self.scope.agent) or self.scope.agent.executables[0]
        try:
            result = subprocess.run(
                startable([program, *self.args]),
                env=self.scope.environment(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIMEOUT_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            cause = str(error)
        else:
            if result.returncode == 0:
                return result.stdout
            cause = result.stderr or f"exit status {result.returncode}"
        raise UserError(f"`{self}` failed ({one_line(redact(cause), 200)}). Put that right and try again.")


def calls_for(scope: Scope, job: Job, *, wanted: bool) -> list[Call]:
    """List the calls that leave exactly one up-to-date job or, if it is not `wanted`, none."""
    found = job.find(Call(scope, job.list_args).run())
    kept = next((job_id for job_id, is_current in found.items() if is_current and wanted), None)
    removals = [Call(scope, job.remove_args(job_id)) for job_id in found if job_id != kept]
    return [*removals, Call(scope, job.add_args)] if wanted and kept is None else removals
