"""A web site on loopback, which remembers each connection and request."""

import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes


class _Handler(BaseHTTPRequestHandler):
    def answer(self, body="", status=200, **headers):
        """A header's name has _ in place of -."""
        data = body if isinstance(body, bytes) else body.encode()
        self.send_response(status)
        for name, value in {"Content_Type": "text/html; charset=utf-8", "Content_Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(Request(self.command, self.path, dict(self.headers), body))
        page = self.server.pages.get(self.path.partition("?")[0])
        page(self) if callable(page) else self.answer(page or "Not found", 404 if page is None else 200)

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_GET

    def log_message(self, *_):
        pass


class WebSite(ThreadingHTTPServer):
    request_queue_size = 100

    def __init__(self, certificate=None):
        """`certificate` is a file with a key and its certificate, for https."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages = {}
        """By path: its HTML, or a function of the handler."""
        self.requests = []
        self.connections = 0
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def paths(self):
        return [request.path for request in self.requests if request.path != "/favicon.ico"]

    def verify_request(self, *_):
        self.connections += 1
        return True

    def handle_error(self, *_):
        """A browser hangs up as it pleases."""

    def close(self):
        self.shutdown()
        self.server_close()
