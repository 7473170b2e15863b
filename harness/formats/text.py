"""Text files as people save them, and text made safe to show."""

import codecs
import re
from collections.abc import Iterable

from harness.errors import Unreadable

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_NEWLINE = re.compile(r"\r\n|\r|\n")
# Terminal controls, the marks that reorder a line, and the halves of characters that could not be decoded.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def _mark(data: bytes) -> bytes:
    return next((mark for mark in _MARKS if data.startswith(mark)), b"")


def decode_exactly(data: bytes) -> str:
    """UTF-8, or UTF-16 with a byte-order mark. Line ends stay as they are."""
    mark = _mark(data)
    try:
        text = data[len(mark) :].decode(_MARKS.get(mark, "utf-8"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Unreadable("it is binary, or text that is not UTF-8. Save text as UTF-8.", line) from None
    if "\0" in text:
        raise Unreadable("it is binary, or UTF-16 with no byte-order mark. Save text as UTF-8.")
    return text


def decode(data: bytes) -> str:
    return unix_lines(decode_exactly(data))


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def newline_of(text: str) -> str:
    found = _NEWLINE.search(text)
    return found[0] if found else "\n"


def encode_exactly(text: str, like: bytes) -> bytes:
    mark = _mark(like)
    return mark + text.encode(_MARKS.get(mark, "utf-8"), "replace")


def encode(text: str, like: bytes) -> bytes:
    """Save `text` with the encoding and line ends of the file `like`."""
    return encode_exactly(unix_lines(text).replace("\n", newline_of(decode_exactly(like))), like)


def lossy(data: bytes) -> str:
    """Any bytes as text, for showing."""
    mark = _mark(data)
    return data[len(mark) :].decode(_MARKS.get(mark, "utf-8"), "replace")


def inert(text: str) -> str:
    """Spell out every character that a terminal would act on."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 200) -> str:
    line = inert(" ".join(text[: limit * 4].split()))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def clip(text: str, limit: int) -> str:
    """At most about `limit` bytes: both ends, and a note of what was cut."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return text
    half = max(limit // 2, 1)
    return join_ends(data[:half], len(data) - 2 * half, data[-half:]).decode(errors="ignore")


def join_ends(head: bytes, dropped: int, tail: bytes) -> bytes:
    return head + f"\n[... {dropped} bytes cut ...]\n".encode() + tail


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def some(names: Iterable[str], limit: int = 5) -> str:
    listed = list(names)
    rest = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word[:100].lower(), list(choices), n=1)
    return f' Did you mean "{close[0]}"?' if close else ""
