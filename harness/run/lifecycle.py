"""The life cycle of every run: record the start, clear, admit, work on each repo, record the end."""

import asyncio
import os
import signal
import traceback
from collections.abc import AsyncGenerator, Iterator
from contextlib import AsyncExitStack, aclosing, contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

from harness.declaration.lane import GatedLane, HostScript
from harness.errors import Cause, HarnessError, Outcome, Refused
from harness.formats.text import clip
from harness.host import files, locks
from harness.host.line import WaitingLine
from harness.host.repo import open_repo
from harness.host.state import new_id
from harness.ledger import effects, places, runs
from harness.ledger.events import RunEnded, RunStarted, StopAsked
from harness.ledger.journal import Journal
from harness.ledger.store import Ledger, LedgerError
from harness.policy.origin import is_grant
from harness.policy.permission import Act
from harness.policy.states import EXIT_CODES, EffectState, worst
from harness.proposals import moves, remote
from harness.proposals.reconcile import bring_up_to_date
from harness.run import admission, approval, delivery_status, expiry, night, on_host, on_repo, versions
from harness.run.context import Ending, Options, RunContext, Target
from harness.run.turn import Turn
from harness.work.models import Models
from harness.workspace import Workspace

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_OUT_OF_ROOM = (Cause.QUEUE_FULL, Cause.NIGHT_OVER)


async def run_lane(workspace: Workspace, ledger: Ledger, name: str, options: Options) -> runs.Run:
    journal = Journal(ledger, new_id("r"), name, options.watch)
    lifecycle = _Lifecycle(workspace, journal, options)
    with lifecycle.stoppable(), locks.claim(ledger.state.lock("alive", journal.run_id)):
        trigger = runs.SCHEDULED if options.scheduled else runs.MANUAL
        version = versions.keep_current(workspace, ledger, name)
        journal.start(RunStarted(trigger, options.mode, *on_host.identity(os.getpid()), version))
        # The lane stays locked until its end is on record, so that the next run reads a true history.
        async with AsyncExitStack() as held:
            outcome, reason, own_code, cause, _ = await lifecycle.ending(held)
            ended = RunEnded(
                reason=clip(journal.vault.mask(reason.strip()), 8000),
                exit_code=EXIT_CODES[outcome] if own_code is None else own_code,
                duration=journal.elapsed,
                model=lifecycle.models.used if lifecycle.models else None,
                tokens=lifecycle.models.tokens if lifecycle.models else 0,
                cause=cause,
                waiting=lifecycle.waiting,
            )
            journal.end(outcome, ended)
    return runs.get(ledger, journal.run_id)


async def _branches(run: RunContext, lane: GatedLane, path: Path) -> list[str | None]:
    """Fetch the lane's base, and return the branches that it matches, or None alone if it is no glob."""
    ledger = run.journal.ledger
    if "/" in (lane.base or ""):
        ask = partial(delivery_status.ask, run) if run.options.lands else None
        await remote.refresh(ledger, lane, await open_repo(path), ask)
    if not lane.follows_branches:
        return [None]
    await bring_up_to_date(ledger)  # Even if no branch is left, those that went take their proposals with them.
    return [base.branch for base in await (await open_repo(path)).bases(lane.base)]


class _Lifecycle:
    def __init__(self, workspace: Workspace, journal: Journal, options: Options) -> None:
        self.workspace, self.journal, self.options = workspace, journal, options
        self.models: Models | None = None
        self.waiting: list[str] = []
        self.signal: signal.Signals | None = None
        self.task: asyncio.Task[Ending] | None = None

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        def stop(number: signal.Signals) -> None:
            if self.signal is None and self.task:
                self.signal = number
                self.task.cancel()

        loop = asyncio.get_running_loop()
        # A hang-up that the person chose to ignore, with nohup, stays ignored.
        numbers = [
            number for number in _STOP_SIGNALS if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN
        ]
        for number in numbers:
            loop.add_signal_handler(number, stop, number)
        try:
            yield
        finally:
            for number in numbers:
                loop.remove_signal_handler(number)

    async def ending(self, held: AsyncExitStack) -> Ending:
        self.task = asyncio.create_task(self.work(held))
        try:
            ending = await self.task
        except asyncio.CancelledError as stop:
            number = self.signal or signal.SIGTERM
            askers = (asked.origin for asked in runs.events_of(self.journal.ledger, self.journal.run_id, StopAsked))
            cause = next((f"the grant {name}" for name in askers if is_grant(name)), number.name)
            reason = " ".join([f"it was stopped by {cause}.", *getattr(stop, "__notes__", ())])
            ending = Ending(Outcome.STOPPED, reason, 130 if number == signal.SIGINT else None)
        except Exception as error:
            ending = self.failure(error)
        self.task = None
        try:
            await files.remove_tree(self.journal.ledger.state.work(self.journal.run_id))
        except HarnessError as error:
            ending = ending._replace(reason=f"{ending.reason} {error}")
        attempts = [one for one in effects.of_run(self.journal.ledger, self.journal.run_id) if not one.plan.proposal]
        if ending.outcome != Outcome.UNKNOWN and any(attempt.state is EffectState.UNKNOWN for attempt in attempts):
            return Ending(Outcome.UNKNOWN, f"{ending.reason} Its effect may or may not have happened.")
        return ending

    def failure(self, error: Exception) -> Ending:
        if isinstance(error, HarnessError):
            return Ending.of(error)
        if isinstance(error, OSError):
            return Ending(
                Outcome.FAILED, f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}."
            )
        with suppress(OSError):
            self.journal.tell("error", "a bug in harness", "".join(traceback.format_exception(error)))
        return Ending(
            Outcome.FAILED, f"a bug in harness: {error!r}. `harness show {self.journal.run_id}` has the traceback."
        )

    async def work(self, held: AsyncExitStack) -> Ending:
        ledger = self.journal.ledger
        run = await held.enter_async_context(admission.admitted(self.begin(held)))
        await expiry.expire_daily(self.workspace, ledger)
        if isinstance(lane := run.cleared.lane, HostScript):
            # It may have waited long for its turn.
            approval.permit(self.workspace, ledger, run.cleared.source, Act.RUN, lane.command)
            return await on_host.run_script(run, lane)
        if not places.known(ledger).keys() >= {str(repo.resolve()) for repo in lane.repos}:
            await moves.follow(ledger, self.workspace.places())
        return await self.on_each(run, lane)

    async def targets(self, run: RunContext, lane: GatedLane) -> AsyncGenerator[tuple[Target, Ending | None], None]:
        """Yield each base as its turn comes. A repo that has none to give comes with how its part of the run ended."""
        ledger = self.journal.ledger
        for old in self.options.replay:
            yield Target(Path(old.repo) if old.repo else None, old.branch, old), None
        if self.options.replay:
            return
        if not lane.repos:
            yield Target(None), None
        for path in sorted(lane.repos, key=lambda repo: places.last_served(ledger, lane.name, str(repo.resolve()))):
            try:
                branches = await _branches(run, lane, path)
            except LedgerError:
                raise
            except (HarnessError, OSError) as error:
                yield Target(path), self.failure(error)
                continue
            if not branches:
                yield Target(path), Ending(Outcome.NO_CHANGE, f"no branch matches {lane.base}.")
            for branch in branches:
                yield Target(path, branch), None

    async def on_each(self, run: RunContext, lane: GatedLane) -> Ending:
        endings: list[Ending] = []
        numbers, no_such_item = count(), None
        async with aclosing(self.targets(run, lane)) as targets:
            async for target, ending in targets:
                try:
                    ending = ending or await on_repo.run_on(run, lane, next(numbers), target)
                except LedgerError:
                    raise
                except on_repo.NoSuchItem as error:
                    no_such_item = Ending.of(error)  # Another of the bases may have it.
                    continue
                except (HarnessError, OSError) as error:
                    ending = self.failure(error)
                place = " at ".join(filter(None, (str(target.repo) if len(lane.repos) > 1 else None, target.branch)))
                if place and ending.cause is Cause.QUEUE_FULL:
                    self.waiting.append(place)
                reason = ending.reason.removeprefix(f"{target.branch}: ")  # An item may be named for its branch.
                endings.append(ending._replace(reason=f"{place}: {reason}") if place else ending)
                if ending.outcome == Outcome.UNKNOWN or ending.ends_the_night:
                    break
        if no_such_item and not endings:
            return no_such_item
        # A run that fills the queue or the night itself has not been skipped.
        has_proposed = any(ending.outcome is Outcome.PROPOSED for ending in endings)
        counted = [ending for ending in endings if not (has_proposed and ending.cause in _OUT_OF_ROOM)]
        outcome = worst(ending.outcome for ending in counted)
        decisive = next(ending for ending in counted if ending.outcome == outcome)
        return decisive._replace(reason="\n".join(ending.reason for ending in endings))

    def begin(self, held: AsyncExitStack) -> RunContext:
        """Pass the launch gate, and read all that the run will need of the workspace."""
        workspace, journal = self.workspace, self.journal
        cleared = approval.permit(workspace, journal.ledger, workspace.lane(journal.lane), Act.RUN).cleared
        lane, config = cleared.lane, cleared.config
        journal.vault = workspace.vault()
        if self.options.model and self.options.model not in config.models:
            raise Refused(f'harness.yaml has no model "{self.options.model}".')
        choices = [config.models[self.options.model]] if self.options.model else lane.models
        self.models = Models(choices, lane, journal, self.options.progress, held)
        folder = journal.ledger.state.work(journal.run_id)
        folder.mkdir(parents=True)
        walled = workspace.walled_paths() if lane.makes_changes else set()
        scripts = workspace.scripts_for(lane)
        # A script cannot give way in mid-run, so only a lane that has a model to go to starts beside one.
        line = WaitingLine(journal.ledger.state.lock("turns"), config.parallel_runs, lane.priority, bool(lane.models))
        turn, curfew = Turn(line, journal.meter), night.curfew_for(cleared, self.options.scheduled)
        return RunContext(workspace, cleared, self.options, journal, self.models, folder, walled, scripts, turn, curfew)
