"""What becomes of the work that the judge passed: an effect, a branch or a report."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from time import time

from msgspec import structs
from msgspec.structs import replace

from harness.declaration.lane import Effect, Scope
from harness.errors import Loss, Outcome, OutOfBudget
from harness.formats.text import count
from harness.gates.candidate import Work
from harness.gates.together import Together
from harness.gates.verdict import Passed, TurnedDown
from harness.ledger.proposals import AnyProposal
from harness.policy.digest import digest
from harness.policy.items import WorkItem
from harness.policy.states import ProposalState
from harness.proposals import land
from harness.run.context import Ending, RunContext
from harness.run.loop import Done, Task, TryResult
from harness.run.sending import Sender
from harness.work import possible_bugs
from harness.work.checkpoints import Checkpoints, Resumed
from harness.work.models import Author
from harness.work.possible_bugs import PossibleBug
from harness.work.site import Site
from harness.work.workers.protocol import Unchanged

_LEAST_GRACE = 10
_MOST_OF_A_NIGHT = 0.25
"""No more than this share is kept back on a guess at how long it will take to judge the items together."""
_MARGIN = 1.25


class Lander:
    """An item that is its own proposal lands at once. The others are gathered, and land as one."""

    def __init__(self, run: RunContext, site: Site, checkpoints: Checkpoints) -> None:
        self.endings: list[Ending] = []
        self.undecided: set[str] = set()
        """These items' results are pending elsewhere. If that is superseded, they must come round again."""
        self.mended_by: dict[str, str] = {}
        """For an item that another's proposal mends too, the id of that proposal."""
        self.sender = Sender(run, site)
        self.gathered: list[Passed] = []
        self.prepared: bytes | None = None
        self.found: Mapping[str, str] = {}
        self._run, self._site, self._checkpoints = run, site, checkpoints
        self._checkpointed: dict[str, WorkItem] = {}
        """The item that each piece of passed work answers, by that work's id."""
        self._size = Counter[str]()
        self._earlier_authors: list[Author] = []
        self._began = time()
        self._seconds_in_item_gates = 0.0

    @property
    def proposer(self) -> land.Proposer:
        journal, models, site = self._run.journal, self._run.models, self._site
        # A proposal that holds any of the fallback's work says so.
        authors = [*([models.author] if models.used else []), *self._earlier_authors] or [models.author]
        author = max(authors, key=lambda one: one.is_fallback)
        origin = self._run.options.origin
        return land.Proposer(
            site.ledger, site.lane, site.area, journal.vault, journal.run_id, *author, self.prepared, origin, self.found
        )

    async def secure(self, task: Task, done: Done, suspects: Sequence[PossibleBug]) -> None:
        """Put work that has just passed on the disk, where it outlasts the run."""
        item, candidate = task.assignment.item, done.passed.candidate
        self._checkpointed |= {work.item.id: item for work in candidate.works}
        if self._run.options.lands and not done.author:
            bearing = possible_bugs.bearing_on(item, candidate, suspects)
            await self._checkpoints.save(item, Resumed(candidate, done.summary, self._run.models.author, bearing))

    async def take(self, task: Task, done: Done) -> TryResult:
        result = await self._take(task, done)
        is_gathered = isinstance(result, Done) and self._site.lane.lands_together
        if self._run.options.lands and not is_gathered:
            self._checkpoints.discard(task.assignment.item)
        return result

    async def _take(self, task: Task, done: Done) -> TryResult:
        lane, item, candidate = self._site.lane, task.assignment.item, done.passed.candidate
        if lane.makes_changes and not candidate.diff.files:
            return Unchanged(f"the {lane.author} changed nothing.")
        if not lane.lands_together:
            self._earlier_authors.clear()
        self._earlier_authors += filter(None, [done.author])
        if self._run.options.replay:
            self.gathered.append(done.passed)
        elif item.id in self.mended_by:
            return Unchanged()
        elif not lane.lands_together:
            if other := self._duplicate(done.passed):
                self.undecided |= {item.id} if other.state is ProposalState.PENDING else set()
                return Unchanged(_already(other))
            await self._land(done.passed, done.summary, item.origin)
        elif same := self._site.history.same_result(item, candidate.works[0].item.result):
            self.undecided |= set() if same.is_refused else {item.id}
            return Unchanged(f"the same output is in {same.proposal}.")
        else:
            self._spend(done.passed)
            self.gathered.append(done.passed)
            self._keep_time_for(done.passed)
        return done

    def _keep_time_for(self, passed: Passed) -> None:
        """End the night's work early enough to judge one more item with the rest."""
        judge = self._site.judge
        guess = min(1 + self._time_to_judge(self.gathered), (judge.deadline.curfew - self._began) * _MOST_OF_A_NIGHT)
        # These gates are sure to run again for each item. Their times overlap, so the sum may be far too high.
        per_item = {gate.name for gate in self._site.lane.gates if gate.scope is not Scope.TREE}
        self._seconds_in_item_gates += sum(verdict.seconds for verdict in passed.verdicts if verdict.gate in per_item)
        measured = min(self._seconds_in_item_gates, time() - self._began) * _MARGIN + judge.slowest
        judge.deadline.kept_back = max(guess, measured)

    async def land_the_gathered(self, suspects: Sequence[PossibleBug]) -> dict[str, TurnedDown]:
        """Land the gathered items as one proposal, or one for each test file.

        Return those that passed alone, but not with the rest.
        """
        if not self.gathered:
            return {}
        if self._run.options.replay:
            self._not_landed(len(self.gathered))
            return {}
        groups: defaultdict[str, list[Passed]] = defaultdict(list)
        apart = {}
        for passed in sorted(self.gathered, key=lambda passed: passed.item_id):
            if bug := possible_bugs.pinned_by(passed.candidate, suspects):
                apart[passed.item_id] = TurnedDown("docs", f"It would hold {bug} to what may be a bug.")
            else:
                groups[passed.candidate.works[0].item.output if passed.candidate.adds_tests else ""].append(passed)
        for group in groups.values():
            apart |= await self._land_as_one(group)
        for its_id in (passed.item_id for passed in self.gathered if self._run.options.lands):
            if its_id not in apart or apart[its_id].loss is not Loss.TIME:
                self._checkpoints.discard(self._checkpointed[its_id])
        return apart

    async def _land_as_one(self, alone: Sequence[Passed]) -> dict[str, TurnedDown]:
        together = await self.judge_together(alone)
        landed = {work.item.id for work in together.best.candidate.works}
        if together.best.candidate.is_part:
            landed.clear()
        elif other := self._duplicate(together.best):
            self.endings.append(Ending(Outcome.NO_CHANGE, _already(other)))
        else:
            await self._land(together.best, "", self._run.options.origin)
        out_of_time = TurnedDown("time", "It ran out before this could be judged with the rest.", loss=Loss.TIME)
        ids = (passed.item_id for passed in alone)
        return {its_id: together.left_out.get(its_id, out_of_time) for its_id in ids if its_id not in landed}

    async def judge_together(self, alone: Sequence[Passed]) -> Together:
        """Judge the items as one tree. The deadline is put off for that, so that what has passed is not lost."""
        judge = self._site.judge
        judge.deadline.allow(_LEAST_GRACE + self._time_to_judge(alone))
        together = Together(judge, self._site.area, alone)
        with suppress(TimeoutError):
            async with judge.deadline.enforced():
                await together.search()
        return together

    def _time_to_judge(self, alone: Sequence[Passed]) -> float:
        seconds = 2 * self._site.judge.slowest * len(alone)
        if alone[0].candidate.is_part:  # Its slow steps are all still to come.
            seconds += sum(gate.timeout for gate in self._site.lane.gates if gate.runs_in_sandbox)
        return seconds

    async def land_notes(self, notes: Mapping[str, str | None]) -> Ending | None:
        lane, landed = self._site.lane, []
        if not self._run.options.lands:
            return None
        for note, origin in notes.items():
            if not land.find_duplicate(self._site.ledger, lane.name, digest(note.encode())):
                landed.append((await replace(self.proposer, origin=origin).propose_note(note)).id)
        return (
            Ending(Outcome.PROPOSED, f"{', '.join(landed)}: {count(len(landed), 'memory note')}.") if landed else None
        )

    async def land_possible_bugs(self, found: Sequence[PossibleBug]) -> None:
        if not (found and self._run.options.lands and (works := possible_bugs.worth_reporting(self._site, found))):
            return
        report = await self.proposer.propose_findings(works, count(len(works), "possible bug"))
        self.endings.append(Ending(Outcome.PROPOSED, f"{report.id}: {report.title}."))

    def _spend(self, passed: Passed) -> None:
        diff = passed.candidate.diff
        self._size.update(changed_lines=max(diff.added + diff.removed, 1), changed_bytes=diff.size)
        for name, used in self._size.items():
            if used > getattr(self._site.lane.budget, name):
                raise OutOfBudget(f"its budget of {name} is spent.")

    def _duplicate(self, passed: Passed) -> AnyProposal | None:
        site = self._site
        if not self._run.options.lands:
            return None
        its_digest, area = land.digest_of(passed.candidate), site.area
        return land.find_duplicate(site.ledger, site.lane.name, its_digest, area.repo_name, area.matched_branch)

    def _not_landed(self, outputs: int) -> None:
        mode = self._run.options.mode.replace("_", " ")
        reason = f"{mode}: {count(outputs, 'output')} passed the gates, and nothing was landed."
        self.endings.append(Ending(Outcome.NO_CHANGE, reason))

    async def _land(self, passed: Passed, summary: str, origin: str | None) -> None:
        lane = self._site.lane
        if not self._run.options.lands:
            self._not_landed(len(passed.candidate.works))
        elif lane.effect:
            await self._send_and_land(lane.effect, passed, summary, origin)
        else:
            proposal = await replace(self.proposer, origin=origin).propose(
                await self._site.judge.compared(passed), summary
            )
            self.mended_by |= dict.fromkeys(proposal.content.also_mends, proposal.id)
            self.undecided.update(proposal.content.also_mends)
            self._site.tell("note", f"landed as {proposal.id}", "")
            self.endings.append(Ending(Outcome.PROPOSED, described(proposal)))

    async def _send_and_land(self, declared: Effect, passed: Passed, summary: str, origin: str | None) -> None:
        """Send each output, and land a proposal that shows what went out and holds what waits for the person."""
        sent, held, stopped_at = await self.sender.deliver(declared, passed.candidate.works, origin)
        if stopped_at:
            # It has had its answer. Kept, it would be offered night after night in place of a new one.
            self._checkpoints.discard(self._checkpointed[stopped_at.item.id])
        await self._propose_outputs(passed, sent, held, summary, origin)
        self.sender.raise_if_stopped()
        if sent:
            self.endings.append(Ending(Outcome.SUCCEEDED, f"{count(len(sent), 'effect')} confirmed."))
        elif not held:
            self.endings.append(Ending(Outcome.NO_CHANGE, "the same payload was confirmed before."))

    async def _propose_outputs(
        self, passed: Passed, sent: Sequence[Work], held: Sequence[Work], summary: str, origin: str | None
    ) -> None:
        ids, held_ids = {work.item.id for work in (*sent, *held)}, {work.item.id for work in held}
        if not ids:
            return
        if len(ids) < len(passed.candidate.works):
            alone = [one for one in self.gathered if one.item_id in ids]
            passed = (await self.judge_together(alone)).best
        works = [
            work._replace(item=structs.replace(work.item, is_held=work.item.id in held_ids))
            for work in passed.candidate.works
        ]
        proposal = await replace(self.proposer, origin=origin).propose(
            replace(passed, candidate=replace(passed.candidate, works=works)), summary
        )
        if held:
            reason = f"{described(proposal)} Your accept will send {count(len(held), 'effect')}."
            self.endings.append(Ending(Outcome.PROPOSED, reason))


def described(proposal: AnyProposal) -> str:
    content = proposal.content
    size = f"{count(len(proposal.files), 'file')} ({proposal.size})" if proposal.files else f"a {content.noun}"
    fallback = f", made by the fallback model {content.model}" if content.by_fallback else ""
    return f"{proposal.id}: {size}{fallback}."


def _already(other: AnyProposal) -> str:
    state = ProposalState.PENDING if other.state is ProposalState.PENDING else ProposalState.REJECTED
    return f"the same {other.content.noun} is already {state}, in {other.id}."
