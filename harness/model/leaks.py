"""What a server's parsers should have taken out of a reply, and sometimes leave in."""

import re
from collections.abc import Sequence

_OPEN, _CLOSE = "<think>", "</think>"
_QUOTED = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_CALL_MARKUP = re.compile(r"<tool_call>|</tool_call>|<function=|\[TOOL_CALLS\]|<\|python_tag\|>")
_WHOLE_CALL = re.compile(r"<tool_call>\s*[{<]|<function=\w+>\s*<")
_BARE_CALL = re.compile(r'\s*(```(json)?\s*)?\{\s*"name"\s*:\s*"[\w.:-]+"\s*,\s*"(arguments|parameters)"\s*:')


def split_thinking(content: str, shown: Sequence[str]) -> tuple[str, str]:
    """The reasoning and the answer. `shown` is what the model was given, which may quote the tags."""
    before, closed, after = content.partition(_CLOSE)
    is_quoting = bool(closed) and content.count(_CLOSE) <= max((text.count(_CLOSE) for text in shown), default=0)
    if content.lstrip().startswith(_OPEN):
        if is_quoting and any(before.strip()[:40] in text for text in shown):
            return "", content
        return before.lstrip().removeprefix(_OPEN), after.lstrip("\n")
    # The chat template wrote the opening tag.
    is_inline = before.endswith(("`", '"', "'")) or (before.endswith(" ") and after.startswith((" ", ".", ",")))
    is_json = content.lstrip().startswith('{"') and not after.startswith("\n")
    if not closed or is_quoting or is_inline or is_json or _OPEN in before:
        return "", content
    return before, after.lstrip("\n")


def holds_call(text: str) -> bool:
    return bool(_WHOLE_CALL.search(text) or _BARE_CALL.match(text) or _CALL_MARKUP.search(_QUOTED.sub("", text)))
