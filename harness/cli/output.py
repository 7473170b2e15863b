"""All that is printed comes through here, so that no text from a model or a file can act on the terminal."""

import json
import sys
from collections.abc import Iterable, Sequence

import click

from harness.formats.text import inert

Span = str | tuple[str, str | None]
"""Text, or text and its style: a colour, `bold` or `dim`."""

COLOURS = {
    **dict.fromkeys(("proposed", "succeeded", "accepted", "ok"), "green"),
    **dict.fromkeys(
        ("gate_failed", "failed", "refused", "timed_out", "interrupted", "unknown", "missed", "fault"), "red"
    ),
    **dict.fromkeys(("skipped", "stopped", "pending", "running", "waiting", "warning"), "yellow"),
}


def _text(span: Span) -> str:
    return inert(span if isinstance(span, str) else span[0])


def render(*spans: Span) -> str:
    def styled(span: Span) -> str:
        style = None if isinstance(span, str) else span[1]
        if style in ("bold", "dim"):
            return click.style(_text(span), bold=style == "bold" or None, dim=style == "dim" or None)
        return click.style(_text(span), fg=style) if style else _text(span)

    return "".join(map(styled, spans))


def coloured(word: str) -> Span:
    return word, COLOURS.get(word)


def say(*spans: Span) -> None:
    click.echo(render(*spans))


def warn(text: str) -> None:
    click.echo(inert(text), err=True)


def progress(text: str) -> None:
    if sys.stderr.isatty():
        click.echo(render(("  " + " ".join(text.split()), "dim")), err=True)


def emit(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


def table(rows: Iterable[Sequence[Span | list[Span]]], header: Sequence[str] = (), indent: str = "") -> None:
    """Aligned columns, one row a line, so that a row can be searched for and an id copied."""
    lines = [
        [render(*cell) if isinstance(cell, list) else render(cell).replace("\n", " ") for cell in row] for row in rows
    ]
    lines = [[render((title, "dim")) for title in header], *lines] if header else lines
    widths = [max(len(click.unstyle(cell)) for cell in column) + 2 for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (cell + " " * (width - len(click.unstyle(cell))) for cell, width in zip(line, widths, strict=True))
        click.echo(indent + "".join(padded).rstrip())
