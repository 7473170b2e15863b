"""Pending changes that touch the same lines, so that accepting one supersedes the other."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from harness.formats.text import lossy, one_line, some
from harness.host import history
from harness.ledger.events import Change
from harness.ledger.proposal import Proposal, is_change
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.states import ProposalState
from harness.proposals import saved
from harness.review import hunks

Span = tuple[int, int]
"""Lines of a file, from the first up to the second. Where they are equal, the place between two lines."""

_MOST_SOUGHT = 10
"""For one change in one file. Where a great many collide, naming every pair would tell no more."""


class Overlap(NamedTuple):
    id: str
    """The other proposal."""
    files: Sequence[str]

    @property
    def warning(self) -> str:
        return f"touches the same lines of {one_line(some(self.files))}. Accept one, and the other will conflict there."


def among(ledger: Ledger, pending: Sequence[AnyProposal]) -> Mapping[str, list[Overlap]]:
    """By id."""
    changes = {one.id: one for one in pending if is_change(one)}
    by_file = defaultdict(list)
    for change in changes.values():
        for path in change.parts(ProposalState.PENDING):
            by_file[change.content.repo, change.content.base_branch, path].append(change)
    patches = cache(lambda its_id: saved.patches(ledger, changes[its_id]))
    spans = cache(lambda its_id, path: list(_spans(patches(its_id).get(path, b""))))

    def colliding(one: Proposal[Change], others: Sequence[Proposal[Change]], path: str) -> Iterator[str]:
        for other in others:
            if _collide(_as_numbered_in(ledger, other, one, path, spans(one.id, path)), spans(other.id, path)):
                yield other.id

    shared = defaultdict(list)
    for (_, _, path), sharers in by_file.items():
        for number, one in enumerate(sharers, 1):
            for other_id in islice(colliding(one, sharers[number:], path), _MOST_SOUGHT):
                shared[one.id, other_id].append(path)
                shared[other_id, one.id].append(path)
    found: dict[str, list[Overlap]] = {one.id: [] for one in pending}
    for (its_id, other_id), paths in shared.items():
        found[its_id].append(Overlap(other_id, paths))
    return found


def collide(ledger: Ledger, one: Proposal[Change], other: Proposal[Change], path: str) -> bool:
    """Return whether two changes, in any state, touch the same lines of a file."""
    ours, theirs = (list(_spans(saved.patches(ledger, change).get(path, b""))) for change in (one, other))
    return _collide(_as_numbered_in(ledger, other, one, path, ours), theirs)


def each_pair_once(found: Mapping[str, Sequence[Overlap]]) -> list[tuple[str, Overlap]]:
    return [(its_id, other) for its_id, others in found.items() for other in others if its_id < other.id]


def _spans(patch: bytes) -> Iterator[Span]:
    for file in hunks.parse(lossy(patch)):
        for block in (block for hunk in file.hunks for block in hunk if block.is_changed):
            yield block.old_start, block.old_start + len(block.old)


def _collide(ours: Sequence[Span], theirs: Sequence[Span]) -> bool:
    """As in git, changes that only touch collide too. With no lines to go by, as in a binary file, all do."""
    return not (ours and theirs) or any(a <= d and c <= b for a, b in ours for c, d in theirs)


def _as_numbered_in(
    ledger: Ledger, other: Proposal[Change], one: Proposal[Change], path: str, spans: Sequence[Span]
) -> Sequence[Span]:
    """The base may have changed the file between the two."""
    ours, theirs, content = one.files[path].before, other.files[path].before, one.content
    if ours == theirs:
        return spans
    if content.in_folder:  # Its history has no contents.
        shown = ((change, item) for change in (one, other) for item in change.items_with([path]) if item.input == path)
        texts = [saved.sides(ledger, change, item)[0] for change, item in shown]
    else:
        texts = (history.contents(Path(content.repo), [ours, theirs]) or []) if ours and theirs else []
    if len(texts) != 2:
        return []
    matcher = SequenceMatcher(None, *(text.split(b"\n") for text in texts))  # type: ignore[call-overload]
    opcodes = matcher.get_opcodes()

    def moved(line: int) -> int:
        _, start, _, new_start, new_end = next((code for code in opcodes if line <= code[2]), opcodes[-1])
        return int(min(new_start + line - start, new_end + 1))

    return [(moved(start), moved(start) + end - start) for start, end in spans]
