"""What a server's parsers should have taken out of a reply, and sometimes leave in."""

import re
from collections.abc import Sequence
from itertools import pairwise

from harness.model.messages import ToolSpec

_OPEN, _CLOSE = "<think>", "</think>"
_QUOTED = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_CALL_MARKUP = re.compile(r"<tool_call>|</tool_call>|<function=|\[TOOL_CALLS\]|<\|python_tag\|>")
_WHOLE_CALL = re.compile(r"<tool_call>\s*[{<]|<function=\w+>\s*<")
_BARE_CALL = re.compile(r'\s*(```(json)?\s*)?\{\s*"name"\s*:\s*"[\w.:-]+"\s*,\s*"(arguments|parameters)"\s*:')
_NAME_KEYS = ("name", "tool", "tool_name", "function", "action")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "params", "input", "action_input")


def _placings(text: str) -> list[tuple[bool, bool]]:
    """For each closing tag, whether it starts its line and whether it ends it. A quotation keeps both."""
    pieces = text.split(_CLOSE)
    return [(before[-1:] in "\n", after[:1] in "\n") for before, after in pairwise(pieces)]


def split_thinking(content: str, shown: Sequence[str]) -> tuple[str, str]:
    """The reasoning and the answer. `shown` is what the model was given, which may quote the tags."""
    before, closed, after = content.partition(_CLOSE)
    placing = _placings(content)[:1]
    is_quoting = any(
        set(placing) & set(found := _placings(text)) and content.count(_CLOSE) <= len(found) for text in shown
    )
    if content.lstrip().startswith(_OPEN):
        if is_quoting and any(before.strip()[:40] in text for text in shown):
            return "", content
        return before.lstrip().removeprefix(_OPEN), after.lstrip("\n")
    # The chat template wrote the opening tag.
    is_inline = (before[-1:] + after[:1] in ("``", '""', "''")) or (
        before.endswith(" ") and after.startswith((" ", ".", ","))
    )
    is_json = content.lstrip().startswith('{"') and not after.startswith("\n")
    if not closed or is_quoting or is_inline or is_json or _OPEN in before:
        return "", content
    return before, after.lstrip("\n")


def holds_call(text: str, reasoning: str, tools: Sequence[ToolSpec]) -> bool:
    """Whether a reply with no tool calls has tried to make one. Its reasoning is free to draft a call in words."""
    named = (tool for tool in tools if tool.name in text)
    return _holds_markup(text) or _holds_markup(reasoning) or any(_spells_out_call(text, tool) for tool in named)


def _holds_markup(text: str) -> bool:
    return bool(_WHOLE_CALL.search(text) or _BARE_CALL.match(text) or _CALL_MARKUP.search(_QUOTED.sub("", text)))


def _spells_out_call(text: str, tool: ToolSpec) -> bool:
    """As JSON, or as a line of code. Only the tool's own name tells either from an answer that quotes data."""
    name = re.escape(tool.name)
    parameters = [re.escape(parameter) for parameter in tool.parameters.get("properties", ())]
    names_the_tool = re.search(_json_key(_NAME_KEYS) + rf"""["'](functions\.)?{name}["']""", text)
    if names_the_tool and re.search(_json_key([*_ARGUMENT_KEYS, *parameters]), text):
        return True
    if re.search(rf"\{{\s*{_json_key([name])}\{{\s*{_json_key(parameters)}", text):
        return True
    return bool(re.search(rf"^[\[`]?{name}\(\s*(\{{\s*\"|({'|'.join(parameters)})\s*=)", text, re.MULTILINE))


def _json_key(choices: Sequence[str]) -> str:
    return rf"""["']({"|".join(choices)})["']\s*:\s*"""
