"""Serve the page on loopback, with a token that lasts for one launch."""

import asyncio
import logging
import secrets
import threading
import webbrowser
from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, request
from flask.typing import ResponseReturnValue
from werkzeug.serving import make_server

from harness.errors import HarnessError
from harness.formats.duration import spell
from harness.formats.text import count, inert, one_line, some
from harness.policy import origin
from harness.review import lookup
from harness.review.contents import short_names
from harness.review.opening import catch_up_with_git
from harness.run.recovery import open_ledger
from harness.web import actions, messages, offers, pages
from harness.workspace import Workspace

View = Callable[..., Awaitable[ResponseReturnValue]]
_LARGEST_EDIT = 50_000_000
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src data:; form-action 'self'; "
        "connect-src 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(root: Path, token: str) -> Flask:
    app = Flask(__name__)
    app.config["MAX_FORM_MEMORY_SIZE"] = _LARGEST_EDIT
    _set_up_templates(app)
    _add_addresses(app, root)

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
            abort(403, "Nothing was done. If the server was restarted, use the new address that it printed.")

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    return app


def _set_up_templates(app: Flask) -> None:
    templates = app.jinja_env
    templates.finalize = lambda value: inert(value) if type(value) is str else value
    templates.trim_blocks = templates.lstrip_blocks = True
    templates.filters |= {"duration": spell, "counted": count, "some": some, "one_line": one_line}
    templates.filters["message"] = messages.marked_up
    templates.filters["when"] = lambda moment: f"{datetime.fromtimestamp(moment):%a %d %b %H:%M}"
    templates.globals.update(
        mark_of=lookup.mark,
        short_names=short_names,
        reasons=pages.reasons,
        promise_of=offers.promise,
        origin=origin,
        nonce=secrets.token_hex,
    )


def _add_addresses(app: Flask, root: Path) -> None:
    def opened(view: View, reconciled: bool = True) -> Callable[..., ResponseReturnValue]:
        async def with_ledger(**arguments: Any) -> ResponseReturnValue:
            workspace = Workspace(root)
            async with open_ledger(workspace.state) as ledger:
                if reconciled:
                    await catch_up_with_git(workspace, ledger)
                return await view(workspace, ledger, **arguments)

        return wraps(view)(lambda **arguments: asyncio.run(with_ledger(**arguments)))

    app.get("/")(opened(pages.queue))
    app.get("/history")(opened(pages.history))
    app.get("/proposals/<prefix>")(opened(pages.proposal))
    app.get("/proposals/<prefix>/part")(opened(pages.part, reconciled=False))
    app.get("/proposals/<prefix>/edit")(opened(pages.editor))
    app.get("/runs/<prefix>")(opened(pages.run))
    app.post(f"/proposals/<prefix>/<any({', '.join(actions.ACTIONS)}):action>")(opened(actions.decide))
    app.post("/proposals/<prefix>/draft")(opened(actions.keep_draft, reconciled=False))
    app.post("/proposals/<prefix>/shown")(opened(actions.refusal_was_shown, reconciled=False))
    app.post("/proposals/<prefix>/discard")(opened(actions.discard_edit, reconciled=False))
    app.get("/alive", endpoint="alive")(lambda: ("", 204))
    app.register_error_handler(HarnessError, pages.failure)


def serve(root: Path, port: int, open_browser: bool, announce: Callable[[str], None]) -> None:
    token = secrets.token_urlsafe(24)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # Its request log would hold the token.
    server = make_server("127.0.0.1", port, create_app(root, token), threaded=True)
    announce(url := f"http://127.0.0.1:{server.port}/?token={token}")
    if open_browser:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    server.serve_forever()
