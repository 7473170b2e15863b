"""One base's part of a run: open it, list its items, revise, work, land."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from functools import partial

from msgspec.structs import replace

from harness.declaration.lane import Backlog, GatedLane
from harness.errors import Cause, HarnessError, Loss, Outcome, Refused
from harness.formats.duration import spell
from harness.formats.text import count, lossy, one_line, some
from harness.gates.area import WorkArea
from harness.gates.judge import Judge
from harness.gates.verdict import GateError, TurnedDown, Verdict
from harness.host import files
from harness.host.deadline import Deadline
from harness.host.folder import Folder, open_place
from harness.host.repo import Base, Repo
from harness.ledger import item_history
from harness.ledger.events import GateRan, RepoOpened
from harness.ledger.store import LedgerError
from harness.policy import globs
from harness.policy.fence import walled_in
from harness.policy.history import ItemState
from harness.policy.items import PREPARED, WorkItem
from harness.policy.states import GateStatus, ProposalState, worst
from harness.proposals.capacity import Capacity
from harness.proposals.reconcile import locked_queue
from harness.proposals.rivals import Rivals
from harness.run import night, revising, submodules
from harness.run.account import Account
from harness.run.batches import Batches
from harness.run.context import Ending, Recorded, RunContext, Target
from harness.run.landing import Lander
from harness.run.loop import Done, Loop, Task, TryResult
from harness.run.sending import EffectStopped
from harness.run.still_found import still_found
from harness.work import plan as planning
from harness.work import sources, workers
from harness.work.browsing import browser_for
from harness.work.checkpoints import Checkpoints
from harness.work.models import Allowance, Purse
from harness.work.possible_bugs import PossibleBug
from harness.work.site import Site
from harness.work.sources.listing import Listing
from harness.work.workers.protocol import Assignment, Failed, LeftOut, WorkerContext


class NoSuchItem(Refused):
    pass


async def run_on(run: RunContext, lane: GatedLane, number: int, target: Target) -> Ending:
    journal, folder, (path, branch, recorded) = run.journal, run.folder / str(number), target
    repo = await open_place(journal.ledger.state, path, lane.in_folder) if path else None
    if recorded and isinstance(repo, Folder):
        repo = replace(repo, earlier=recorded.earlier)
    async with locked_queue(journal.ledger):  # An accept between these two would make what is done look due.
        base = await _base_of(lane, repo, target) if repo else None
        history = item_history.read(journal.ledger, lane, str(repo.path) if repo else None, branch)
    if repo and lane.makes_changes:
        await repo.require_room_for(lane.name)
    async with AsyncExitStack() as stack:
        if len(lane.repos) > 1 or branch:  # One base's checkouts at a time are on the disk.
            stack.push_async_callback(files.remove_tree, folder)
        state, announce = journal.ledger.state, partial(_announce, run)
        async with night.before(run.curfew, run.cleared.config, "its work could begin"):
            area = await WorkArea.open(folder, state, journal.vault, lane, repo, base, run.bwrap, announce)
        judge = Judge(lane.gates, area, journal.vault, partial(_report, run))
        zone = run.cleared.config.zone
        site = await Site.open(lane, zone, area, judge, journal.ledger, history, run.scripts, journal.tell)
        judge.deadline = run.models.deadline = Deadline(lane.budget.time, journal.meter.clock, run.curfew)
        site = replace(site, prepared=recorded and recorded.prepared, is_replay=bool(recorded))
        if lane.sites and run.bwrap:
            site = replace(site, browser=await browser_for(lane, journal, run.bwrap, run.folder))
        return await _RepoRun(run, site, number, recorded).ending()


async def _base_of(lane: GatedLane, repo: Repo, target: Target) -> Base:
    if not target.recorded:
        return await repo.base(target.branch or lane.base)
    # A branch may have gone since the run that is replayed.
    return Base(target.branch or (await repo.base(lane.base)).branch, target.recorded.commit)


def _announce(run: RunContext, title: str, text: str) -> None:
    run.journal.tell("output", title, text)
    run.options.progress(one_line(title))


def _report(run: RunContext, item_id: str, verdict: Verdict) -> None:
    has_passed = verdict.status is GateStatus.PASS
    brief = "" if has_passed else one_line(verdict.output, 300)
    run.journal.record(GateRan(verdict.gate, verdict.status, item_id, brief, verdict.seconds))
    title = f"{item_id + ': ' if item_id else ''}gate {verdict.gate}: {verdict.status}"
    run.journal.tell(f"gate-{verdict.status}", title, "\n".join([verdict.output, *verdict.caveats]))
    if not has_passed:
        run.options.progress(f"{title}: {one_line(verdict.output, 120)}")


def _left_out_uncommitted(lane: GatedLane, paths: Collection[str]) -> str:
    unseen = sum(map(globs.matcher(lane.inputs or ["*"]), paths))
    return f"left out {count(unseen, 'uncommitted ' + ('input' if lane.inputs else 'file'))}" if unseen else ""


async def _not_the_checkout(site: Site) -> str:
    """Name the base of a run that found nothing to do, if the person is at work elsewhere and may have meant that."""
    repo, base, lane = site.area.repo, site.area.base, site.lane
    if not repo or repo.is_bare or lane.in_folder or lane.follows_branches:
        return ""
    checked_out = await repo.git.attempt("rev-parse", "HEAD", "--abbrev-ref", "HEAD")
    commit, _, branch = lossy(checked_out.stdout).strip().partition("\n")
    if checked_out.code != 0 or commit == base.commit:
        return ""
    theirs = f"{commit[:8] if branch == 'HEAD' else branch}, which is checked out"
    return f"it looked at {base.branch} ({base.commit[:8]}), and not at {theirs}. The lane's base chooses the branch"


class _RepoRun:
    """The work on one repo. What has passed is held outside the deadline's reach, so that it still lands."""

    def __init__(self, run: RunContext, site: Site, number: int, recorded: Recorded | None) -> None:
        self._run, self._site, self._number, self._recorded = run, site, number, recorded
        is_scheduled = run.options.scheduled
        rivals = Rivals(run.workspace, site.ledger, site.lane, is_scheduled)
        self._capacity = Capacity(site.ledger, site.lane, run.cleared.config, is_scheduled, rivals, run.journal.meter)
        self._checkpoints = Checkpoints(site)
        self._lander = Lander(run, site, self._checkpoints)
        self._account = Account(run, site)
        self._walled = walled_in(site.area.repo.path, run.walled) if site.area.repo else set()
        self._revisions: list[Ending] = []
        self._notes: dict[str, str | None] = {}
        self._possible_bugs: list[PossibleBug] = []
        self._batches: Batches | None = None
        self._is_landing = asyncio.Lock()

    async def ending(self) -> Ending:
        halt, is_blocking, out_of_time, apart = None, False, None, {}
        async with self._naming_what_a_stop_keeps(), AsyncExitStack() as places:
            try:
                async with self._site.judge.deadline.enforced(self._is_landing):
                    await self._work(places)
            except TimeoutError:
                halt = out_of_time = self._out_of_time()
            except (LedgerError, NoSuchItem):
                raise
            except HarnessError as error:
                halt, is_blocking = Ending.of(error), isinstance(error, GateError | EffectStopped)
            try:
                apart = await self._lander.land_the_gathered(self._possible_bugs)
            except (GateError, EffectStopped) as error:
                halt, is_blocking = Ending.of(error), True
        self._account.close(self._lander, apart, out_of_time)
        await self._lander.land_possible_bugs(self._possible_bugs)
        ending = self._summed_up(halt, is_blocking, await self._lander.land_notes(self._notes))
        return ending._replace(ends_the_night=bool(out_of_time and out_of_time.cause is Cause.NIGHT_OVER))

    def _out_of_time(self) -> Ending:
        if not self._site.judge.deadline.is_set_by_the_curfew:
            budget = spell(self._site.lane.budget.time)
            return Ending(Outcome.TIMED_OUT, f"its time of {budget} ran out. Raise budget.time.")
        has_worked = any(task.tries or task.assignment.allowance.seconds for task in self._account.tasks)
        outcome = Outcome.STOPPED if has_worked else Outcome.SKIPPED
        return Ending(outcome, f"{night.ended(self._run.cleared.config)}.", cause=Cause.NIGHT_OVER)

    @asynccontextmanager
    async def _naming_what_a_stop_keeps(self) -> AsyncIterator[None]:
        try:
            yield
        except asyncio.CancelledError as stop:
            if kept := len(self._checkpoints):
                stop.add_note(f"{count(kept, 'item')} had passed and not yet landed. The next run will land that work.")
            raise

    async def _work(self, places: AsyncExitStack) -> None:
        run, options = self._run, self._run.options
        sent_back = revising.sent_back(self._site) if options.lands and not options.items else []
        if options.lands and not sent_back:
            self._capacity.require_room()
        self._account.remarks.append(await submodules.absence(self._site))
        if not (site := await self._site.after_prepare()) and not sent_back:
            self._account.found_nothing()
            return
        has_new_work, site = site is not None, site or self._site
        if site.prepared is not None:
            self._lander.prepared = site.prepared
            run.journal.keep(f"prepared-{self._number}", site.prepared)
        run.journal.record(RepoOpened(self._number, site.area.repo_name, site.area.base.branch, site.area.base.commit))
        listing = await sources.list_items(site)
        self._lander.found = listing.found
        is_afresh = options.redo or not options.lands or bool(sent_back)
        context = WorkerContext(
            site,
            run.models,
            run.journal,
            run.cleared.config,
            options.progress,
            is_afresh,
            self._notes,
            self._possible_bugs,
        )
        worker, meter = workers.worker_for(context), run.journal.meter
        loop = Loop(site, worker, self._take, self._account.finish, self._turned_down, run.turn, meter)
        fence_for = partial(planning.fence_for, site.lane, self._walled)
        for proposal in sent_back:
            self._revisions.append(await revising.revise(loop, self._lander, proposal, listing.items, fence_for))
        revised = {item.id for one in sent_back for item in one.items_with(one.parts(ProposalState.PENDING))}
        if not (has_new_work and (items := await self._choose(loop, listing, revised))):
            return
        await site.judge.prepare()
        if options.lands and not options.redo:
            context.resumed.update(await self._checkpoints.resume(items))
        self._possible_bugs += (bug for work in context.resumed.values() for bug in work.suspects)
        shared = Purse(site.lane.budget.tokens) if site.lane.lands_together else None
        tasks = []
        for item in items:
            tokens = min(site.lane.budget.tokens, item.limits.tokens) if item.limits else site.lane.budget.tokens
            allowance = Allowance(shared or Purse(tokens))
            tasks.append(Task(Assignment(item, fence_for(item), allowance), context.resumed.get(item.id)))
        place = self._capacity.place if options.lands else nullcontext
        if site.lane.lands_together:
            await places.enter_async_context(place())
        if site.lane.backlog is Backlog.UNTESTED:
            self._batches = Batches(self._capacity if options.lands else None, places)
            loop = replace(loop, room=self._batches.room)
        self._account.tasks = tasks
        meter.begin(len(tasks), site.judge.deadline)
        loop = replace(
            loop, finish=partial(self._account.settle, lander=self._lander), mended_by=self._lander.mended_by
        )
        await (loop if site.lane.lands_together else replace(loop, place=place)).run(tasks)

    async def _choose(self, loop: Loop, listing: Listing, revised: Collection[str]) -> Sequence[WorkItem]:
        """Return the first `budget.items` items that are due and need a model."""
        site, account, options = loop.site, self._account, self._run.options
        uncommitted = await self._uncommitted()
        account.gone = planning.newly_gone(site, listing)
        account.remarks += [listing.remark, _left_out_uncommitted(site.lane, uncommitted)]
        named = self._recorded.items if self._recorded else options.items
        forced = {item.id for item in listing.items if options.redo or item.id in named}
        if options.items and not forced.intersection(named):
            raise NoSuchItem(f"it has no item {some(named)}. See `harness items {site.lane.name}`.")
        plan = await planning.plan(site, listing, self._walled, uncommitted, forced)
        due = [item for item in plan.due if (not named or item.id in named) and item.id not in revised]
        if options.lands:
            finished = self._checkpoints.keep_only(plan.due)
            due.sort(key=lambda item: item.id not in finished)
        if not due:
            account.remarks.append(await _not_the_checkout(site))
        wanted = len(due) if named else site.lane.budget.items
        screened = await loop.worker.screen(due, wanted)
        left_out = {name: standing.reason for name, standing in plan.having(ItemState.LEFT_OUT).items()}
        left_out |= {name: result.reason for name, result in screened.items() if isinstance(result, LeftOut)}
        if PREPARED in left_out:
            raise HarnessError(f"the output of prepare cannot be used: {left_out[PREPARED]}")
        account.complete = [item for item in due if item.id in screened and item.id not in left_out]
        workable = [item for item in due if item.id not in screened]
        account.planned(plan, left_out, later=len(workable[wanted:]))
        account.found = still_found(site, plan)
        return [replace(item, origin=item.origin or options.origin) for item in workable[:wanted]]

    async def _uncommitted(self) -> Collection[str]:
        area = self._site.area
        return set(await area.repo.uncommitted(area.base.branch)) if area.repo and not self._recorded else ()

    async def _take(self, task: Task, done: Done) -> TryResult:
        await self._lander.secure(task, done, self._possible_bugs)
        async with self._is_landing:
            if self._batches and not await self._batches.add(task.assignment.item, len(done.passed.candidate.works)):
                return Failed("the queue has no room for its proposal.", Loss.TIME, is_its_own_fault=False)
            return await self._lander.take(task, done)

    def _turned_down(self, item_id: str, result: TurnedDown) -> None:
        _report(self._run, item_id, Verdict(result.by, GateStatus.FAIL, self._run.journal.vault.mask(result.output)))

    def _summed_up(self, halt: Ending | None, is_blocking: bool, noted: Ending | None) -> Ending:
        """Sum up the repo's part. What landed decides the outcome, but a memory note does not redeem a failure."""
        landed, trouble = self._lander.endings, halt or self._account.setback()
        if halt and is_blocking:
            decisive = [halt]
        elif landed or self._revisions:
            decisive = [*self._revisions, *landed]
        else:
            decisive = [trouble or noted or Ending(Outcome.NO_CHANGE, self._account.why_nothing_is_new())]
        outcome = worst(ending.outcome for ending in decisive)
        if outcome is Outcome.NO_CHANGE or self._site.lane.pages:  # One page's report mends no other page.
            self._account.note_what_is_still_found()
        told = dict.fromkeys(
            ending.reason for ending in (*self._revisions, *landed, *decisive, noted, trouble) if ending
        )
        remarks = (remark[:1].upper() + remark[1:] for remark in self._account.remarks)
        reason = " ".join(part if part.endswith((".", "?")) else f"{part}." for part in (*told, *remarks) if part)
        return next(ending for ending in decisive if ending.outcome is outcome)._replace(reason=reason)
