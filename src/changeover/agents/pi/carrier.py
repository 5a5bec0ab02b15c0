"""Where pi finds the user's set-up, and how it takes another agent's for one launch (1.12.0)."""

import glob
import json
import os

from msgspec.structs import replace

from changeover.agents.engine.arguments import option_values
from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.launching import Launch
from changeover.agents.engine.settings import json_in
from changeover.agents.pi import AGENT
from changeover.agents.setup.servers import NOT_APPROVED, left_server, prompt_command, servers_from_json
from changeover.agents.setup.skills import install_skills
from changeover.agents.setup.values import Carrier, Left, Parcel, Places
from changeover.fastpath.values import object_at
from changeover.system.files import list_folder

_FILES = ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md")
_APPENDED_FILE = "APPEND_SYSTEM.md"
_APPEND = "--append-system-prompt"


def places(seat: Seat) -> Places:
    home = AGENT.home(seat.env)
    users, projects = (
        object_at(json_in(os.path.join(top, "mcp.json")), "mcpServers")
        for top in (home, os.path.join(seat.folder, ".pi"))
    )
    own_file = tuple(os.path.join(glob.escape(home), name) for name in _FILES)
    return Places(
        user_instructions=[own_file, os.path.join(glob.escape(home), _APPENDED_FILE)],
        project_instructions=[_FILES],
        reads_parent_folders=True,
        skill_folders=[
            os.path.join(top, "skills") for top in (".pi", ".agents", home, os.path.expanduser("~/.agents"))
        ],
        command_folders=[".pi/prompts", os.path.join(home, "prompts")],
        servers=[
            *servers_from_json({name: users[name] for name in users if name not in projects}, seat),
            *(left_server(name, NOT_APPROVED) for name in projects),
        ],
        taken_server_names=[*users, *projects],
        left=[
            Left("other", f"the extension `{name}`") for name in list_folder(os.path.join(home, "extensions"))
        ],
    )


def take(launch: Launch, parcel: Parcel) -> Launch:
    """pi may use any folder, so added ones need only be named."""
    args = list(launch.args)
    if parcel.sections:
        # The option takes the place of the user's file, so that is named too.
        users = os.path.join(AGENT.home(launch.env), _APPENDED_FILE)
        if os.path.isfile(users) and not option_values(args, _APPEND):
            args += [_APPEND, users]
        args += [_APPEND, launch.setup_file("instructions.md", parcel.text)]
    if parcel.setup.skills:
        args += ["--skill", os.path.join(install_skills(launch, parcel), "skills")]
    if parcel.setup.servers:
        commands = {server.name: prompt_command(launch, server) for server in parcel.setup.servers}
        table = json.dumps(
            [[name, {"command": argv[0], "args": argv[1:]}] for name, argv in commands.items()]
        )
        code = f"export default (pi) => {table}.forEach((server) => pi.registerMcpServer(...server));\n"
        args += ["--extension", launch.setup_file("servers.js", code)]
    return replace(launch, args=args)


CARRIER = Carrier(
    places=places,
    take=take,
    takes_skills=lambda seat: True,
    takes_folders=True,
    refuses_servers=lambda seat: None,
)
