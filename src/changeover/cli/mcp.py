"""`mcp`."""

from importlib.util import find_spec

import click

from changeover.core.errors import UserError


@click.command(epilog="Example: claude mcp add --scope user changeover -- changeover mcp")
def mcp() -> None:
    """Serve recall, note, status, handoff and switch to an agent, over MCP on stdin and stdout."""
    if find_spec("mcp") is None:
        raise UserError("The MCP server needs the `mcp` extra. Install `changeover[mcp]`.")
    from changeover.cli.mcp_server import serve

    serve()
