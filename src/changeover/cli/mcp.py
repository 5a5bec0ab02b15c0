"""`mcp`."""

from importlib.util import find_spec

from changeover.cli.command import command
from changeover.core.errors import UserError


@command(example="claude mcp add --scope user changeover -- changeover mcp")
def mcp() -> None:
    """Serve recall, note, status, handoff and switch to an agent, over MCP on stdin and stdout."""
    if find_spec("mcp") is None:
        raise UserError("The MCP server needs the `mcp` extra. Install `changeover[mcp]`.")
    from changeover.cli.mcp_server import serve

    serve()
