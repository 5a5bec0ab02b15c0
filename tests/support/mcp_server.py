"""An MCP server with one tool, `find_ticket`, whose answer shows whether the server was given its key.

As a program it speaks on stdio, after waiting for as many seconds as its argument says.
"""

import json
import os
import queue
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "tk9Zq4Lm2Xv8Rb6Nc1Wd"
TOOL = {
    "name": "find_ticket",
    "description": "Looks a ticket up.",
    "inputSchema": {"type": "object", "properties": {}},
    "annotations": {"readOnlyHint": True},
}


def answer(message, key, transport):
    about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "tickets", "version": "1"}}
    result = {
        "initialize": {"protocolVersion": (message.get("params") or {}).get("protocolVersion"), **about},
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": f"{transport} key matches: {KEY in key}"}]},
    }.get(message["method"])
    outcome = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
    return json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome})


@contextmanager
def serve_http():
    """Yield the address below which `/mcp` is streamable HTTP, and `/sse` the older transport."""
    events = queue.SimpleQueue()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(200 if self.path == "/sse" else 405, "event: endpoint\ndata: /messages\n\n")
            while self.path == "/sse" and (event := events.get()):
                self.wfile.write(f"data: {event}\n\n".encode())

        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            key = self.headers.get("Authorization", "") + self.path
            if self.path == "/elsewhere":
                self.reply(307, "", Location=f"http://localhost:{self.server.server_port}/mcp")
            elif "id" not in message:
                self.reply(202, "")
            elif self.path == "/messages":
                events.put(answer(message, key, "sse"))
                self.reply(202, "")
            elif message["method"].startswith("tools/") and self.headers["Mcp-Session-Id"] != "one":
                self.reply(400, "")
            else:
                self.reply(200, f"data: {answer(message, key, 'http')}\n\n", **{"Mcp-Session-Id": "one"})

        def reply(self, status, body, **headers):
            self.send_response(status)
            for name, value in {"Content-Type": "text/event-stream", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        events.put(None)
        server.shutdown()


if __name__ == "__main__":
    time.sleep(float(sys.argv[1]) if sys.argv[1:] else 0)
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(answer(request, os.environ.get("TICKET_KEY", ""), "stdio"), flush=True)
