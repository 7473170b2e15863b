"""The harness's own sentences as HTML: a command is set as code, and a proposal's id is a link."""

import re

from flask import url_for
from markupsafe import Markup, escape

from harness.formats.text import inert

_COMMAND_OR_ID = re.compile(r"(`[^`\n]+`|(?<![\w/.-])p[0-9a-f]{7}(?![\w/-]|\.\w))")


def marked_up(message: str) -> Markup:
    pieces = _COMMAND_OR_ID.split(inert(message))
    return Markup().join(_element(piece) if place % 2 else escape(piece) for place, piece in enumerate(pieces))


def _element(piece: str) -> Markup:
    if piece.startswith("`"):
        return Markup("<code>{}</code>").format(piece.strip("`"))
    return Markup('<a href="{}"><code>{}</code></a>').format(url_for("proposal", prefix=piece), piece)
