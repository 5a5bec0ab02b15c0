"""Loopback stand-ins for the three services, which refuse what each one's documentation forbids."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from changeover.config.edit import set_values
from changeover.project.workspace import Workspace

PATHS = {"/bot1:s3cret/sendMessage": "telegram", "/d/s3cret": "discord", "/s/s3cret": "slack"}


def utf16_units(text):
    return len(text.encode("utf-16-le")) // 2


def telegram(body, headers):
    length = utf16_units(body["text"])
    fits = all(entity["offset"] + entity["length"] <= length for entity in body.get("entities", []))
    return 200 if body["chat_id"] == "42" and 1 <= length <= 4096 and fits else 400


def discord(body, headers):
    if headers["User-Agent"].startswith("Python-urllib"):
        return 403
    return 204 if 1 <= utf16_units(body["content"]) <= 2000 else 400


def slack(body, headers):
    return 200 if 1 <= utf16_units(body["text"]) <= 4000 and not re.search("[<>]", body["text"]) else 400


RULES = {"telegram": telegram, "discord": discord, "slack": slack}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, name = self.server, PATHS[self.path]
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.calls.append(name)
        scripted = server.script[name].pop(0) if server.script[name] else None
        if scripted == "hang":
            server.released.wait()
        if scripted == "drop":
            return None
        if isinstance(scripted, int):
            return self.answer(scripted, {"Location": "/moved"}, {"description": self.path})
        if scripted == "limit":
            server.closed_until[name] = time.monotonic() + 2
        if time.monotonic() < server.closed_until.get(name, 0):
            return self.slow_down(name)
        status = (
            RULES[name](body, self.headers) if self.headers["Content-Type"] == "application/json" else 400
        )
        if status < 300:
            server.posted[name].append(body)
            server.closed_until[name] = time.monotonic() + 1
        return self.answer(status, {}, None if status == 204 else {"ok": status == 200})

    def do_GET(self):
        self.server.calls.append(self.path)
        self.answer(200, {}, {})

    def slow_down(self, name):
        headers = {"Retry-After": "2"} if name == "slack" else {}
        body = {"telegram": {"ok": False, "parameters": {"retry_after": 2}}, "discord": {"retry_after": 2.05}}
        self.answer(429, headers, body.get(name, "rate_limited"))

    def answer(self, status, headers, body):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if body is None else json.dumps(body).encode())

    def log_message(self, *_):
        pass


class Services(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls, self.closed_until, self.released = [], {}, threading.Event()
        self.posted = {name: [] for name in RULES}
        self.script = {name: [] for name in RULES}
        """What each service does first: a status, `limit`, `hang` or `drop`."""

    def workspace(self, *channel, **settings):
        notifications = {
            "channel": channel or list(RULES),
            "telegram": {"chat_id": 42, "bot_token": "1:s3cret", "api_url": self.url},
            "discord": {"webhook_url": f"{self.url}/d/s3cret"},
            "slack": {"webhook_url": f"{self.url}/s/s3cret"},
        }
        set_values({("notifications",): notifications | settings})
        return Workspace()


@pytest.fixture
def services(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Services() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()
