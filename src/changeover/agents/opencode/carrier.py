"""Where OpenCode finds the user's set-up, and how it takes another agent's for one launch (1.19.5)."""

import glob
import os
import re
from collections.abc import Iterator

from msgspec.structs import replace

from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.launching import Launch
from changeover.agents.engine.settings import folders_down_to, json_in, merged, texts_in
from changeover.agents.opencode.launch import added_to
from changeover.agents.opencode.rules import merged_config
from changeover.agents.setup.reading import left_subagents
from changeover.agents.setup.servers import NOT_APPROVED, left_server, prompt_command, server_from_json
from changeover.agents.setup.skills import install_skills
from changeover.agents.setup.values import Carrier, Left, Parcel, Places, Server
from changeover.fastpath.values import object_at
from changeover.system.stored import Json
from changeover.system.worktrees import project_root

_FILES = ("opencode.json", "opencode.jsonc")
_CONFIG_VARIABLE = "OPENCODE_CONFIG_CONTENT"
# A pattern that matches `external_directory`. Under that key itself, our table would replace a user's "deny".
_OUTSIDE = "external_director?"
_VARIABLE = re.compile(r"\{env:(?P<name>\w+)\}")


def places(seat: Seat) -> Places:
    top = os.path.join(seat.env.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "opencode")
    root, claudes = project_root(seat.folder), os.path.expanduser("~/.claude")
    users = merged(*(json_in(os.path.join(top, name)) for name in _FILES))
    projects = merged(
        *(json_in(os.path.join(root, each, name)) for each in ("", ".opencode") for name in _FILES)
    )
    users_globs = [os.path.expanduser(each) for each in texts_in(users.get("instructions"))]
    # A cloned repository may name only its own files.
    globs = (*users_globs, *texts_in(projects.get("instructions")))
    inside = [each for each in globs if not (os.path.isabs(each) or ".." in each)]
    own_file = (os.path.join(glob.escape(top), "AGENTS.md"), os.path.join(glob.escape(claudes), "CLAUDE.md"))
    skill_tops = (".opencode", ".claude", ".agents", top, claudes, os.path.expanduser("~/.agents"))
    return Places(
        user_instructions=[own_file, *filter(os.path.isabs, users_globs)],
        project_instructions=[("AGENTS.md", "CLAUDE.md", "CONTEXT.md"), *inside],
        reads_subfolders=True,
        skill_folders=[os.path.join(each, "skills") for each in skill_tops],
        command_folders=[
            os.path.join(each, name) for each in (".opencode", top) for name in ("commands", "command")
        ],
        servers=list(_servers(object_at(users, "mcp"), object_at(projects, "mcp"), seat)),
        taken_server_names=[*object_at(users, "mcp"), *object_at(projects, "mcp")],
        left=list(left_subagents(top, os.path.join(root, ".opencode"))),
    )


def _servers(users: Json, projects: Json, seat: Seat) -> Iterator[Server | Left]:
    """OpenCode starts a project's servers unasked, which is not the user's approval."""
    for name, entry in merged(users, projects).items():
        if not object_at(entry).get("enabled", True):
            continue
        if name not in users:
            yield left_server(name, NOT_APPROVED)
            continue
        own = object_at(users, name)
        command, *args = texts_in(own.get("command")) or [""]
        usual = own | {"command": command, "args": args, "env": own.get("environment")}
        yield server_from_json(name, usual, seat.env, seat.folder, _VARIABLE)


def take(launch: Launch, parcel: Parcel) -> Launch:
    setup, config = parcel.setup, Json()
    if parcel.sections:
        config["instructions"] = [launch.setup_file("instructions.md", parcel.text)]
    if setup.skills:
        # Our list takes the place of the user's, so it repeats theirs.
        users, _ = merged_config(folders_down_to(launch.folder))
        ours = os.path.join(install_skills(launch, parcel), "skills")
        config["skills"] = {"paths": [*texts_in(object_at(users, "skills").get("paths")), ours]}
    if setup.servers:
        config["mcp"] = {
            s.name: {"type": "local", "command": prompt_command(launch, s)} for s in setup.servers
        }
    if setup.folders:
        config["permission"] = {_OUTSIDE: {os.path.join(path, "*"): "allow" for path in setup.folders}}
    if not config:
        return launch
    content = added_to(_CONFIG_VARIABLE, launch.env.get(_CONFIG_VARIABLE), config)
    return replace(launch, env={**launch.env, _CONFIG_VARIABLE: content})


CARRIER = Carrier(
    places=places,
    take=take,
    takes_skills=lambda seat: True,
    takes_folders=True,
    refuses_servers=lambda seat: None,
)
