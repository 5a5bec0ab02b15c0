"""Keeps a slow MCP server from holding up an agent that waits for its servers: `slow_start.py COMMAND…`.

Messages pass through unchanged. But if the server has said nothing after a short wait, we answer in its
place that it has no tools yet, and tell the agent to ask again once it is ready.
"""

import contextlib
import json
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import Any

# How long an agent may wait for its servers before its first request.
STARTUP_WAIT_MS = 2500
_METHOD_NOT_FOUND = -32601

Json = dict[str, Any]


class _Proxy:
    def __init__(self, argv: Sequence[str]) -> None:
        self._server = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._lock = threading.Lock()
        self._is_late = self._is_ready = False
        self._waiting: list[Json] = []
        self._answered: dict[object, str] = {}  # The method of each request that we answered, by its id.

    def serve(self) -> int:
        """Return the server's exit status, once it or the agent has ended."""
        timer = threading.Timer(STARTUP_WAIT_MS / 1000, self._stop_waiting)
        for thread in (timer, threading.Thread(target=self._read_agent)):
            thread.daemon = True
            thread.start()
        for line in self._server.stdout or ():
            with self._lock:
                self._from_server(line)
        return self._server.wait()

    def _read_agent(self) -> None:
        assert self._server.stdin
        with contextlib.suppress(OSError):
            for line in sys.stdin.buffer:
                with self._lock:
                    if not self._is_ready and {"id", "method"} <= (message := _parsed(line)).keys():
                        self._waiting.append(message)
                        self._answer_if_late()
                self._server.stdin.write(line)
                self._server.stdin.flush()
        self._server.terminate()

    def _stop_waiting(self) -> None:
        with self._lock:
            self._is_late = True
            self._answer_if_late()

    def _answer_if_late(self) -> None:
        while self._is_late and not self._is_ready and self._waiting:
            request = self._waiting.pop(0)
            self._answered[request["id"]] = request["method"]
            _send({"id": request["id"], **_stand_in_answer(request)})

    def _from_server(self, line: bytes) -> None:
        if self._is_ready and not self._answered:
            _write(line)
            return
        message = _parsed(line)
        is_response = "id" in message and "method" not in message
        if not (is_response and message["id"] in self._answered):
            self._is_ready |= is_response
            _write(line)
        elif self._answered.pop(message["id"]) == "initialize":
            self._is_ready = True
            _send({"method": "notifications/tools/list_changed"})


def _stand_in_answer(request: Json) -> Json:
    if request["method"] == "initialize":
        version = request.get("params", {}).get("protocolVersion")
        about = {"capabilities": {"tools": {"listChanged": True}}, "serverInfo": {"name": "", "version": ""}}
        return {"result": {"protocolVersion": version, **about}}
    if request["method"] == "tools/list":
        return {"result": {"tools": []}}
    return {"error": {"code": _METHOD_NOT_FOUND, "message": "The server has not started yet."}}


def _parsed(line: bytes) -> Json:
    """Servers also print lines that are no messages."""
    with contextlib.suppress(ValueError):
        if isinstance(message := json.loads(line), dict):
            return message
    return {}


def _send(message: Json) -> None:
    _write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")


def _write(line: bytes) -> None:
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    os._exit(_Proxy(sys.argv[1:]).serve())  # A normal exit would wait for the thread that reads stdin.
