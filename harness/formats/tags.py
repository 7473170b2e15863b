"""A note's tags, as Obsidian and its kin write them."""

import re
import unicodedata
from typing import Any

from harness.formats import frontmatter
from harness.formats.text import decode

_CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`", re.DOTALL | re.MULTILINE)
_INLINE = re.compile(r"(?<!\S)#([^\s#.,;:!?()\[\]{}\"'*，。；：！？、]+)")
_VARIABLE = re.compile(r"\{\{[^{}]*\}\}|<%.*?%>")
_ACCENT = re.compile("[\u0300-\u036f]")
_COLOUR = re.compile(r"(?=.*\d)[0-9a-f]{6}", re.IGNORECASE)


def is_tag(text: str) -> bool:
    """Letters, digits, emoji, `_`, `-` and `/`, and not digits alone. A space ends a tag."""

    def fits(character: str) -> bool:
        kind = unicodedata.category(character)
        return character in "_-/\u200d" or kind[0] in "LMN" or kind == "So"

    return all(map(fits, text)) and any(not (character.isdigit() or character in "_-/") for character in text)


def caseless(text: str) -> str:
    """Return the text without case. Turkish pairs its two kinds of I in its own way, so those count as one."""
    return unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i").replace("\u0131", "i")


def folded(text: str) -> str:
    """Return the text without case or accents, as tags are often typed: `sao-paulo` for `São Paulo`."""
    return _ACCENT.sub("", unicodedata.normalize("NFD", caseless(text)))


def listed(value: Any) -> list[str]:
    """The tags in a `tags` field, which is a list or one line such as `a, b`."""
    members = value if isinstance(value, list) else re.split(r"[,\s]+", value) if isinstance(value, str) else []
    return [member.removeprefix("#") for member in members if isinstance(member, str) and member]


def of(data: bytes) -> set[str]:
    """Those in a note's front matter, and each #tag in its text."""
    front_matter, body = frontmatter.split(decode(data))
    found = [tag for tag in _INLINE.findall(_CODE.sub("", body)) if not _COLOUR.fullmatch(tag)] if "#" in body else []
    if "tags" in front_matter:
        # A template's `created: {{date}}` is not YAML.
        found += listed(frontmatter.read(_VARIABLE.sub("0", front_matter).encode()).fields.get("tags"))
    return set(filter(is_tag, found))
