"""The programs that stand between an agent and a carried MCP server."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import msgspec
import pytest

from changeover.agents.setup import keyholder, slow_start
from changeover.agents.setup.values import Server
from tests.support import mcp_server
from tests.support.mcp_server import KEY

pytestmark = pytest.mark.slow


@contextmanager
def client(tmp_path, server, *wrapper):
    """Yield a function that sends a request, or nothing, and returns the next message."""
    (tmp_path / "server.json").write_bytes(msgspec.json.encode(server))
    argv = [*wrapper, sys.executable, "-I", keyholder.__file__, tmp_path / "server.json"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(method=None):
            if method:
                request = {"id": method, "method": method, "params": {"protocolVersion": "2025-06-18"}}
                print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


@pytest.mark.parametrize(
    ("transport", "path", "headers"),
    [("http", f"/mcp?key={KEY}", {}), ("sse", "/sse", {"Authorization": KEY})],
)
def test_a_key_reaches_an_http_server(tmp_path, transport, path, headers):
    with (
        mcp_server.serve_http() as web,
        client(tmp_path, Server("web", transport, url=web + path, headers=headers)) as ask,
    ):
        ask("initialize")

        assert f"{transport} key matches: True" in str(ask("tools/call"))


def test_a_redirect_takes_no_key_to_another_server(tmp_path):
    with (
        mcp_server.serve_http() as web,
        client(tmp_path, Server("web", "http", url=f"{web}/elsewhere")) as ask,
    ):
        assert ask("initialize")["error"]["message"].endswith("HTTP 307")


def test_a_slow_server_has_no_tools_until_it_says_that_they_changed(tmp_path):
    argv = [sys.executable, mcp_server.__file__, str(slow_start.STARTUP_WAIT_MS / 1000 + 1.5)]
    server = Server("slow", "stdio", argv, dict(os.environ))
    with client(tmp_path, server, sys.executable, slow_start.__file__) as ask:
        assert ask("initialize")["result"]["capabilities"]["tools"]["listChanged"]
        assert ask("tools/list")["result"]["tools"] == []
        assert ask()["method"] == "notifications/tools/list_changed"
        assert ask("tools/call")["id"] == "tools/call"


def test_a_server_that_cannot_start_is_reported_without_its_command(tmp_path):
    (tmp_path / "server.json").write_bytes(msgspec.json.encode(Server("broken", "stdio", [f"missing-{KEY}"])))

    result = subprocess.run(
        [sys.executable, keyholder.__file__, tmp_path / "server.json"], capture_output=True, text=True
    )

    assert "`broken` could not be started" in result.stderr and KEY not in result.stderr
