"""A transform's formats, one a file: what to ask the model, and what to write from its reply."""

from importlib import import_module

from harness.formats.schema import Schema
from harness.run.drafts.base import Draft, Source


def start(format_name: str, source: Source, schema: Schema | None) -> Draft:
    """Raises `Unreadable` for an input that the format cannot take."""
    kind: type[Draft] = import_module(f"{__name__}.{format_name}_format").FORMAT
    return kind(source, schema or {})
