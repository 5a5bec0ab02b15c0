"""The program that an agent starts in place of a carried MCP server: `keyholder.py FILE`.

FILE is a private `Server` in JSON, which is deleted when the agent ends. So the server's keys are in none of
the agent's arguments, variables or settings. It imports little, for a quick start.
"""

import json
import os
import sys
from typing import Any


def run(server: dict[str, Any]) -> None:
    """Become the stdio server."""
    os.chdir(server["folder"])
    if sys.platform == "win32":  # There, `exec` starts a new process and ends the one that the agent knows.
        import subprocess

        sys.exit(subprocess.call(server["argv"], env=server["env"]))
    os.execvpe(server["argv"][0], server["argv"], server["env"])


def main(path: str) -> None:
    with open(path, "rb") as file:
        server = json.load(file)
    try:
        if server["transport"] == "stdio":
            run(server)
        else:
            from changeover.agents.setup.http_relay import Relay

            Relay(server["url"], server["headers"]).serve(is_legacy=server["transport"] == "sse")
    except (OSError, ValueError) as error:
        # Agents log what a server prints, and the error's own text may quote the command or the address.
        sys.exit(f"The MCP server `{server['name']}` could not be started: {type(error).__name__}")


if __name__ == "__main__":
    main(sys.argv[1])
