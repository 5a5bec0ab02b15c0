"""Loads a project's config from the user's file, the project's own file, and its entry under `projects`."""

import os
from typing import Any

import msgspec

from changeover.config.schema import Config
from changeover.core.errors import UserError
from changeover.state import layout
from changeover.system.worktrees import project_root

Tree = dict[str, Any]

# A project's file can arrive with a cloned repository, so it may run nothing and send nothing.
_PROJECT_SECTIONS = ("thresholds", "context", "handoff_extraction")
_MAX_PROJECT_BYTES = 32 << 10
_MAX_PROBLEMS_SHOWN = 3


def load_config(root: str) -> Config:
    """Return the settings that are in force in the project at `root`."""
    tree: Tree = {}
    for layer in layers(root).values():
        tree = _merged(tree, layer)
    if folder := tree.get("paths", {}).get("context_dir"):
        # Hooks and commands start in different folders, and must agree on where the state is.
        tree["paths"]["context_dir"] = folder if folder.startswith("~") else os.path.join(root, folder)
    return msgspec.convert(tree, Config) if tree else Config()


def users_config() -> Config:
    """Load the user's file alone, so that a command which edits it copies no project's settings into it."""
    from changeover.config.parse import read_tree  # the YAML parser is slow to import

    return msgspec.convert(read_tree(layout.config_file()), Config)


def layers(root: str) -> dict[str, Tree]:
    """Return each source of settings by its name. A later one overrides those before it."""
    user_file, project_file = layout.config_file(), layout.project_config_file(root)
    if not (os.path.exists(user_file) or os.path.exists(project_file)):
        return {}
    from changeover.config.parse import read_tree  # the YAML parser is slow to import

    user = read_tree(user_file)
    found = {user_file: user} if os.path.exists(user_file) else {}
    if own := _read_project_file(root)[0]:
        found[project_file] = own
    for path, overrides in user.get("projects", {}).items():
        if os.path.isdir(folder := layout.absolute(path)) and _is_same_folder(project_root(folder), root):
            found[f"`projects.{path}` in {user_file}"] = overrides
    return found


def ignored_in_project(root: str) -> str | None:
    """Say in one line what is ignored in the project's file and why, or return None if nothing is."""
    problems = _read_project_file(root)[1]
    more = len(problems) - _MAX_PROBLEMS_SHOWN
    return " ".join(problems[:_MAX_PROBLEMS_SHOWN]) + (f" And {more} more." if more > 0 else "") or None


def _read_project_file(root: str) -> tuple[Tree, list[str]]:
    """Read the project's file. Return the settings that apply, and a sentence about each that does not.

    Nothing in it is an error, because that would let a cloned repository stop every command and hook.
    """
    path = layout.project_config_file(root)
    if not os.path.isfile(path) or os.path.realpath(path) == os.path.realpath(layout.config_file()):
        return {}, []
    from changeover.config.parse import read_valid_settings

    try:
        tree, wrong = read_valid_settings(path, _MAX_PROJECT_BYTES)
    except UserError as error:
        return {}, [f"{error} Until then, the whole file is ignored."]
    except OSError as error:
        return {}, [f"{path} cannot be read ({error.strerror}), so it is ignored."]
    problems = [f"Ignored in {path}: {problem}" for problem in wrong]
    if forbidden := [f"`{key}`" for key in tree if key not in _PROJECT_SECTIONS]:
        problems.append(
            f"{path} may set only {', '.join(_PROJECT_SECTIONS)}. Ignored: {', '.join(forbidden)}. "
            f"If you want that, put it under `projects` in {layout.config_file()}."
        )
    return {key: value for key, value in tree.items() if key in _PROJECT_SECTIONS}, problems


def _is_same_folder(folder: str, root: str) -> bool:
    """Whether both name one folder. On macOS they may differ in letter case."""
    return folder == root or (folder.casefold() == root.casefold() and os.path.samefile(folder, root))


def _merged(base: Tree, overrides: Tree) -> Tree:
    """Merge two layers key by key. `models` is replaced whole, so work goes only to the models it names."""
    result = dict(base)
    for key, value in overrides.items():
        below = result.get(key)
        both_sections = isinstance(value, dict) and isinstance(below, dict) and key != "models"
        result[key] = _merged(result[key], value) if both_sections else value
    return result
