"""Where Cursor's CLI finds the user's set-up, by its documentation. It takes another's in the handoff."""

import os

from changeover.agents.cursor import AGENT
from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.settings import json_in
from changeover.agents.setup.servers import NOT_APPROVED, left_server, servers_from_json
from changeover.agents.setup.values import Carrier, Places
from changeover.fastpath.values import object_at
from changeover.system.worktrees import project_root


def places(seat: Seat) -> Places:
    home = AGENT.home(seat.env)
    users, projects = (
        object_at(json_in(os.path.join(top, "mcp.json")), "mcpServers")
        for top in (home, os.path.join(project_root(seat.folder), ".cursor"))
    )
    return Places(
        project_instructions=["AGENTS.md", "CLAUDE.md", ".cursor/rules/**/*.mdc"],
        skill_folders=[os.path.join(top, "skills") for top in (".cursor", ".agents", home)],
        command_folders=[os.path.join(top, "commands") for top in (".cursor", home)],
        servers=[*servers_from_json(users, seat), *(left_server(name, NOT_APPROVED) for name in projects)],
        taken_server_names=[*users, *projects],
    )


CARRIER = Carrier(places=places)
