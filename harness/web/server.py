"""Serve the page on loopback, with a token that lasts for one launch."""

import logging
import secrets
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

from flask import Flask, Response, abort, request
from werkzeug.serving import make_server

from harness.formats.duration import spell
from harness.formats.text import inert
from harness.web.pages import add_pages

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src data:; form-action 'self'; "
        "frame-ancestors 'none'; base-uri 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(root: Path, token: str) -> Flask:
    app = Flask(__name__)
    app.jinja_env.finalize = lambda value: inert(value) if type(value) is str else value
    app.jinja_env.filters["duration"] = spell
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True

    @app.url_defaults
    def add_token(_: str, values: dict[str, object]) -> None:
        """A cookie would be sent to every other port of this host, so the token travels in each address."""
        values["token"] = token

    @app.before_request
    def guard() -> None:
        port = request.environ["SERVER_PORT"]
        if request.headers.get("Host") not in (f"127.0.0.1:{port}", f"localhost:{port}"):
            abort(403, "This page answers only to its loopback address.")
        own = f"http://{request.host}"
        if request.headers.get("Origin", own if request.method in ("GET", "HEAD") else None) != own:
            abort(403, "This request came from another site.")
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            abort(403, "Use the address that `harness review --web` printed.")

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    add_pages(app, root)
    return app


def serve(root: Path, port: int, open_browser: bool, announce: Callable[[str], None]) -> None:
    token = secrets.token_urlsafe(24)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # Its request log would hold the token.
    server = make_server("127.0.0.1", port, create_app(root, token), threaded=True)
    announce(url := f"http://127.0.0.1:{server.port}/?token={token}")
    if open_browser:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    server.serve_forever()
