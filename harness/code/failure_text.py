"""Put failures into words for a request: in brief for a small window, and as they are for a large one.

Every cut is marked, since a model takes what it is shown for the whole.
"""

from collections.abc import Iterable, Sequence

from harness.code.cases import CUT
from harness.code.evidence import ShownFailure
from harness.formats.text import clip

_HELPERS = "The tests' own code:\n"


def in_brief(evidence: Sequence[ShownFailure], detail: int) -> str:
    """Tell of each failure, and then of the helpers that fit. A test that fails for several values is shown once."""
    by_test: dict[str, list[str]] = {}
    for one in evidence:
        test, place = start_of(one.test_lines, 600 * detail), ""
        if detail > 1 and 0 < len(one.test) <= 600 * detail:
            test, place = one.test, one.failed_at and f"It fails at: {start_of(one.failed_at, 100 * detail)}"
        complaint = [*one.complaint[: 4 * detail], *([CUT] if one.complaint[4 * detail :] else [])]
        values = start_of("\n".join(one.values), 400 * detail)
        outcome = _lines(
            place,
            start_of("\n".join(complaint), 300 * detail),
            values and f"When it failed:\n{values}",
            one.raised_at and f"The error comes from: {one.raised_at}",
        )
        by_test.setdefault(test, []).append(outcome)
    outcomes = {test: "\nIt fails again:\n".join(dict.fromkeys(its)) for test, its in by_test.items()}
    told = [_lines("A test fails:", test, outcome) for test, outcome in outcomes.items()]
    if helpers := within(dict.fromkeys(helper.brief for one in evidence for helper in one.helpers), 300 * detail**2):
        told.append(_HELPERS + "\n\n".join(helpers))
    return "\n\n".join(told)


def in_full(evidence: Sequence[ShownFailure], size: int) -> str:
    """Tell of as many failures as fit whole in about `size`. If not even one does, its longest texts are cut."""
    shown = list(evidence)
    while len(shown) > 1 and sum(map(len, _texts(shown))) > size:
        shown.pop()
    longest = _fair_share([len(text) for text in _texts(shown)], size)
    told, tests = [], set()
    for one in shown:
        test = one.test or one.test_lines
        if test and test in tests:
            heading, test = "A test above fails again", ""
        elif one.test and len(test) > longest:
            heading, test = "Only some lines are shown of this test, which fails", one.test_lines
        else:
            heading = "This test fails" if one.test or not test else "These lines of a test fail"
        tests.add(one.test or one.test_lines)
        values = _further_values(one)
        told.append(
            _lines(
                f"{heading}: {one.name}".rstrip(),
                _cut(test, longest),
                one.failed_at and f"It fails at: {start_of(one.failed_at, 200)}",
                one.output and f"Its output:\n{_cut(one.output, longest)}",
                values and f"When it failed:\n{_cut(values, longest)}",
            )
        )
    if helpers := dict.fromkeys(helper.whole for one in shown for helper in one.helpers):
        told.append(_HELPERS + "\n\n".join(_cut(code, longest) for code in helpers))
    return "\n\n".join(told)


def within(texts: Iterable[str], limit: int) -> list[str]:
    """Take each text in turn that there is still room for."""
    taken = []
    for text in texts:
        if len(text) <= limit:
            taken.append(text)
            limit -= len(text)
    return taken


def start_of(text: str, limit: int) -> str:
    """Cut the text to `limit`, at the end of a line if a whole one fits."""
    if len(text) <= limit:
        return text
    lines = text[:limit].rpartition("\n")[0].rstrip()
    return f"{lines}\n{CUT}" if lines else text[:limit] + CUT


def _texts(evidence: Sequence[ShownFailure]) -> list[str]:
    code = {text for one in evidence for text in (one.test or one.test_lines, *(its.whole for its in one.helpers))}
    return [*code, *(one.output for one in evidence), *map(_further_values, evidence)]


def _further_values(failure: ShownFailure) -> str:
    printed = set(failure.output.split("\n"))
    return "\n".join(value for value in failure.values if value not in printed)


def _fair_share(lengths: Sequence[int], size: int) -> int:
    """Return the length to which the longest texts must be cut, for all to fit in `size`."""
    for place, length in enumerate(sorted(lengths)):
        if length > (share := size // (len(lengths) - place)):
            return share
        size -= length
    return sum(lengths)


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else clip(text, limit)


def _lines(*texts: str) -> str:
    return "\n".join(filter(None, texts))
