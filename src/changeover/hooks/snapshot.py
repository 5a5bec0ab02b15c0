"""The config and the caller's model, cached so that a hook need not work them out each time."""

from contextlib import suppress

from msgspec import Struct

from changeover.agents.engine.accounts import usual_account
from changeover.agents.registry import Agent
from changeover.core.models import Model
from changeover.fastpath.plans import fingerprint
from changeover.project.chain import usual_model
from changeover.project.workspace import Workspace
from changeover.state import layout
from changeover.state.settings import Settings
from changeover.system.files import load_value, save_document
from changeover.system.stored import Json

# A newly installed agent, or a change to another agent's account, is noticed within this long.
_MAX_AGE_SECONDS = 3600
_FOLDER_VARIABLES = (
    "HOME",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "CHANGEOVER_CONFIG_HOME",
    "CHANGEOVER_STATE_HOME",
)


class Snapshot(Struct, frozen=True, kw_only=True):
    settings: Settings
    model: Model
    """The model that the agent is when it has been started as usual."""
    sources: Json
    """The files and variables that went into it, as `fingerprint` takes them."""
    fingerprint: list[object]
    taken_at: float


def load_snapshot(agent: Agent, root: str, now: float) -> Snapshot:
    path = layout.settings_snapshot_file(root, agent.account())
    snapshot = load_value(path, Snapshot)
    is_young = snapshot is not None and 0 <= now - snapshot.taken_at < _MAX_AGE_SECONDS
    if snapshot is None or not is_young or snapshot.fingerprint != fingerprint(snapshot.sources):
        snapshot = _take_snapshot(agent, root, now)
        with suppress(OSError):  # With no cache the hook is slower, but still right.
            save_document(path, snapshot)
    return snapshot


def _take_snapshot(agent: Agent, root: str, now: float) -> Snapshot:
    payer = usual_account(agent, {}, root).payer.sources
    sources = {
        "files": [layout.config_file(), layout.project_config_file(root), __file__, *payer.files],
        "variables": ["PATH", *_FOLDER_VARIABLES, *payer.variables],
        "excerpts": dict(payer.excerpts),
    }
    # The fingerprint is taken first, so that a change while the rest is read makes the snapshot stale.
    before = fingerprint(sources)
    workspace = Workspace(root)
    settings, usual = workspace.settings(workspace.models), usual_model(agent, root)
    # A model that names no id is the nearest to an agent that chose for itself.
    same_account = [model for model in settings.chain if model.account == usual.account]
    model = min(same_account, key=lambda model: model.model_id is not None, default=usual)
    return Snapshot(settings=settings, model=model, sources=sources, fingerprint=before, taken_at=now)
