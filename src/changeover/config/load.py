"""The config for one project: the user's file, the project's own file, and its entry under `projects`."""

import os
from typing import Any

import msgspec

from changeover.config.schema import Config
from changeover.storage import layout
from changeover.storage.project import project_root

Tree = dict[str, Any]

# A project's file can arrive with a cloned repository, so it may run nothing and send nothing.
PROJECT_SECTIONS = ("thresholds", "context", "handoff_extraction")
MAX_PROJECT_BYTES = 32 << 10


def load_config(root: str) -> Config:
    tree: Tree = {}
    for layer in layers(root).values():
        tree = merged(tree, layer)
    if folder := tree.get("paths", {}).get("context_dir"):
        # Hooks and commands start in different folders, and must agree on where the state is.
        tree["paths"]["context_dir"] = folder if folder.startswith("~") else os.path.join(root, folder)
    return msgspec.convert(tree, Config)


def layers(root: str) -> dict[str, Tree]:
    """Each source of settings by its name. A later one overrides those before it."""
    user_file, project_file = layout.config_file(), layout.project_config_file(root)
    if not (os.path.exists(user_file) or os.path.exists(project_file)):
        return {}
    from changeover.config.parse import read_tree  # the YAML parser is slow to import

    user = read_tree(user_file)
    found = {user_file: user} if os.path.exists(user_file) else {}
    if own := _project_tree(root):
        found[project_file] = {key: value for key, value in own.items() if key in PROJECT_SECTIONS}
    for path, overrides in user.get("projects", {}).items():
        if os.path.isdir(folder := layout.absolute(path)) and _is_same(project_root(folder), root):
            found[f"`projects.{path}` in {user_file}"] = overrides
    return found


def ignored_in_project(root: str) -> str | None:
    """A line that names what the project's file sets in vain. A refusal would let a clone stop the guards."""
    ignored = [f"`{key}`" for key in _project_tree(root) if key not in PROJECT_SECTIONS]
    if not ignored:
        return None
    return (
        f"{layout.project_config_file(root)} may set only {', '.join(PROJECT_SECTIONS)}. "
        f"Ignored: {', '.join(ignored)}. If you want that, put it under `projects` in {layout.config_file()}."
    )


def _project_tree(root: str) -> Tree:
    path = layout.project_config_file(root)
    if not os.path.isfile(path) or os.path.realpath(path) == os.path.realpath(layout.config_file()):
        return {}
    from changeover.config.parse import read_tree

    return read_tree(path, MAX_PROJECT_BYTES)


def _is_same(folder: str, root: str) -> bool:
    """The user typed one of them, and on macOS another letter case names the same folder."""
    return folder == root or (folder.casefold() == root.casefold() and os.path.samefile(folder, root))


def merged(base: Tree, overrides: Tree) -> Tree:
    """Sections merge key by key. A chain is replaced whole: work goes only to the models named in it."""
    result = dict(base)
    for key, value in overrides.items():
        below = result.get(key)
        both_sections = isinstance(value, dict) and isinstance(below, dict) and key != "models"
        result[key] = merged(result[key], value) if both_sections else value
    return result
