"""The life cycle of every run: record the start, clear, admit, work on each repo, record the end."""

import asyncio
import os
import signal
import traceback
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from harness.declaration import commands
from harness.errors import HarnessError, Outcome, Refused
from harness.formats.text import clip
from harness.host import files, locks, process_table
from harness.host.state import new_id
from harness.ledger import effects, runs
from harness.ledger.journal import Journal
from harness.ledger.store import Ledger, LedgerError
from harness.policy.states import EXIT_CODES, worst
from harness.run import admission, expiry, on_host, on_repo, script
from harness.run.job import Ending, Options, Run
from harness.run.models import Models
from harness.workspace import Workspace

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


async def run_lane(workspace: Workspace, ledger: Ledger, name: str, options: Options) -> runs.Run:
    journal = Journal(ledger, new_id("r"), name)
    life = _Life(workspace, journal, options)
    with life.stoppable(), locks.claim(ledger.state.lock("alive", journal.run_id)):
        trigger = "scheduled" if options.scheduled else "manual"
        journal.move("started", "running", trigger=trigger, mode=options.mode, **process_table.identity(os.getpid()))
        # The lane stays locked until its end is on record, so that the next run reads a true history.
        async with AsyncExitStack() as held:
            outcome, reason, own_code = await life.ending(held)
            journal.move(
                "ended",
                outcome,
                reason=clip(journal.mask(reason.strip()), 8000),
                exit_code=EXIT_CODES[outcome] if own_code is None else own_code,
                duration_s=journal.elapsed,
                model=life.models and life.models.used,
                tokens=life.models.tokens if life.models else 0,
            )
    return runs.get(ledger, journal.run_id)


class _Life:
    def __init__(self, workspace: Workspace, journal: Journal, options: Options) -> None:
        self.workspace, self.journal, self.options = workspace, journal, options
        self.models: Models | None = None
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
        except asyncio.CancelledError:
            number = self.signal or signal.SIGTERM
            ending = Ending(
                Outcome.STOPPED, f"it was stopped by {number.name}.", 130 if number == signal.SIGINT else None
            )
        except Exception as error:
            ending = self.failure(error)
        self.task = None
        try:
            await files.remove_tree(self.journal.ledger.state.work(self.journal.run_id))
        except HarnessError as error:
            ending = ending._replace(reason=f"{ending.reason} {error}")
        sendings = effects.of_run(self.journal.ledger, self.journal.run_id)
        if ending.outcome != Outcome.UNKNOWN and any(sending.state == "unknown" for sending in sendings):
            return Ending(Outcome.UNKNOWN, f"{ending.reason} Its effect may or may not have happened.")
        return ending

    def failure(self, error: Exception) -> Ending:
        if isinstance(error, HarnessError):
            return Ending(error.outcome, str(error))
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
        run = self.begin(held)
        await held.enter_async_context(admission.admitted(run))
        await expiry.expire_daily(self.journal.ledger)
        if run.lane.on_host:
            return await script.on_the_host(run)
        targets = [(Path(old.repo) if old.repo else None, old) for old in self.options.replay]
        endings: list[Ending] = []
        for number, (path, recorded) in enumerate(targets or [(repo, None) for repo in run.lane.repos or [None]]):
            try:
                ending = await on_repo.run_on(run, number, path, recorded)
            except LedgerError:
                raise
            except (HarnessError, OSError) as error:
                ending = self.failure(error)
            endings.append(ending._replace(reason=f"{path}: {ending.reason}") if len(run.lane.repos) > 1 else ending)
            if ending.outcome == Outcome.UNKNOWN:
                break
        outcome = worst([ending.outcome for ending in endings])
        decisive = next(ending for ending in endings if ending.outcome == outcome)
        return decisive._replace(reason="\n".join(ending.reason for ending in endings))

    def begin(self, held: AsyncExitStack) -> Run:
        """Pass the launch gate, and read all that the run will need of the workspace."""
        workspace, journal = self.workspace, self.journal
        cleared = workspace.cleared(journal.lane)
        lane, config = cleared.lane, cleared.config
        vault = workspace.vault()
        journal.mask = vault.mask
        if self.options.model and self.options.model not in config.models:
            raise Refused(f'harness.yaml has no model "{self.options.model}".')
        choices = [config.models[self.options.model]] if self.options.model else lane.models
        self.models = Models(lane, choices, journal, partial(on_host.use_secret, vault, journal), held)
        sandboxed = [] if lane.on_host else filter(None, (lane.command, lane.prepare))
        has_scripts = any(commands.in_scripts(word) for command in sandboxed for word in commands.programs(command))
        folder = journal.ledger.state.work(journal.run_id)
        folder.mkdir(parents=True)
        walled = workspace.walled_paths() if lane.landing == "proposal" else set()
        scripts = workspace.frozen_scripts() if has_scripts else {}
        return Run(cleared, self.options, journal, vault, self.models, folder, walled, scripts)
