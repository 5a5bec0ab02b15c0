"""The validated config as a hook reads it: a cached copy, made again whenever its sources change."""

from __future__ import annotations

import os

from changeover.settings import Settings
from changeover.storage import layout
from changeover.storage.files import load_document, save_document, stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from changeover.storage.fastjson import Json

# An agent installed since the copy was made is noticed within this long.
_MAX_AGE_SECONDS = 3600


def load_settings(root: str, now: float) -> Settings:
    path = layout.settings_snapshot_file(root)
    sources = [
        *map(stamp, (layout.config_file(), layout.project_config_file(root), __file__)),
        layout.state_folder(None),
        os.environ.get("PATH"),
        now // _MAX_AGE_SECONDS,
    ]

    def if_current(fields: Json) -> Settings | None:
        return Settings.from_json(fields["settings"]) if fields["sources"] == sources else None

    if settings := load_document(path, if_current):
        return settings
    from changeover.workspace import Workspace

    workspace = Workspace(root)
    settings = workspace.settings(workspace.models)
    try:
        save_document(path, {"sources": sources, "settings": settings})
    except OSError:
        return settings  # with no cache the hook is slower, but still right
    return settings
