"""Reading the settings that Gemini CLI will start with."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from string import Template

from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.launching import Launch
from changeover.agents.engine.settings import json_in, settings_text
from changeover.agents.gemini import AGENT, SYSTEM_FOLDER
from changeover.fastpath.values import object_at
from changeover.system.stored import Json

_SANDBOX_FLAGS = {
    **dict.fromkeys(("-s", "--sandbox", "--sandbox=true"), True),
    **dict.fromkeys(("--no-sandbox", "--sandbox=false"), False),
}


def setting(launch: Launch | Seat, *keys: str) -> object:
    """The value in the strongest file that has one."""
    return first_setting(_settings_files(launch), *keys)


def first_setting(paths: Iterable[str], *keys: str) -> object:
    values = (object_at(json_in(path), *keys[:-1]).get(keys[-1]) for path in paths)
    return next((value for value in values if value is not None), None)


def layers_in_force(launch: Launch | Seat) -> list[Json]:
    """The settings of each file that it reads, the strongest first."""
    ignored = None if is_trusted(launch) else _project_settings(launch)
    return [json_in(path) for path in _settings_files(launch) if path != ignored]


def policy_paths(launch: Launch | Seat) -> list[str]:
    """Where the user's own rules are: the union of every file's `policyPaths`, or else the usual folder."""
    lists = (layer.get("policyPaths") for layer in layers_in_force(launch))
    paths = [str(path) for each in lists if isinstance(each, list) for path in each]
    expanded = [Template(path).safe_substitute(launch.env) for path in paths]
    return expanded or [os.path.join(AGENT.home(launch.env), "policies")]


def runtime_folder(launch: Launch | Seat) -> str:
    """The folder that holds `tmp`. The macOS sandbox has one of its own (0.72.0)."""
    home = AGENT.home(launch.env)
    is_sandboxed = launch.env.get("SANDBOX") == "sandbox-exec" or starts_macos_sandbox(launch)
    return os.path.join(os.path.dirname(home), ".cache", ".gemini") if is_sandboxed else home


def variable(launch: Launch | Seat, name: str) -> str | None:
    """From the environment, or else from the nearest `.env` file that sets it."""
    assignment = re.compile(rf"""^(?:export )? *{name} *= *["']?([\w-]*)""", re.M)
    found = (assignment.search(settings_text(path)) for path in _env_files(launch))
    return launch.env.get(name) or next((match[1] for match in found if match), None)


def starts_macos_sandbox(launch: Launch | Seat) -> bool:
    """Whether it will shut itself in that sandbox, from which our state folder cannot be written."""
    choice = _sandbox_choice(launch)
    return choice == "sandbox-exec" or (sys.platform == "darwin" and choice in ("1", "true"))


def starts_container(launch: Launch | Seat) -> bool:
    """Whether it will start itself again in a container, which has none of our files."""
    is_off = _sandbox_choice(launch) in ("", "0", "false", "none")
    return not is_off and not starts_macos_sandbox(launch)


def _sandbox_choice(launch: Launch | Seat) -> str:
    if launch.env.get("SANDBOX"):  # It is inside a sandbox already, and starts no other.
        return ""
    wanted = setting(launch, "tools", "sandbox")
    if isinstance(wanted, dict):
        wanted = wanted.get("enabled") and wanted.get("command", True)
    for word in launch.args:
        wanted = _SANDBOX_FLAGS.get(word, wanted)
    return str(variable(launch, "GEMINI_SANDBOX") or wanted).lower()


def is_trusted(launch: Launch | Seat) -> bool:
    """Whether Gemini CLI reads the project's settings. The most specific entry in its list decides."""
    if forced := launch.env.get("GEMINI_CLI_TRUST_WORKSPACE"):
        return forced == "true"
    home = AGENT.home(launch.env)
    if first_setting([os.path.join(home, "settings.json")], "security", "folderTrust", "enabled") is False:
        return True
    usual = os.path.join(runtime_folder(launch), "trustedFolders.json")
    listed = launch.env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or usual
    here = Path(launch.folder).resolve()
    for path, level in sorted(json_in(listed).items(), key=lambda entry: -len(entry[0])):
        if here.is_relative_to(os.path.realpath(os.path.dirname(path) if level == "TRUST_PARENT" else path)):
            return bool(level != "DO_NOT_TRUST")
    return False


def _settings_files(launch: Launch | Seat) -> list[str]:
    """The strongest first."""
    usual = os.path.join(SYSTEM_FOLDER, "settings.json")
    system = launch.env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or usual
    defaults = os.path.join(os.path.dirname(system), "system-defaults.json")
    return [
        system,
        _project_settings(launch),
        os.path.join(AGENT.home(launch.env), "settings.json"),
        launch.env.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or defaults,
    ]


def _project_settings(launch: Launch | Seat) -> str:
    return os.path.join(launch.folder, ".gemini", "settings.json")


def _env_files(launch: Launch | Seat) -> Iterator[str]:
    folders = [launch.folder]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    for folder in (*folders, os.path.dirname(AGENT.home(launch.env))):
        yield from (os.path.join(folder, ".gemini", ".env"), os.path.join(folder, ".env"))
