"""The config and the caller's model, cached for hooks, which cannot afford to work them out each time."""

from __future__ import annotations

import os

from changeover.agents.registry import Agent
from changeover.core.models import Model
from changeover.state import layout
from changeover.state.settings import Settings
from changeover.system.fastjson import Json
from changeover.system.files import load_document, read_bytes, save_document, stamp
from changeover.system.stored import stored_value

# A newly installed agent, or a change to another agent's account, is noticed within this long.
_MAX_AGE_SECONDS = 3600
_EXCERPT_BYTES = 400


def load_settings(agent: Agent, root: str, now: float) -> tuple[Settings, Model]:
    """The project's settings, and the model that `agent` is when it has been started as usual."""
    path = layout.settings_snapshot_file(root, agent.account())

    def if_current(fields: Json) -> tuple[Settings, Model] | None:
        if fields["fingerprint"] != _fingerprint(fields["sources"], root, now):
            return None
        return stored_value(fields["settings"], Settings), stored_value(fields["model"], Model)

    return load_document(path, if_current) or _take_snapshot(path, agent, root, now)


def _take_snapshot(path: str, agent: Agent, root: str, now: float) -> tuple[Settings, Model]:
    from contextlib import suppress

    import msgspec

    from changeover.agents.engine.accounts import usual_account
    from changeover.project.chain import usual_model
    from changeover.project.workspace import Workspace

    # The fingerprint is taken first, so that a change while the rest is read makes the snapshot stale.
    sources = msgspec.to_builtins(usual_account(agent, {}, root).payer.sources)
    fingerprint = _fingerprint(sources, root, now)
    workspace = Workspace(root)
    settings, usual = workspace.settings(workspace.models), usual_model(agent, root)
    # A model that names no id is the nearest to an agent that chose for itself.
    same_account = [model for model in settings.chain if model.account == usual.account]
    model = min(same_account, key=lambda model: model.model_id is not None, default=usual)
    with suppress(OSError):  # With no cache the hook is slower, but still right.
        fields = {"sources": sources, "fingerprint": fingerprint, "settings": settings, "model": model}
        save_document(path, fields)
    return settings, model


def _fingerprint(sources: Json, root: str, now: float) -> list[object]:
    """A value that changes whenever the snapshot might. Variables may hold keys, so they are digested."""
    files = (layout.config_file(), layout.project_config_file(root), __file__, *sources["files"])
    texts = [
        *(os.environ.get(name) for name in ("PATH", *sources["variables"])),
        *(_excerpt(path, start) for path, start in sources["excerpts"].items()),
    ]
    digest = layout.unique_name(repr(texts), "")
    return [*map(stamp, files), digest, layout.state_folder(None), now // _MAX_AGE_SECONDS]


def _excerpt(path: str, start: str) -> bytes:
    try:
        content = read_bytes(path) or b""
    except OSError:
        return b""
    position = content.find(start.encode())
    return content[position : position + _EXCERPT_BYTES] if position >= 0 else b""
