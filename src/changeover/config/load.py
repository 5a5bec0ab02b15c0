"""The config for one project: the user's file, its entry under `projects`, and the project's own file."""

import os
from typing import Any

import msgspec

from changeover.config.schema import Config
from changeover.errors import UserError
from changeover.storage import layout

Tree = dict[str, Any]

# A project's file can arrive with a cloned repository, so it may run nothing and send nothing.
PROJECT_SECTIONS = ("thresholds", "context", "handoff_extraction")


def load_config(root: str) -> Config:
    user_file, project_file = layout.config_file(), layout.project_config_file(root)
    if not (os.path.exists(user_file) or os.path.exists(project_file)):
        return Config()
    from changeover.config.parse import read_tree  # the YAML parser is slow to import

    user, project = read_tree(user_file), read_tree(project_file)
    if forbidden := [key for key in project if key not in PROJECT_SECTIONS]:
        raise UserError(
            f"{project_file} may not set `{forbidden[0]}`, only {', '.join(PROJECT_SECTIONS)}. "
            f"Remove it there; if you want it, put it under `projects` in {user_file}."
        )
    tree = merged(user, project)
    for path, overrides in user.get("projects", {}).items():
        if layout.project_root(layout.absolute(path)) == root and os.path.isdir(layout.absolute(path)):
            tree = merged(tree, overrides)
    return msgspec.convert(tree, Config, strict=False)


def merged(base: Tree, overrides: Tree) -> Tree:
    """Sections merge key by key. A chain is replaced whole: work goes only to the models named in it."""
    result = dict(base)
    for key, value in overrides.items():
        below = result.get(key)
        both_sections = isinstance(value, dict) and isinstance(below, dict) and key != "models"
        result[key] = merged(result[key], value) if both_sections else value
    return result
