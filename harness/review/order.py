"""The order in which to read the queue: what takes the least to believe comes first."""

from collections.abc import Iterable

from harness.ledger.events import Change, Note, Report
from harness.ledger.proposals import AnyProposal

_KINDS = (Change, Report, Note)
_ONE_SCREEN = 50


def easiest_first(pending: Iterable[AnyProposal]) -> list[AnyProposal]:
    """Equals keep their order."""
    return sorted(pending, key=_effort)


def _effort(proposal: AnyProposal) -> tuple[int, ...]:
    content = proposal.content
    lines = content.added + content.removed
    is_sent_back, is_large, is_unproved = bool(proposal.request), lines > _ONE_SCREEN, not proposal.fixed_tests
    return is_sent_back, _KINDS.index(type(content)), is_large, is_unproved, bool(proposal.caveats), lines
