"""The order in which to read the queue: what takes the least to believe comes first."""

from collections.abc import Iterable

from harness.ledger.events import Change, Note, Report
from harness.ledger.proposals import AnyProposal

_KINDS = (Change, Report, Note)
_ONE_SCREEN = 50


def easiest_first(pending: Iterable[AnyProposal]) -> list[AnyProposal]:
    """Equals keep their order."""
    return sorted(pending, key=_effort)


def surprising_last(pending: Iterable[AnyProposal]) -> list[AnyProposal]:
    """Move down only the repairs that change more than their tests ask for."""
    return sorted(pending, key=_surprises)


def _surprises(proposal: AnyProposal) -> tuple[bool, bool]:
    compared = proposal.comparison
    return (compared.breaks, compared.is_surprising) if compared else (False, False)


def _effort(proposal: AnyProposal) -> tuple[int, ...]:
    content = proposal.content
    lines = content.added + content.removed
    is_sent_back, is_large, is_unproved = bool(proposal.request), lines > _ONE_SCREEN, not proposal.fixed_tests
    breaks, is_surprising = _surprises(proposal)
    doubts = breaks, is_large, is_unproved, bool(proposal.caveats), is_surprising
    return is_sent_back, _KINDS.index(type(content)), *doubts, lines
