"""YAML front matter. A YAML writer would drop comments and requote values, so lines are spliced in."""

import json
import re
from collections.abc import Mapping
from typing import Any

import yaml

from harness.formats import strict_yaml
from harness.formats.text import unix_lines

# Lines as YAML counts them.
_LINE = re.compile("[^\r\n\x85\u2028\u2029]*(?:\r\r\n|\r\n|.|$)", re.DOTALL)
_COMMENT = re.compile(r"(?:^|[ \t])[ \t]*#[^\r\n]*")
_BARE_KEY = re.compile(r"[^:]+:([ \t]+#[^\r\n]*)?\s*")
_ITEM_INDENT = re.compile(r" *(?=-)")
_PLAIN = re.compile(r"[^\W\d_][\w /.'()-]*")


def parse(block: str) -> Any:
    return strict_yaml.parse(block).value


def fill(block: str, values: Mapping[str, Any], newline: str) -> str:
    lines = _LINE.findall(block)
    spans = strict_yaml.parse(unix_lines(block)).spans
    first_entry = lines[min(spans.values())[0] - 1] if spans else ""
    indent = first_entry[: len(first_entry) - len(first_entry.lstrip(" "))]
    for key, value in values.items():
        first, last = spans.get(key, (len(lines), len(lines)))
        old = lines[first - 1 : last] if key in spans else []
        entry = "".join(indent + line + newline for line in _entry(key, value, old, len(indent)))
        if old:
            lines[first - 1 : last] = [entry] + [""] * (last - first)
        else:
            lines.append(entry)
    return "".join(lines)


def _entry(key: str, value: Any, old: list[str], indent: int) -> list[str]:
    """The lines that replace `old`, with its comments and its style of list."""
    head, *rest = [found[0] if (found := _COMMENT.search(line)) else "" for line in old or [""]]
    comments = [comment.strip() for comment in rest if comment]
    if not (old and value and isinstance(value, list) and _BARE_KEY.fullmatch(old[0])):
        return [f"{render(key)}: {render(value)}{head}", *comments]
    step = found[0][indent:] if (found := _ITEM_INDENT.match(old[-1])) else "  "
    return [f"{render(key)}:{head}", *comments, *(f"{step}- {render(member)}" for member in value)]


def render(value: Any) -> str:
    """One line that YAML 1.1 and 1.2 readers both take as `value`."""
    if isinstance(value, list):
        return "[" + ", ".join(map(render, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{render(key)}: {render(inner)}" for key, inner in value.items()) + "}"
    if not isinstance(value, str):
        return json.dumps(value)
    if _PLAIN.fullmatch(value) and yaml.safe_load(value) == value:
        return value
    if value.replace("\u200d", "").isprintable():  # PyYAML would write an emoji as an escape.
        return json.dumps(value, ensure_ascii=False)
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=2**30).rstrip("\n")
