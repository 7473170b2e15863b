"""Carry out a call that its grant allows. Only `show` returns a word of a file's or a model's, and counts it."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from time import time

from msgspec import Struct
from msgspec.structs import asdict

from harness.declaration.config import Grant
from harness.declaration.lane import GatedLane
from harness.formats.duration import DAY
from harness.grants import messages
from harness.grants.messages import Failure, Item
from harness.host.state import new_id
from harness.ledger import asks, proposals, runs
from harness.ledger.events import ContentReturned, TaskAsked, TaskWithdrawn
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy import grants
from harness.policy.states import ProposalState
from harness.review import contents, status
from harness.review.opening import catch_up_with_git
from harness.run import control
from harness.workspace import Workspace

_ASKS_LISTED = 50
_NOT_FOUND = Failure("this grant knows of nothing with that id. `status` lists the ids.", is_usage=True)


class Desk(Struct, frozen=True, dict=True):
    """It serves one call."""

    workspace: Workspace
    ledger: Ledger
    grant: Grant

    async def handle(self, call: messages.Call) -> Struct:
        match call:
            case messages.Ask():
                return self._ask(call)
            case messages.Withdraw():
                return self._withdraw(call.id)
            case messages.Status():
                return await self._status()
            case messages.Show():
                return await self._show(call.id)
            case messages.Stop():
                stopped = await control.stop(self.ledger, call.lane, self.grant.name)
                return messages.Stopped([run.id for run in stopped])
        raise NotImplementedError(call)

    @property
    def _asks_left(self) -> int:
        return max(self.grant.budget.asks - asks.made_since(self.ledger, self.grant.name, time() - DAY), 0)

    @property
    def _bytes_left(self) -> int:
        return max(self.grant.budget.bytes - asks.bytes_returned_since(self.ledger, self.grant.name, time() - DAY), 0)

    def _ask(self, call: messages.Ask) -> Item | Failure:
        name, text = self.grant.name, self.workspace.vault().mask(call.text.strip())
        if call.id and (earlier := asks.find(self.ledger, call.id)):
            is_same = (earlier.task.origin, earlier.row.lane, earlier.task.text) == (name, call.lane, text)
            return self._of_ask(earlier) if is_same else Failure("that id is taken by another ask.", is_usage=True)
        if not text:
            return Failure("say what should be done.", is_usage=True)
        if not self._asks_left:
            return Failure(f'the grant "{name}" has used its {self.grant.budget.asks} asks of the last 24 hours.')
        lane = self.workspace.cleared(call.lane).lane
        # Where items share a proposal and a budget, a grant's could be neither told apart nor held to its own.
        if not (isinstance(lane, GatedLane) and lane.takes_requests) or lane.lands_together:
            return Failure(f"{lane.name} takes no requests.")
        its_repos = [str(path.resolve()) for path in lane.repos]
        repos = _meant_by(call.repo, its_repos) if call.repo else its_repos
        if len(repos) > 1 or (call.repo and not repos):
            return Failure(
                f"name one of its repos: {', '.join(contents.short_names(its_repos).values())}.", is_usage=True
            )
        limits, its_id = grants.narrowest(self.grant, lane, call.tokens, call.time), call.id or new_id("a")
        self.ledger.append(TaskAsked(text, repos[0] if repos else None, name, limits), its_id, lane.name)
        return Item(its_id, lane.name, name, "queued", runs.timestamp(time()))

    def _withdraw(self, its_id: str) -> Item | Failure:
        if not (ask := self._own_ask(its_id)):
            return _NOT_FOUND
        if not ask.is_withdrawn:
            self.ledger.append(TaskWithdrawn(self.grant.name), ask.id, ask.row.lane)
        return self._of_ask(ask._replace(is_withdrawn=True))

    async def _status(self) -> messages.Overview:
        await catch_up_with_git(self.workspace, self.ledger)
        grant, brief = self.grant, status.gather(self.workspace, self.ledger, time())
        own = [ask for lane in set(grant.lanes) for ask in asks.of_lane(self.ledger, lane) if self._is_own(ask)]
        return messages.Overview(
            grant=grant.name,
            may=sorted(grant.may),
            asks_left=self._asks_left,
            bytes_left=self._bytes_left,
            lanes=[
                messages.LaneState(lane.name, lane.last.state if lane.last else None, lane.next_run)
                for lane in brief.lanes
                if lane.name in grant.lanes
            ],
            asks=[self._of_ask(ask) for ask in sorted(own, key=lambda ask: ask.row.seq)[-_ASKS_LISTED:]],
            pending=[_of_proposal(proposal) for proposal in brief.pending if proposal.lane in grant.lanes],
        )

    async def _show(self, its_id: str) -> messages.Shown | Failure:
        await catch_up_with_git(self.workspace, self.ledger)
        if ask := self._own_ask(its_id):
            item, proposal = self._of_ask(ask), self._answer_to(ask)
        elif proposal := self._proposals.get(its_id):
            item = _of_proposal(proposal)
        else:
            return _NOT_FOUND
        if not self.grant.budget.bytes:
            return messages.Shown(**asdict(item))
        if proposal:
            read = await contents.alone(self.ledger, proposal)
            whole = _paragraphs([proposal.title, read.text or proposal.content.summary, read.diff])
        else:
            whole = ask.turns[-1].result.reason if ask and ask.turns else ""
        data = self.workspace.vault().mask(whole).encode(errors="replace")
        if returned := data[: self._bytes_left]:
            self.ledger.append(ContentReturned(self.grant.name, len(returned)), item.id, item.lane)
        return messages.Shown(**asdict(item), content=returned.decode(errors="ignore"), is_cut=returned != data)

    def _is_own(self, ask: asks.Ask) -> bool:
        return ask.task.origin == self.grant.name and ask.row.lane in self.grant.lanes

    def _own_ask(self, its_id: str) -> asks.Ask | None:
        ask = asks.find(self.ledger, its_id)
        return ask if ask and self._is_own(ask) else None

    @cached_property
    def _proposals(self) -> dict[str, AnyProposal]:
        """These are all of the grant's lanes, by id. Each lane's are oldest first."""
        return {one.id: one for lane in self.grant.lanes for one in proposals.landed(self.ledger, lane)}

    @cached_property
    def _latest_by_item(self) -> dict[tuple[str, str], AnyProposal]:
        return {(one.lane, item.id): one for one in self._proposals.values() for item in one.content.items}

    def _answer_to(self, ask: asks.Ask) -> AnyProposal | None:
        return self._latest_by_item.get((ask.row.lane, ask.id))

    def _of_ask(self, ask: asks.Ask) -> Item:
        proposal = self._answer_to(ask)
        at = runs.timestamp(ask.row.at)
        return Item(ask.id, ask.row.lane, ask.task.origin, _state(ask, proposal), at, proposal.id if proposal else None)


def _meant_by(name: str, repos: Sequence[str]) -> list[str]:
    """Another machine keeps a repo at another path, so its folder's name is enough."""
    return [name] if name in repos else [repo for repo in repos if Path(repo).name == Path(name).name]


def _state(ask: asks.Ask, proposal: AnyProposal | None) -> str:
    if proposal:
        fate = proposal.fate_of(next(item for item in proposal.content.items if item.id == ask.id))
        if fate.state is not ProposalState.SUPERSEDED:
            return fate.state
    if ask.is_withdrawn:
        return "withdrawn"
    if ask.is_spent:
        return "spent"
    return ask.turns[-1].result.status if ask.turns and not proposal else "queued"


def _of_proposal(proposal: AnyProposal) -> Item:
    at = runs.timestamp(proposal.landed_at)
    return Item(proposal.id, proposal.lane, proposal.content.origin, proposal.state, at, proposal.id)


def _paragraphs(texts: Sequence[str]) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, texts)))
