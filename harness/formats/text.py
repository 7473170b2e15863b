"""Text files as people save them, and text made safe to show."""

import re
from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches

import webencodings  # type: ignore[import-untyped]

from harness.errors import Unreadable

# CR CR LF is what a Windows program makes of CR LF when it writes it in text mode.
_NEWLINE = re.compile(r"\r\r\n|\r\n|\r|\n")
_LINE = re.compile(rf"[^\r\n]*(?:{_NEWLINE.pattern})|[^\r\n]+")
# Terminal controls, the marks that reorder a line, and the halves of characters that could not be decoded.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def decode_exactly(data: bytes, encoding: str = "utf-8") -> str:
    """Return the text of a file, with its line ends as they are. A byte-order mark overrules `encoding`."""
    try:
        text: str = webencodings.decode(data, encoding, "strict")[0]
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Unreadable("it is binary, or text that is not UTF-8. Save text as UTF-8.", line) from None
    if "\0" in text:
        raise Unreadable("it is binary, or UTF-16 with no byte-order mark. Save text as UTF-8.")
    return text


def decode(data: bytes) -> str:
    return unix_lines(decode_exactly(data))


def lossy(data: bytes) -> str:
    """Decode any bytes, for showing."""
    text: str = webencodings.decode(data, "utf-8")[0]
    return text


def encode_exactly(text: str, like: bytes) -> bytes:
    """Save `text` with the encoding and byte-order mark of the file `like`."""
    codec = webencodings.decode(like[:3], "utf-8")[1].codec_info.name
    mark = "\ufeff".encode(codec)
    return (mark if like.startswith(mark) else b"") + text.encode(codec, "replace")


def encode(text: str, like: bytes) -> bytes:
    """Save `text` with the encoding and line ends of the file `like`."""
    return encode_exactly(unix_lines(text).replace("\n", newline_of(decode_exactly(like))), like)


def is_encoding(label: str) -> bool:
    found = webencodings.lookup(label)
    return found is not None and found.name != "replacement"


def as_utf8(data: bytes, encoding: str | None) -> bytes:
    """Convert an input to what `decode` takes. `encoding` applies only to a file that is not Unicode."""
    with suppress(Unreadable):
        decode_exactly(data)
        return data
    try:
        return decode_exactly(data, encoding or "utf-8").encode()
    except Unreadable as error:
        if encoding:
            message = f"it is binary, or text that is neither UTF-8 nor the lane's encoding, {encoding}."
        else:
            message = (
                "it is binary, or not UTF-8. For older text, set the lane's encoding, as in encoding: windows-1252."
            )
        raise Unreadable(message, error.line) from None


def as_saved(data: bytes, like: bytes, encoding: str | None) -> bytes:
    """Undo `as_utf8` for `data`, which replaces the file `like`."""
    if encoding is None or as_utf8(like, encoding) is like:
        return data
    try:
        saved: bytes = webencodings.encode(decode_exactly(data), encoding)
    except UnicodeEncodeError as error:
        raise Unreadable(f'the file is in {encoding}, which has no "{error.object[error.start]}".') from None
    return saved


def unix_lines(text: str) -> str:
    return _NEWLINE.sub("\n", text) if "\r" in text else text


def lines_of(text: str) -> list[str]:
    """Return each line with its own end. Unlike `str.splitlines`, a form feed or U+2028 ends nothing."""
    return _LINE.findall(text)


def newline_of(text: str) -> str:
    found = _NEWLINE.search(text)
    return found[0] if found else "\n"


def inert(text: str) -> str:
    """Spell out every character that a terminal would act on."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 200) -> str:
    line = inert(" ".join(text[: limit * 4].split()))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def clip(text: str, limit: int) -> str:
    """Cut the text to about `limit` bytes. Both ends are kept, with a note of what was cut."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return text
    half = max(limit // 2, 1)
    return join_ends(data[:half], len(data) - 2 * half, data[-half:]).decode(errors="ignore")


def join_ends(head: bytes, dropped: int, tail: bytes) -> bytes:
    return head + f"\n[... {dropped} bytes cut ...]\n".encode() + tail


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 'es' if noun.endswith('ch') else 's'}"


def some(names: Iterable[str], limit: int = 5) -> str:
    listed = list(names)
    rest = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    close = get_close_matches(word[:100].lower(), list(choices), n=1)
    return f' Did you mean "{close[0]}"?' if close else ""
