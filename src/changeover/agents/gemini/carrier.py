"""Where Gemini CLI finds the user's set-up, and how it takes another agent's for one launch (0.72.0)."""

import glob
import os
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from changeover.agents.engine.arguments import option_values
from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.launching import Launch
from changeover.agents.engine.settings import json_in, merged, texts_in
from changeover.agents.gemini import AGENT
from changeover.agents.gemini.configuration import layers_in_force
from changeover.agents.setup.reading import left_hooks, left_subagents
from changeover.agents.setup.servers import server_from_json
from changeover.agents.setup.standing import in_handoff, with_pointer, without_imports
from changeover.agents.setup.values import Carrier, Left, Parcel, Places, Server
from changeover.fastpath.values import object_at, text
from changeover.system.files import list_folder
from changeover.system.stored import Json

_INCLUDE = "--include-directories"
_VARIABLE = re.compile(r"\$(\{)?(?P<name>\w+)(?(1)(?::-(?P<default>[^}]*))?\})")


def arguments(args: Sequence[str], folder: str) -> list[str]:
    paths = (path.strip() for value in option_values(args, _INCLUDE) for path in value.split(","))
    return [f"{_INCLUDE}={os.path.join(folder, os.path.expanduser(path))}" for path in paths if path]


def places(seat: Seat) -> Places:
    home, settings = AGENT.home(seat.env), merged(*reversed(layers_in_force(seat)))
    names = _file_names(settings)
    users_context = object_at(json_in(os.path.join(home, "settings.json")), "context")
    extensions = (name for name in list_folder(os.path.join(home, "extensions")) if "." not in name)
    return Places(
        user_instructions=[os.path.join(glob.escape(home), name) for name in names],
        project_instructions=names,
        reads_subfolders=True,
        imports="inside",
        skill_folders=[
            ".agents/skills",
            ".gemini/skills",
            os.path.join(os.path.dirname(home), ".agents", "skills"),
            os.path.join(home, "skills"),
        ],
        command_folders=[".gemini/commands", os.path.join(home, "commands")],
        disabled_skills=texts_in(object_at(settings, "skills").get("disabled")),
        servers=list(_servers(settings, seat)),
        taken_server_names=list(object_at(settings, "mcpServers")),
        folders=[*option_values(seat.args, _INCLUDE), *texts_in(users_context.get("includeDirectories"))],
        left=[
            *left_hooks(object_at(settings, "hooks")),
            *left_subagents(home, os.path.join(seat.folder, ".gemini")),
            *(Left("other", f"the extension `{name}`") for name in extensions),
        ],
    )


def _file_names(settings: Json) -> list[str]:
    """A project's settings choose these, so they may not lead out of the folder."""
    given = object_at(settings, "context").get("fileName")
    names = [given] if isinstance(given, str) else texts_in(given)
    return [name for name in names if name == os.path.basename(name)] or ["GEMINI.md"]


def _servers(settings: Json, seat: Seat) -> Iterator[Server | Left]:
    choice = object_at(settings, "mcp")
    switches = json_in(os.path.join(AGENT.home(seat.env), "mcp-server-enablement.json"))
    for name in object_at(settings, "mcpServers"):
        is_allowed = name in (texts_in(choice.get("allowed")) or [name])
        is_off = name in texts_in(choice.get("excluded")) or object_at(switches, name).get("enabled") is False
        if is_allowed and not is_off:
            entry = object_at(settings, "mcpServers", name)
            url = text(entry.get("httpUrl") or entry.get("url"))
            yield server_from_json(name, entry | {"url": url}, seat.env, seat.folder, _VARIABLE)


def take(launch: Launch, parcel: Parcel) -> Launch:
    """It loads the instruction file of each included folder into its system prompt."""
    folders = list(parcel.setup.folders)
    if "," in launch.files.setup_folder:  # It splits the option's value at commas.
        launch = in_handoff(launch, parcel)
    elif parcel.sections:
        name = _file_names(merged(*reversed(layers_in_force(launch))))[0]
        folders.append(os.path.dirname(launch.setup_file(f"included/{name}", without_imports(parcel.text))))
        launch = with_pointer(launch, parcel)
    return replace(
        launch, args=[*launch.args, *(f"{_INCLUDE}={path}" for path in folders if "," not in path)]
    )


CARRIER = Carrier(places=places, arguments=arguments, take=take, takes_folders=True)
