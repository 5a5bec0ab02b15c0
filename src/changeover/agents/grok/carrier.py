"""Where Grok Build finds the user's set-up, and how it takes another agent's for one launch (1.0.41).

It loads much of Claude Code's set-up by itself, but none of a project's before the project is trusted.
"""

import glob
import os

from msgspec.structs import replace

from changeover.agents.engine.arguments import option_value, without_options
from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.launching import Launch
from changeover.agents.engine.prompts import fits_an_argument
from changeover.agents.engine.settings import json_in, parse_toml, settings_text
from changeover.agents.grok import AGENT
from changeover.agents.setup.servers import servers_from_json
from changeover.agents.setup.standing import in_handoff
from changeover.agents.setup.values import Carrier, Parcel, Places
from changeover.fastpath.values import object_at
from changeover.system.worktrees import project_root

_PROJECT_FILES = ("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
_PROJECT_RULES = (".grok/rules/*.md", ".claude/rules/*.md", ".cursor/rules/*.md")


def places(seat: Seat) -> Places:
    home, claudes, root = AGENT.home(seat.env), os.path.expanduser("~/.claude"), project_root(seat.folder)
    trust = parse_toml(settings_text(os.path.join(home, "trusted_folders.toml")))
    is_trusted = "--trust" in seat.args or object_at(trust, "folders", root).get("trusted") is True
    users = [(home, "AGENTS.md"), (home, "rules/*.md"), (claudes, "CLAUDE.md"), (claudes, "rules/*.md")]
    tops = [
        *([".grok", ".agents", ".claude"] if is_trusted else []),
        home,
        os.path.expanduser("~/.agents"),
        claudes,
    ]
    config = parse_toml(settings_text(os.path.join(home, "config.toml")))
    borrowed = (json_in(os.path.expanduser("~/.claude.json")), json_in(os.path.join(root, ".mcp.json")))
    return Places(
        user_instructions=[os.path.join(glob.escape(folder), name) for folder, name in users],
        project_instructions=(*_PROJECT_FILES, *_PROJECT_RULES) if is_trusted else (),
        skill_folders=[os.path.join(top, "skills") for top in tops],
        command_folders=[os.path.join(top, "commands") for top in tops],
        servers=servers_from_json(object_at(config, "mcp_servers"), seat),
        taken_server_names=[name for each in borrowed for name in object_at(each, "mcpServers")],
    )


def take(launch: Launch, parcel: Parcel) -> Launch:
    """Only an argument adds to its system prompt, and a resumed session keeps the one that it began with."""
    rules = "\n\n".join(filter(None, (option_value(launch.args, "--rules"), parcel.text)))
    if launch.resume or not parcel.sections or not fits_an_argument(launch, rules):
        return in_handoff(launch, parcel)
    return replace(launch, args=[*without_options(launch.args, valued=["--rules"]), f"--rules={rules}"])


CARRIER = Carrier(
    places=places, arguments=lambda args, folder: [word for word in args if word == "--trust"], take=take
)
