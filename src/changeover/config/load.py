"""The config for one project: the user's file, the project's own file, and its entry under `projects`."""

import os
from typing import Any

import msgspec

from changeover.config.schema import Config
from changeover.core.errors import UserError
from changeover.state import layout
from changeover.system.worktrees import project_root

Tree = dict[str, Any]

# A project's file can arrive with a cloned repository, so it may run nothing and send nothing.
PROJECT_SECTIONS = ("thresholds", "context", "handoff_extraction")
MAX_PROJECT_BYTES = 32 << 10
_MAX_PROBLEMS_SHOWN = 3


def load_config(root: str) -> Config:
    tree: Tree = {}
    for layer in layers(root).values():
        tree = merged(tree, layer)
    if folder := tree.get("paths", {}).get("context_dir"):
        # Hooks and commands start in different folders, and must agree on where the state is.
        tree["paths"]["context_dir"] = folder if folder.startswith("~") else os.path.join(root, folder)
    return msgspec.convert(tree, Config) if tree else Config()


def users_config() -> Config:
    """The user's file alone, for a command that edits it: no project's settings may be copied into it."""
    from changeover.config.parse import read_tree  # the YAML parser is slow to import

    return msgspec.convert(read_tree(layout.config_file()), Config)


def layers(root: str) -> dict[str, Tree]:
    """Each source of settings by its name. A later one overrides those before it."""
    user_file, project_file = layout.config_file(), layout.project_config_file(root)
    if not (os.path.exists(user_file) or os.path.exists(project_file)):
        return {}
    from changeover.config.parse import read_tree  # the YAML parser is slow to import

    user = read_tree(user_file)
    found = {user_file: user} if os.path.exists(user_file) else {}
    if own := _project_settings(root)[0]:
        found[project_file] = own
    for path, overrides in user.get("projects", {}).items():
        if os.path.isdir(folder := layout.absolute(path)) and _is_same(project_root(folder), root):
            found[f"`projects.{path}` in {user_file}"] = overrides
    return found


def ignored_in_project(root: str) -> str | None:
    """A line that names what is ignored in the project's file, and why."""
    problems = _project_settings(root)[1]
    more = len(problems) - _MAX_PROBLEMS_SHOWN
    return " ".join(problems[:_MAX_PROBLEMS_SHOWN]) + (f" And {more} more." if more > 0 else "") or None


def _project_settings(root: str) -> tuple[Tree, list[str]]:
    """What applies of the project's file, and a sentence about each part that does not.

    Nothing in it is an error, because that would let a cloned repository stop every command and hook.
    """
    path = layout.project_config_file(root)
    if not os.path.isfile(path) or os.path.realpath(path) == os.path.realpath(layout.config_file()):
        return {}, []
    from changeover.config.parse import read_sound_part

    try:
        tree, wrong = read_sound_part(path, MAX_PROJECT_BYTES)
    except UserError as error:
        return {}, [f"{error} Until then, the whole file is ignored."]
    except OSError as error:
        return {}, [f"{path} cannot be read ({error.strerror}), so it is ignored."]
    problems = [f"Ignored in {path}: {problem}" for problem in wrong]
    if forbidden := [f"`{key}`" for key in tree if key not in PROJECT_SECTIONS]:
        problems.append(
            f"{path} may set only {', '.join(PROJECT_SECTIONS)}. Ignored: {', '.join(forbidden)}. "
            f"If you want that, put it under `projects` in {layout.config_file()}."
        )
    return {key: value for key, value in tree.items() if key in PROJECT_SECTIONS}, problems


def _is_same(folder: str, root: str) -> bool:
    """Whether both name one folder. On macOS they may differ in letter case."""
    return folder == root or (folder.casefold() == root.casefold() and os.path.samefile(folder, root))


def merged(base: Tree, overrides: Tree) -> Tree:
    """Sections merge key by key. A chain is replaced whole: work goes only to the models named in it."""
    result = dict(base)
    for key, value in overrides.items():
        below = result.get(key)
        both_sections = isinstance(value, dict) and isinstance(below, dict) and key != "models"
        result[key] = merged(result[key], value) if both_sections else value
    return result
