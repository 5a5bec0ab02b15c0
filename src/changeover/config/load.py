"""Loads a project's config from the user's file, the project's own file, and its entry under `projects`."""

import os
from collections.abc import Iterator
from typing import Any

import msgspec

from changeover.config.schema import Config
from changeover.core.errors import UserError
from changeover.state import layout
from changeover.system.worktrees import linked_worktrees, main_worktree, project_root

Tree = dict[str, Any]

# A project's file can arrive with a cloned repository, so it may run nothing and send nothing.
_PROJECT_SECTIONS = ("thresholds", "context", "handoff_extraction")
# It may lower what the user set for these keys of `handoff_extraction`, but not raise it.
_LIMITS_ON_SENDING = ("budget_tokens", "include_git_diff", "max_diff_chars")
_MAX_PROJECT_BYTES = 32 << 10
_MAX_PROBLEMS_SHOWN = 3


def load_config(root: str) -> Config:
    """Return the settings that are in force in the project at `root`."""
    tree: Tree = {}
    for layer in layers(root).values():
        tree = _merged(tree, layer)
    if folder := tree.get("paths", {}).get("context_dir"):
        tree["paths"]["context_dir"] = _state_folder(folder, root)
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
    if own := _read_project_file(root, user)[0]:
        found[project_file] = own
    for path, overrides in _entries_for(root, user.get("projects", {})):
        found[f"`projects.{path}` in {user_file}"] = overrides
    return found


def ignored_in_project(root: str) -> str | None:
    """Say in one line what is ignored in the project's file and why, or return None if nothing is."""
    if not os.path.exists(layout.project_config_file(root)):
        return None
    from changeover.config.parse import read_tree  # the YAML parser is slow to import

    problems = _read_project_file(root, read_tree(layout.config_file()))[1]
    more = len(problems) - _MAX_PROBLEMS_SHOWN
    return " ".join(problems[:_MAX_PROBLEMS_SHOWN]) + (f" And {more} more." if more > 0 else "") or None


def _state_folder(written: str, root: str) -> str:
    """Resolve `paths.context_dir`, so that hooks and commands agree on it from any folder."""
    from changeover.config.variables import expanded_path  # A handoff with no config does without it.

    def from_root(folder: str) -> str:
        return folder if folder.startswith("~") else os.path.join(root, folder)

    # Version 0.1.0 took `$HOME` for the name of a folder. State that it stored there stays in use.
    unexpanded = layout.Layout(state=layout.absolute(from_root(written)), root=root)
    if os.path.isdir(unexpanded.project_folder):
        return from_root(written)
    return from_root(expanded_path(written, "paths.context_dir"))


def _entries_for(root: str, entries: dict[str, Tree]) -> Iterator[tuple[str, Tree]]:
    """Yield the entries under `projects` that apply at `root`: its repository's, and then its own."""
    folders = {path: layout.absolute(path) for path in entries}
    roots = {path: project_root(folder) for path, folder in folders.items() if os.path.isdir(folder)}
    own = [path for path in roots if _is_same_folder(roots[path], root)]
    for path in roots:
        if path not in own and _is_main_worktree_of(roots[path], root):
            yield path, _without_state_folder(entries[path])
    yield from ((path, entries[path]) for path in own)


def _is_main_worktree_of(folder: str, root: str) -> bool:
    if not _is_same_folder(main_worktree(folder), main_worktree(root)):
        return False
    return not any(_is_same_folder(linked, folder) for linked in linked_worktrees(root))


def _without_state_folder(entry: Tree) -> Tree:
    """Leave out `paths.context_dir`, which would part a linked worktree from the state that it has stored."""
    paths = {key: value for key, value in entry.get("paths", {}).items() if key != "context_dir"}
    return entry | {"paths": paths}


def _read_project_file(root: str, user: Tree) -> tuple[Tree, list[str]]:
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
    wanted, allowed = tree.get("handoff_extraction", {}), user.get("handoff_extraction", {})
    for key in _LIMITS_ON_SENDING:
        if key in wanted and key in allowed and wanted[key] > allowed[key]:
            del wanted[key]
            problems.append(
                f"Ignored in {path}: `handoff_extraction.{key}` would send more than your own config allows."
            )
    return {key: value for key, value in tree.items() if key in _PROJECT_SECTIONS}, problems


def _is_same_folder(folder: str, root: str) -> bool:
    """Whether both name one folder. On macOS they may differ in letter case."""
    if folder.casefold() != root.casefold():
        return False
    return folder == root or (os.path.exists(folder) and os.path.samefile(folder, root))


def _merged(base: Tree, overrides: Tree) -> Tree:
    """Merge two layers key by key. `models` is replaced whole, so work goes only to the models it names."""
    result = dict(base)
    for key, value in overrides.items():
        below = result.get(key)
        both_sections = isinstance(value, dict) and isinstance(below, dict) and key != "models"
        result[key] = _merged(result[key], value) if both_sections else value
    return result
