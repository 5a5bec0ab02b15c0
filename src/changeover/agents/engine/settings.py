"""Reading an agent's settings files, in JSON or TOML, and finding the folders that may hold them."""

import os
import re
from collections.abc import Mapping
from typing import Any

from changeover.fastpath.values import parse_object
from changeover.system.stored import Json
from changeover.system.worktrees import project_root

_STRING = r'"(?:[^"\\]|\\.)*"'
_STRING_OR_COMMENT = rf"(?s)({_STRING})|//[^\n]*|/\*.*?\*/"
_STRING_OR_LAST_COMMA = rf"({_STRING})|,(?=\s*[\]}}])"


def settings_text(path: str) -> str:
    """The text of a settings file. One that the agent could not read either is empty."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def json_in(path: str) -> Json:
    """The settings in a JSON file, which may have comments. A missing or broken file has none."""
    document = settings_text(path)
    return parse_jsonc(document) if document else {}


def parse_jsonc(text: str) -> Json:
    """Parse JSON that may have comments and trailing commas. Anything but an object counts as empty."""
    plain = re.sub(_STRING_OR_LAST_COMMA, r"\1", re.sub(_STRING_OR_COMMENT, r"\1", text))
    return parse_object(plain.encode()) or {}


def parse_toml(document: str) -> Json:
    """Parse a settings document. A broken one counts as empty, and the agent itself reports it."""
    if not document:
        return {}
    import tomllib  # It is imported late because most handoffs never need it.

    try:
        return tomllib.loads(document)
    except tomllib.TOMLDecodeError:
        return {}


def merged(*layers: Mapping[str, Any]) -> Json:
    """Tables merge key by key, and any other value replaces the one before it."""
    result: Json = {}
    for key, value in (item for layer in layers for item in layer.items()):
        are_tables = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = merged(result[key], value) if are_tables else value
    return result


def folders_down_to(folder: str) -> list[str]:
    """The project's root, and each folder from there down to `folder`."""
    root, folders = project_root(folder), [os.path.realpath(folder)]
    while len(folders[0]) > len(root):
        folders.insert(0, os.path.dirname(folders[0]))
    return folders


def main_checkout(root: str) -> str:
    """The checkout that the linked worktree `root` belongs to, or else `root` itself."""
    link = re.match(r"gitdir: (.+)/\.git/worktrees/", settings_text(os.path.join(root, ".git")))
    return os.path.normpath(os.path.join(root, link[1])) if link else root


def files_in(folder: str, suffix: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(suffix)]
    except OSError:
        return []


def texts_in(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
