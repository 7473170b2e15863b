"""What the page has done, so that the next page can say so, and a second click does not do it again.

A refusal is kept until it has been shown, since the person may have left the page that would have shown it.
"""

from collections import OrderedDict

from flask import current_app
from msgspec import Struct

from harness.ledger import proposals
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.review import lookup

_KEPT = 200


class Receipt(Struct, frozen=True):
    proposal: str
    mark: str
    """The proposal's, just after. Once that has moved, the receipt is out of date."""
    text: str
    can_be_undone: bool
    next_page: str


class Refusal(Struct, frozen=True):
    mark: str
    action: str
    text: str


def _receipts() -> OrderedDict[str, Receipt]:
    receipts: OrderedDict[str, Receipt] = current_app.extensions.setdefault(__name__, OrderedDict())
    return receipts


def keep(key: str, receipt: Receipt) -> None:
    receipts = _receipts()
    receipts[key] = receipt
    if len(receipts) > _KEPT:
        receipts.popitem(last=False)


def find(key: str, proposal: AnyProposal) -> Receipt | None:
    receipt = _receipts().get(key)
    return receipt if receipt and (receipt.proposal, receipt.mark) == (proposal.id, lookup.mark(proposal)) else None


def _refusals() -> dict[str, Refusal]:
    refusals: dict[str, Refusal] = current_app.extensions.setdefault(f"{__name__}.refusals", {})
    return refusals


def keep_refusal(proposal: AnyProposal, action: str, text: str) -> None:
    _refusals()[proposal.id] = Refusal(lookup.mark(proposal), action, text)


def forget_refusal(proposal: AnyProposal) -> None:
    _refusals().pop(proposal.id, None)


def unseen_refusals(ledger: Ledger) -> dict[str, Refusal]:
    """Return them by proposal, but for those of a proposal that has moved on since."""
    kept = _refusals().copy().items()
    return {its_id: refusal for its_id, refusal in kept if refusal.mark == lookup.mark(proposals.get(ledger, its_id))}
