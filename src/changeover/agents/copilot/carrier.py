"""Where Copilot CLI finds the user's set-up, and how it takes another agent's for one launch (1.0.102)."""

import glob
import json
import os
from collections.abc import Sequence

from msgspec.structs import replace

from changeover.agents.copilot import AGENT
from changeover.agents.engine.arguments import option_values
from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.launching import Launch
from changeover.agents.engine.settings import json_in
from changeover.agents.setup.reading import left_subagents
from changeover.agents.setup.servers import left_server, prompt_command, servers_from_json
from changeover.agents.setup.skills import install_skills
from changeover.agents.setup.standing import in_handoff, without_imports
from changeover.agents.setup.values import Carrier, Parcel, Places
from changeover.fastpath.values import object_at
from changeover.system.worktrees import project_root

_FOLDERS_VARIABLE = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"
_OWN_FILES = ("copilot-instructions.md", "instructions/**/*.instructions.md")


def arguments(args: Sequence[str], folder: str) -> list[str]:
    return [
        *(f"--add-dir={os.path.join(folder, path)}" for path in option_values(args, "--add-dir")),
        *(f"--disable-mcp-server={name}" for name in option_values(args, "--disable-mcp-server")),
    ]


def places(seat: Seat) -> Places:
    home, root = AGENT.home(seat.env), project_root(seat.folder)
    users = object_at(json_in(os.path.join(home, "mcp-config.json")), "mcpServers")
    disabled = option_values(seat.args, "--disable-mcp-server")
    # A list of tools is a denial that no other agent would keep.
    limited = [name for name in users if object_at(users, name).get("tools", ["*"]) != ["*"]]
    whole = {name: entry for name, entry in users.items() if name not in (*disabled, *limited)}
    tops = (".github", ".agents", ".claude", home, os.path.expanduser("~/.agents"))
    return Places(
        user_instructions=[os.path.join(glob.escape(home), name) for name in _OWN_FILES],
        project_instructions=[
            *(f".github/{name}" for name in _OWN_FILES),
            *("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/rules/**/*.md"),
        ],
        imports="inside",
        skill_folders=[os.path.join(top, "skills") for top in tops],
        servers=[
            *servers_from_json(whole, seat),
            *(left_server(name, "you allowed only some of its tools") for name in limited),
        ],
        taken_server_names=[*users, *disabled],
        folders=option_values(seat.args, "--add-dir"),
        left=list(left_subagents(home, os.path.join(root, ".github"))),
    )


def take(launch: Launch, parcel: Parcel) -> Launch:
    setup = parcel.setup
    args = [*launch.args, *(f"--add-dir={folder}" for folder in setup.folders)]
    if setup.skills:
        launch.setup_file("plugin/plugin.json", json.dumps({"name": "carried"}))
        args.append(f"--plugin-dir={install_skills(launch, parcel)}")
    if setup.servers:
        commands = {server.name: prompt_command(launch, server) for server in setup.servers}
        table = {
            name: {"command": argv[0], "args": argv[1:], "tools": ["*"]} for name, argv in commands.items()
        }
        args.append(
            f"--additional-mcp-config=@{launch.setup_file('mcp.json', json.dumps({'mcpServers': table}))}"
        )
    launch = replace(launch, args=args)
    if not parcel.sections or "," in launch.files.setup_folder:
        return in_handoff(launch, parcel)
    path = launch.setup_file("included/carried.instructions.md", without_imports(parcel.text))
    folders = ",".join(filter(None, (launch.env.get(_FOLDERS_VARIABLE), os.path.dirname(path))))
    return replace(launch, env={**launch.env, _FOLDERS_VARIABLE: folders})


CARRIER = Carrier(
    places=places,
    arguments=arguments,
    take=take,
    takes_skills=lambda seat: True,
    takes_folders=True,
    refuses_servers=lambda seat: None,
)
