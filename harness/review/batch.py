"""Accept several proposals. Changes to one base are judged together, and apart only if that fails."""

from collections.abc import Sequence
from itertools import takewhile

from msgspec.structs import replace

from harness.errors import HarnessError
from harness.gates.together import offer_in_halves
from harness.ledger import proposals
from harness.ledger.proposal import is_change
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.states import ProposalState
from harness.proposals.reconcile import bring_up_to_date
from harness.review.accept import Terms, accept, accept_changes, may_send
from harness.review.delivery import Delivery
from harness.workspace import Workspace


class Batch:
    def __init__(self, workspace: Workspace, ledger: Ledger, ids: Sequence[str], terms: Terms) -> None:
        self._workspace, self._ledger, self._terms = workspace, ledger, terms
        self._ids = list(dict.fromkeys(ids))
        self._outcomes: dict[str, str | HarnessError] = {}

    async def accept(self, proposal_id: str) -> str:
        """Accept the next proposal, unless it went with an earlier one, and return or raise what became of it."""
        if proposal_id not in self._outcomes:
            await offer_in_halves(self._next_group(), self._take)
        if isinstance(outcome := self._outcomes[proposal_id], HarnessError):
            raise outcome
        return outcome

    def _next_group(self) -> list[str]:
        """Return the next id, with those that can join it while the changes to its base keep their order."""
        first, *later = (proposals.get(self._ledger, one) for one in self._ids if one not in self._outcomes)
        on_its_base = (one for one in later if is_change(one) and _base_of(one) == _base_of(first))
        return [one.id for one in takewhile(self._can_join, (first, *on_its_base))] or [first.id]

    def _can_join(self, proposal: AnyProposal) -> bool:
        is_pending_change = is_change(proposal) and proposal.step is ProposalState.PENDING
        return is_pending_change and not may_send(self._workspace, self._ledger, proposal)

    async def _take(self, ids: Sequence[str]) -> bool:
        """Accept all of these or none, and return which. A group's error gives way to its halves' outcomes."""
        try:
            if len(ids) == 1:
                told = [await accept(self._workspace, self._ledger, ids[0], self._terms)]
            else:
                await bring_up_to_date(self._ledger)
                changes = [proposals.get_change(self._ledger, one) for one in ids]
                if not all(map(self._can_join, changes)):
                    return False
                # A gate is overruled only for the change that it fails.
                terms = replace(self._terms, anyway=False)
                told = await accept_changes(Delivery(self._workspace, self._ledger, {}), changes, terms)
        except HarnessError as error:
            self._outcomes |= dict.fromkeys(ids, error)
            return False
        self._outcomes |= zip(ids, told, strict=True)
        return True


def _base_of(proposal: AnyProposal) -> tuple[str | None, str]:
    return proposal.content.repo, proposal.content.base_branch
