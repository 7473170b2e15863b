"""Programs that run outside the sandbox: a script lane's, and an effect's. A model never chooses them."""

import os
import pwd
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from harness.declaration import commands
from harness.declaration.commands import Command
from harness.declaration.lane import HostScript
from harness.declaration.sources import LaneSource
from harness.errors import Outcome
from harness.host import files, process, process_table, programs
from harness.host.process import CannotStart, Finished
from harness.host.process_table import RUN_VARIABLE
from harness.host.state import State
from harness.ledger.events import ProcessStarted
from harness.ledger.journal import Journal
from harness.policy.launch import Cleared
from harness.run.context import Ending, RunContext
from harness.work.workers.script import KEPT_OUTPUT, failure_of

_NOT_FOUND = 127


def identity(pid: int) -> tuple[int, int, str]:
    """What must all match before a recorded process is signalled."""
    found = process_table.find(pid)
    return pid, found.started if found else 0, process_table.boot_id()


def plain_environment(root: Path, home: Path, state: State, run_id: str) -> dict[str, str]:
    """The same from a shell, a timer and cron, so that what works by day works at night."""
    user = str(os.getuid())
    with suppress(KeyError):
        user = pwd.getpwuid(os.getuid()).pw_name
    return {
        "HOME": str(home),
        "USER": user,
        "LOGNAME": user,
        "LANG": "C.UTF-8",
        "PATH": programs.search_path(home),
        "HARNESS_WORKSPACE": str(root),
        "HARNESS_STATE_DIR": str(state.root),
        RUN_VARIABLE: run_id,
    }


def environment(cleared: Cleared, journal: Journal) -> dict[str, str]:
    plain = plain_environment(cleared.source.root, cleared.source.home, journal.ledger.state, journal.run_id)
    return {**plain, **cleared.lane.env, "HARNESS_LANE": cleared.lane.name}


def argv(command: Command, home: Path) -> list[str]:
    return (
        commands.argv(command) if isinstance(command, str) else [commands.expand_home(word, home) for word in command]
    )


def secret_variables(journal: Journal, secrets: Mapping[str, str], consumer: str) -> dict[str, str]:
    return {variable: journal.use_secret(name, consumer) for variable, name in secrets.items()}


def edited_programs(source: LaneSource) -> list[str]:
    frozen = {name: source.files[name].data for name in source.programs}
    return [
        name
        for name, data in frozen.items()
        if data != files.read(commands.locate(name, source.root, source.home), len(data)).data
    ]


def _as_it_was_read(cleared: Cleared, command: Command, folder: Path) -> list[str]:
    """A program that has been edited since the run began is run from the copy that the run read."""
    source, edited = cleared.source, edited_programs(cleared.source)

    def place(word: str) -> str | None:
        name = Path(word).name
        return str(files.lay_out(folder / "frozen", {name: source.files[word]}) / name) if word in edited else None

    return argv(commands.relocate(command, place), source.home)


async def run(
    cleared: Cleared,
    journal: Journal,
    command: Command,
    *,
    folder: Path,
    variables: Mapping[str, str],
    timeout: float,
    stdin: bytes = b"",
) -> Finished:
    finished = await process.run(
        _as_it_was_read(cleared, command, folder),
        cwd=cleared.source.root,
        env={**environment(cleared, journal), **variables},
        stdin=stdin,
        timeout=timeout,
        keep=KEPT_OUTPUT,
        secrets=journal.vault.spellings,
        may_detach=True,
        on_start=lambda pid: journal.record(ProcessStarted(*identity(pid))),
        on_cancel=lambda words: journal.tell("output", f"{commands.spell(command)} was stopped", words),
    )
    journal.tell("output", f"{commands.spell(command)} {finished.status}", finished.output)
    return finished


async def run_script(context: RunContext, lane: HostScript) -> Ending:
    if not context.options.lands:
        reason = "dry run: a script on the host cannot be tried without acting, so it was not run."
        return Ending(Outcome.NO_CHANGE, reason)
    secrets = secret_variables(context.journal, lane.secrets, "script")
    try:
        finished = await run(
            context.cleared,
            context.journal,
            lane.command,
            folder=context.folder,
            variables=secrets,
            timeout=lane.budget.time,
        )
    except CannotStart as error:
        advice = "Check that it exists, is executable (chmod +x), and has a #! line with no CRLF."
        return Ending(Outcome.FAILED, f"{error} {advice}", _NOT_FOUND)
    if finished.code == 0:
        return Ending(Outcome.SUCCEEDED, f"the script {finished.brief}")
    failure = failure_of(finished)
    return Ending(failure.outcome, failure.reason, failure.exit_code)
