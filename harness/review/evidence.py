"""An accepted change, told for whoever reads it next, as in a pull request."""

import re
from collections.abc import Iterator, Sequence

from harness.formats.text import inert, one_line
from harness.ledger.events import Change, Decision
from harness.ledger.proposal import Proposal

_MOST_LINES = 100
# A forge may copy the text into a commit, where no fence keeps "fixes #1" or "@team" from acting.
_REFERENCE = re.compile(r"([#@!]|GH-|:/)(?=[\w/])", re.IGNORECASE)
_WORD_JOINER = "\u2060"


def as_markdown(change: Proposal[Change], parts: Sequence[str], accept: Decision) -> str:
    content, items = change.content, change.items_with(parts)
    with_model = f" with the model `{one_line(content.model).replace('`', '')}`" if content.model else ""
    passed = (
        f"{gate}: {line}" if line else gate
        for gate, line in change.gate_evidence().items()
        if gate not in accept.overruled
    )
    sections = {
        "What it answers": [item.title for item in items if item.title],
        "What was to be shown": list(dict.fromkeys(str(item.goal) for item in items)),
        "Files": [file.path for file in accept.files],
        "Gates that passed": list(passed),
        "What they do not show": [caveat for caveats in change.caveats.values() for caveat in caveats],
        "Beyond the tests": [str(compared), *map(str, compared.examples)] if (compared := change.comparison) else [],
        "Gates that failed, and were overruled": accept.overruled,
        "Tests that now pass": [] if accept.overruled else [test for item in items for test in item.tests],
    }
    lines = [
        f"The lane `{change.lane}` made this{with_model}, and a person accepted it as {change.id} of run {change.run}."
    ]
    for heading, rows in sections.items():
        lines += ["", f"{heading}:", "", *_verbatim(rows)] if rows else []
    return "\n".join([*lines, ""])


def _verbatim(rows: Sequence[str]) -> Iterator[str]:
    """Indented, since no text can end such a block as it could a fence."""
    for row in rows[:_MOST_LINES]:
        yield "    " + _REFERENCE.sub(rf"\1{_WORD_JOINER}", inert(one_line(row, 1000)))
    if len(rows) > _MOST_LINES:
        yield f"    and {len(rows) - _MOST_LINES} more"
