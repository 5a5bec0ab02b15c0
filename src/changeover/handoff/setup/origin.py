"""How a task's home agent was started, which is enough to read its set-up again after any number of legs."""

import os
from collections.abc import Sequence

import msgspec

from changeover.agents.engine.enforcing import Seat
from changeover.agents.registry import agent_named
from changeover.core.models import Model
from changeover.core.tasks import Session, Task
from changeover.project.chain import environment
from changeover.project.workspace import Workspace
from changeover.redaction.secrets import redact
from changeover.state.layout import Layout, unique_name
from changeover.system import files


class Origin(msgspec.Struct, frozen=True):
    agent: str
    model: str | None = None
    account_folder: str | None = None
    """The value that the agent's `home_variable` had."""
    args: tuple[str, ...] = ()
    """Those that the user typed and that bear on the set-up."""
    has_lost_args: bool = False
    """Whether some were not stored, because they may hold keys."""
    told: tuple[str, ...] = ()
    """What the user has been told stays behind."""

    def seat(self, workspace: Workspace, folder: str) -> Seat:
        """The start that the home agent would have in `folder` now."""
        agent = agent_named(self.agent)
        model = next((m for m in workspace.models if (m.name, m.agent) == (self.model, self.agent)), None)
        env = environment(model) if model else dict(os.environ)
        if agent.home_variable:
            env.pop(agent.home_variable, None)
            env |= {agent.home_variable: self.account_folder} if self.account_folder else {}
        configured = agent.carrier.arguments(model.args, folder) if model else []
        return Seat(env, [*configured, *self.args], folder)


def origin_in(model: Model, typed: Sequence[str], folder: str) -> Origin:
    agent = agent_named(model.agent)
    account_folder = environment(model).get(agent.home_variable or "")
    return Origin(agent.name, model.name, account_folder, tuple(agent.carrier.arguments(typed, folder)))


def load_origin(workspace: Workspace, task: Task) -> Origin | None:
    """What was stored for the task. One that began outside a run has its first session's account."""
    stored = files.load_value(workspace.layout.origin_file(task.id), Origin)
    if stored or not task.sessions:
        return stored
    first = task.sessions[0]
    noted = files.load_value(_session_file(workspace.layout, first), Origin) or Origin(first.agent)
    origin = origin_in(workspace.model_of(first), (), workspace.folder)
    return msgspec.structs.replace(origin, args=noted.args, has_lost_args=noted.has_lost_args)


def save_origin(layout: Layout, task_id: str, origin: Origin) -> None:
    files.save_document(layout.origin_file(task_id), _storable(origin))


def note_setup_arguments(layout: Layout, session: Session, args: Sequence[str], folder: str) -> None:
    """Keep the arguments of a session that the user started, from one of its hooks."""
    if kept := agent_named(session.agent).carrier.arguments(args, folder):
        files.save_document(
            _session_file(layout, session), _storable(Origin(session.agent, args=tuple(kept)))
        )


def _storable(origin: Origin) -> Origin:
    secret = agent_named(origin.agent).carrier.secret_arguments
    kept = tuple(
        word if _names_a_path(word) else redact(word) for word in origin.args if not word.startswith(secret)
    )
    has_lost_args = origin.has_lost_args or len(kept) < len(origin.args)
    return msgspec.structs.replace(origin, args=kept, has_lost_args=has_lost_args)


def _names_a_path(word: str) -> bool:
    """Whether an argument's value is a path. The redactor could take its random name for a key."""
    return os.path.exists(word.partition("=")[2])


def _session_file(layout: Layout, session: Session) -> str:
    return layout.origin_file(unique_name(session.id, session.agent))
