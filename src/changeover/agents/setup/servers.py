"""MCP servers: reading the JSON form that most agents share, and starting one with its keys hidden."""

import os
import re
import sys
from collections.abc import Mapping
from typing import Any

import msgspec

from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.launching import Launch
from changeover.agents.engine.settings import texts_in
from changeover.agents.setup import keyholder, slow_start
from changeover.agents.setup.values import Left, Server
from changeover.fastpath.values import object_at, text
from changeover.state.layout import unique_name
from changeover.state.run import RUN_VARIABLE
from changeover.system.programs import find_program, startable

NOT_APPROVED = "it comes with the project, and you have not approved it"
NO_ADDRESS = "it has neither a command nor an HTTP address"
NEEDS_LOGIN = "it needs a login of its own"
BRACED_VARIABLE = re.compile(r"\$\{(?P<name>\w+)(?::-(?P<default>[^}]*))?\}")


def left_server(name: str, why: str) -> Left:
    return Left("mcp", f"the MCP server `{name}`", why)


def texts_by_name(table: object) -> dict[str, str]:
    """A table of variables or headers, in which users also write bare numbers."""
    return {name: str(value) for name, value in object_at(table).items() if isinstance(value, str | int)}


def server_from_json(
    name: str,
    entry: Mapping[str, Any],
    env: Mapping[str, str],
    folder: str,
    variable: re.Pattern[str] = BRACED_VARIABLE,
) -> Server | Left:
    """Read `{command, args, env, cwd}` or `{type, url, headers}`. `env` is the home agent's."""

    def expanded(value: str) -> str:
        return variable.sub(lambda use: env.get(use["name"], use.groupdict().get("default") or ""), value)

    def table(key: str) -> dict[str, str]:
        return {name: expanded(value) for name, value in texts_by_name(entry.get(key)).items()}

    if command := text(entry.get("command")):
        argv = [expanded(word) for word in (command, *texts_in(entry.get("args")))]
        cwd = os.path.join(folder, expanded(text(entry.get("cwd")) or "."))
        return Server(name, "stdio", argv, {**env, **table("env")}, os.path.normpath(cwd))
    url = expanded(text(entry.get("url")) or "")
    if not url.startswith(("http://", "https://")):
        return left_server(name, NO_ADDRESS)
    if entry.get("oauth") not in (None, False):
        return left_server(name, NEEDS_LOGIN)
    return Server(name, "sse" if entry.get("type") == "sse" else "http", url=url, headers=table("headers"))


def servers_from_json(table: Mapping[str, Any], seat: Seat) -> list[Server | Left]:
    """Read each entry of a table that is not turned off."""
    entries = ((name, object_at(entry)) for name, entry in table.items())
    return [
        server_from_json(n, entry, seat.env, seat.folder)
        for n, entry in entries
        if entry.get("enabled", True)
    ]


def prompt_command(launch: Launch, server: Server) -> list[str]:
    """Return a `private_command` for an agent that cannot be told how long to wait for a server."""
    return [sys.executable, "-I", slow_start.__file__, *private_command(launch, server)]


def private_command(launch: Launch, server: Server) -> list[str]:
    """Return a command with no key in it. It runs a stdio server, or relays stdio to an HTTP one."""
    if server.argv:
        program = find_program(server.argv[0], server.env.get("PATH")) if os.name == "nt" else None
        argv = startable([program or server.argv[0], *server.argv[1:]], server.env)
        # By this variable, the server is found and ended if the run is killed.
        server = msgspec.structs.replace(
            server, argv=argv, env={**server.env, RUN_VARIABLE: launch.files.folder}
        )
    path = launch.setup_file(f"{unique_name(server.name)}.json", msgspec.json.encode(server).decode())
    # -I: neither the project's folder nor the agent's variables can put other code in the way.
    return [sys.executable, "-I", keyholder.__file__, path]
