"""Markdown task lists."""

import re
from typing import NamedTuple

_OPEN_BOX = re.compile(r"\[[ \xa0]\]\s+(\S.*)", re.DOTALL)
_ANY_BOX = re.compile(r"\[.\]\s")


class Task(NamedTuple):
    title: str
    """The paragraph that follows the box."""
    text: str
    """That, and the notes that are indented under it, up to the next box."""


def open_tasks(text: str) -> list[Task]:
    """Return the tasks whose box is not ticked. A box in a code block or a comment is no task."""
    from markdown_it import MarkdownIt

    lines, tokens = text.split("\n"), MarkdownIt().disable("inline").parse(text)
    boxes = [
        (item.map, paragraph.map, inline.content)
        for item, paragraph, inline in zip(tokens, tokens[1:], tokens[2:], strict=False)
        if item.type == "list_item_open" and item.map and paragraph.map and _ANY_BOX.match(inline.content)
    ]
    next_starts = [span[0] for span, _, _ in boxes[1:]] + [len(lines)]
    tasks = []
    for (span, paragraph_span, content), next_start in zip(boxes, next_starts, strict=False):
        if box := _OPEN_BOX.match(content):
            notes = lines[paragraph_span[1] : min(span[1], next_start)]
            tasks.append(Task(" ".join(box[1].split()), "\n".join([box[1], *notes]).strip()))
    return tasks
