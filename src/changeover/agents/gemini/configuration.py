"""Reading the settings that Gemini CLI will start with."""

import os
import re
import sys
from collections.abc import Iterable, Iterator

from changeover.agents.fields import object_at
from changeover.agents.gemini import AGENT
from changeover.agents.launching import Launch
from changeover.storage.fastjson import parse_object
from changeover.storage.files import read_text

_SYSTEM_FOLDERS = {"darwin": "/Library/Application Support/GeminiCli", "win32": r"C:\ProgramData\gemini-cli"}
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.S)


def setting(launch: Launch, *keys: str) -> object:
    """The value in the strongest file that has one."""
    usual = os.path.join(_SYSTEM_FOLDERS.get(sys.platform, "/etc/gemini-cli"), "settings.json")
    system = launch.env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or usual
    defaults = os.path.join(os.path.dirname(system), "system-defaults.json")
    paths = (
        system,
        os.path.join(launch.folder, ".gemini", "settings.json"),
        os.path.join(AGENT.home(launch.env), "settings.json"),
        launch.env.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or defaults,
    )
    return first_setting(paths, *keys)


def first_setting(paths: Iterable[str], *keys: str) -> object:
    files = (parse_object(_STRING_OR_COMMENT.sub(r"\1", _read(path)).encode()) for path in paths)
    values = (object_at(file, *keys[:-1]).get(keys[-1]) for file in files)
    return next((value for value in values if value is not None), None)


def variable(launch: Launch, name: str) -> str | None:
    """From the environment, or else from the nearest `.env` file that sets it."""
    assignment = re.compile(rf"""^(?:export )? *{name} *= *["']?(\w*)""", re.M)
    found = (assignment.search(_read(path)) for path in _env_files(launch))
    return launch.env.get(name) or next((match[1] for match in found if match), None)


def _env_files(launch: Launch) -> Iterator[str]:
    folders = [launch.folder]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    for folder in (*folders, os.path.dirname(AGENT.home(launch.env))):
        yield from (os.path.join(folder, ".gemini", ".env"), os.path.join(folder, ".env"))


def _read(path: str) -> str:
    """A `.env` may be a virtual environment, or another user's."""
    return (read_text(path) or "") if os.path.isfile(path) and os.access(path, os.R_OK) else ""
