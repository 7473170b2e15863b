"""What an accept sends: the effects that waited for it, and the lane's `on_accept`.

The accept is recorded first, with what it has to send. So whatever cuts the sending short, the ledger says what is
still owed, and the next `accept` sends only that.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from harness.errors import HarnessError
from harness.formats.text import count, lossy, one_line
from harness.ledger import effects
from harness.ledger.effects import EffectAttempt, Owed
from harness.ledger.events import ON_ACCEPT, Note
from harness.ledger.journal import Journal
from harness.ledger.proposal import is_change
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.digest import digest
from harness.policy.permission import Act, Permit
from harness.policy.states import EffectState, ProposalState
from harness.proposals import branch, reports, saved
from harness.review import evidence, sendings
from harness.run import approval, effect
from harness.workspace import Workspace


class NothingSent(HarnessError):
    """The effect certainly did not happen."""


def held_items(proposal: AnyProposal) -> list[str]:
    return [item.id for item in proposal.revisions[0].content.items if item.is_held]


def acts_of(workspace: Workspace, proposal: AnyProposal) -> list[Act]:
    """What accepting it takes a permit for. A lane that cannot be read is taken at the words in its file."""
    if isinstance(proposal.content, Note) or proposal.lane not in workspace.lane_files:
        return []
    lane = workspace.lane_document(workspace.lane_files[proposal.lane][0])
    delivers = "on_accept" in lossy(lane.saved.data) if lane.fault else "on_accept" in lane.entries
    return [Act.RUN] * bool(held_items(proposal)) + [Act.DELIVER] * delivers


def is_pushed(workspace: Workspace, proposal: AnyProposal) -> bool:
    """Return whether accept pushes it: to a remote's branch that a glob matched, unless `on_accept` delivers it."""
    content = proposal.content
    is_for_a_remote = is_change(proposal) and content.base_is_remote and content.base_is_matched
    return is_for_a_remote and Act.DELIVER not in acts_of(workspace, proposal)


class Delivery(Struct, frozen=True):
    """Sends for one lane, for which the caller holds `sending_for`."""

    workspace: Workspace
    ledger: Ledger
    permits: Mapping[Act, Permit]

    @classmethod
    def permitted(cls, workspace: Workspace, ledger: Ledger, proposal: AnyProposal) -> "Delivery":
        """All that can refuse does so here, before anything is decided."""
        acts = acts_of(workspace, proposal)
        permits = {act: approval.permit(workspace, ledger, workspace.lane(proposal.lane), act) for act in acts}
        for permit in permits.values():
            effect.require_none_unknown(ledger, proposal.lane)
            for secret in permit.effect.secrets.values() if permit.effect else ():
                workspace.vault().reveal(secret)
        return cls(workspace, ledger, {act: permit for act, permit in permits.items() if permit.effect})

    def sends(self, proposal: AnyProposal, parts: Sequence[str]) -> list[str]:
        """What an accept of these parts has to send. No payload of an effect goes out twice."""
        if self.permits and not saved.has_evidence(self.ledger, proposal):
            raise HarnessError(f"the saved copy of {proposal.id} is gone, so there is nothing to send.")
        due: dict[str, str] = {}
        if Act.RUN in self.permits:
            held, sent = held_items(proposal), effects.standing_payloads(self.ledger, proposal.lane)
            for item in proposal.items_with(parts):
                if item.id in held and (payload := digest(saved.sides(self.ledger, proposal, item)[1])) not in sent:
                    due.setdefault(payload, item.id)
        return [*due.values(), *[ON_ACCEPT] * (Act.DELIVER in self.permits)]

    async def deliver(self, proposal: AnyProposal) -> str:
        """Send all that is owed. Returns what to tell the person."""
        journal, sent = Journal(self.ledger, proposal.run, proposal.lane), []
        journal.vault = self.workspace.vault()
        async with self.ledger.state.scratch() as folder:
            for owed in effects.owed(self.ledger, proposal):
                sent.append(attempt := await self._send(proposal, owed, journal, folder))
                sender, reason = "form" if attempt.plan.form else "command", attempt.reason.rstrip(".")
                if attempt.state is EffectState.UNKNOWN:
                    advice = effect.how_to_settle(attempt)
                    raise HarnessError(f"what it sends is unknown: the {sender} {reason}. {advice}")
                if attempt.state is EffectState.FAILED:
                    raise NothingSent(f"the {sender} sent nothing: it {reason}.")
        if len(sent) != 1:
            return f"{count(len(sent), 'effect')} sent" if sent else ""
        receipt = sendings.receipt(self.ledger, sent[0])
        return f"sent, with the receipt {one_line(receipt)}" if receipt else "sent"

    async def _send(self, proposal: AnyProposal, owed: Owed, journal: Journal, folder: Path) -> EffectAttempt:
        act = Act.DELIVER if owed.item == ON_ACCEPT else Act.RUN
        if act not in self.permits:
            raise NothingSent(f"the lane {proposal.lane} no longer has the command that would send it.")
        about = effect.About(proposal.content.repo, owed.item, proposal=proposal.id, accept=owed.accept)
        if act is Act.RUN:
            [item] = (item for item in proposal.content.items if item.id == owed.item)
            payload, about = saved.sides(self.ledger, proposal, item)[1], about._replace(version=item.version)
            # The gates may have run for minutes since the approval was last looked at.
            permit = approval.permit(self.workspace, self.ledger, self.permits[act].cleared.source, act)
            return await effect.send(permit, journal, folder, payload, about)
        if (declared := self.permits[act].effect) and declared.form:
            # The output itself, as it was shown. Several outputs are no submission, and are refused as that.
            drafts = b"".join(saved.sides(self.ledger, proposal, item)[1] for item in proposal.content.items)
            sent = effects.standing(effects.of_run(self.ledger, proposal.run))
            if any(one.plan.payload == digest(drafts) and not one.plan.proposal for one in sent):
                raise NothingSent("its run has sent this form already, when the lane had it under effect.")
            return await effect.send(self.permits[act], journal, folder, drafts, about)
        parts = [
            part
            for part, fate in proposal.fates.items()
            if (fate.seq, fate.state) == (owed.accept, ProposalState.ACCEPTED)
        ]
        variables = {"HARNESS_PROPOSAL": proposal.id}
        if is_change(proposal):
            await saved.restore(self.ledger, proposal, await saved.repo_of(self.ledger, proposal))
            text = evidence.as_markdown(proposal, parts, owed.decision)
            variables |= {
                "HARNESS_REPO": proposal.content.repo,
                "HARNESS_COMMIT": str(owed.decision.after),
                "HARNESS_BASE": proposal.content.base_branch,
                "HARNESS_BRANCH": proposal.content.branch,
                "HARNESS_TITLE": owed.decision.subject or branch.subject_for(proposal.lane, parts),
            }
        else:
            text = reports.text_of(self.ledger, proposal, parts)
        payload = journal.vault.masked(text.encode(errors="replace"))
        return await effect.send(self.permits[act], journal, folder, payload, about._replace(variables=variables))
