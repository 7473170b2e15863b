"""A filled-in form, as the JSON that is gated, shown and sent."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from harness.errors import Unreadable
from harness.formats.schema import parse_json
from harness.formats.text import decode_exactly

Value = str | list[str] | None
"""A text, a choice, any number of choices, or no choice."""


class FilledField(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    label: str
    value: Value
    means: list[str] = []
    """The page's own words for each choice."""

    @property
    def text(self) -> str:
        values = [self.value] if isinstance(self.value, str) else self.value
        if not values:
            return "(none chosen, so it is not sent)"
        # After an edit the two may not pair up, and every value must still show.
        meanings = self.means if len(self.means) == len(values) else values
        pairs = zip(values, meanings, strict=True)
        return "\n".join(value if means in ("", value) else f"{value} ({means})" for value, means in pairs)


class FilledForm(Struct, frozen=True, forbid_unknown_fields=True):
    page: str
    action: str
    """It is posted to this address."""
    button: str
    fields: dict[str, FilledField]
    fixed: dict[str, list[str]]
    """The values that the page itself gives."""
    renewed: list[str]
    """The hidden fields that hold a token for one visit. Each is sent as the page gives it at the time."""

    def as_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"

    def in_brief(self) -> str:
        return "; ".join(f"{name}: {field.text}" for name, field in self.fields.items() if field.value)

    def rows(self) -> Iterator[tuple[str, str]]:
        """Yield all that it holds, with a heading for each thing."""
        yield "Posted to", self.action
        yield "From the page", self.page
        if self.button:
            yield "By the button", self.button
        for name, field in self.fields.items():
            yield f"Field [{name}] {field.label}".rstrip(), field.text
        yield from ((f"Set by the page [{name}]", "\n".join(values)) for name, values in self.fixed.items())
        yield from ((f"Token [{name}]", "(as the page gives it when this is sent)") for name in self.renewed)


def read(data: bytes) -> FilledForm:
    try:
        return msgspec.convert(parse_json(decode_exactly(data)), FilledForm)
    except msgspec.ValidationError as error:
        raise Unreadable(f"{error}.") from None


def in_output(data: bytes) -> FilledForm | None:
    """Return the submission that a report's output is, if it is one."""
    try:
        return read(data)
    except Unreadable:
        return None
