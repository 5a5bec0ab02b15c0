"""HTTP on loopback for a scripted model."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socket import MSG_PEEK
from socketserver import ThreadingTCPServer
from ssl import SSLContext, SSLError, SSLSocket

from changeover.demo.exchange import Request, Response

_TLS_HANDSHAKE = b"\x16"


@contextmanager
def serve(respond: Callable[[Request], Response], tls: SSLContext | None = None) -> Iterator[str]:
    """Answer requests on a free loopback port, from a thread. Yields the base URL.

    With `tls` the server takes HTTPS, both directly and as a proxy that answers for every host itself.
    """
    with _Server(respond, tls) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


# Not HTTPServer, which looks up the host's name when it binds.
class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, respond: Callable[[Request], Response], tls: SSLContext | None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond, self.tls = respond, tls


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError, SSLError):  # The agent was stopped mid-request.
            is_plain = not isinstance(self.connection, SSLSocket)
            if self.server.tls and is_plain and self.connection.recv(1, MSG_PEEK) == _TLS_HANDSHAKE:
                with self.server.tls.wrap_socket(self.connection.dup(), server_side=True) as connection:
                    _Handler(connection, self.client_address, self.server)
            else:
                super().handle()

    def do_CONNECT(self) -> None:
        if self.server.tls is None:
            self.do_POST()
            return
        self.send_response(200)
        self.end_headers()
        self.handle()
        self.close_connection = True

    def do_POST(self) -> None:
        arrived_at = time.time()
        try:
            body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        except ValueError:
            self.send_error(400, "The body is not JSON")
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.respond(Request(self.path.partition("?")[0], headers, body, arrived_at))
        content = response.content.encode()
        self.send_response(response.status)
        self.send_header("content-type", response.content_type)
        self.send_header("content-length", str(len(content)))
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST  # noqa: N815

    def log_message(self, format: str, *args: object) -> None:
        """Keep stderr quiet."""
