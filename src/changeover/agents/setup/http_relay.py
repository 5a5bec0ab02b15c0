"""Passes MCP messages between an agent's stdio and an HTTP server whose address or headers hold a key."""

import contextlib
import json
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urljoin, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

_INTERNAL_ERROR = -32603
_FAILURES = (OSError, HTTPException, ValueError)


class _SameOriginRedirects(HTTPRedirectHandler):
    """Repeats a request at its new address, as for a missing `/`, but takes the keys to no other server."""

    def redirect_request(self, req: Request, *details: Any, **_: Any) -> Request | None:
        url = details[-1]
        return Request(url, req.data, req.headers) if _same_origin(url, req.full_url) else None


class Relay:
    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._url = url
        self._headers = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "User-Agent": "changeover",
            **headers,
        }
        self._open = build_opener(_SameOriginRedirects).open
        self._printing = threading.Lock()

    def serve(self, *, is_legacy: bool) -> None:
        """Relay until the agent closes our stdin. `is_legacy` is the older transport, known as SSE."""
        if is_legacy:
            self._open_event_stream()
        for line in filter(bytes.strip, sys.stdin.buffer):
            message = json.loads(line)
            if "id" in message:  # A slow tool must not hold up other calls, nor its own cancellation.
                threading.Thread(target=self._post, args=(message,), daemon=True).start()
            else:
                self._post(message)

    def _open_event_stream(self) -> None:
        """The stream's first event names the address to post to, and all answers come as later events."""
        events = _events(self._open(Request(self._url, headers=self._headers)))
        address = urljoin(self._url, next(events, b"").decode().strip())
        if not _same_origin(address, self._url):
            raise ValueError("The server names another server's address.")
        self._url = address

        def listen() -> None:
            with contextlib.suppress(*_FAILURES):
                self._pass_on(events)

        threading.Thread(target=listen, daemon=True).start()

    def _post(self, message: dict[str, Any]) -> None:
        try:
            with self._open(Request(self._url, json.dumps(message).encode(), self._headers)) as response:
                if session := response.headers["Mcp-Session-Id"]:
                    self._headers = self._headers | {"Mcp-Session-Id": session}
                if response.headers.get_content_type() == "text/event-stream":
                    self._pass_on(_events(response))
                elif response.status != 202:
                    self._pass_on([response.read()])
        except _FAILURES as error:
            if "id" in message and "method" in message:
                # The error's own text may quote the address.
                cause = f"HTTP {error.code}" if isinstance(error, HTTPError) else type(error).__name__
                failure = {"code": _INTERNAL_ERROR, "message": f"The request to the server failed: {cause}"}
                self._print({"jsonrpc": "2.0", "id": message["id"], "error": failure})

    def _pass_on(self, bodies: Iterable[bytes]) -> None:
        for message in map(json.loads, filter(bytes.strip, bodies)):
            if version := (message.get("result") or {}).get("protocolVersion"):
                self._headers = self._headers | {"MCP-Protocol-Version": version}
            self._print(message)

    def _print(self, message: object) -> None:
        with self._printing:
            print(json.dumps(message), flush=True)


def _events(lines: Iterable[bytes]) -> Iterator[bytes]:
    """The data of each server-sent event."""
    data: list[bytes] = []
    for line in lines:
        if line.startswith(b"data:"):
            data.append(line.removeprefix(b"data:"))
        elif data and not line.strip():
            yield b"".join(data)
            data = []


def _same_origin(one: str, other: str) -> bool:
    return urlsplit(one)[:2] == urlsplit(other)[:2]
