"""Prove the set-up on the user's machine. Each fault comes with its fix."""

import os
import re
import shutil
import socket
from collections.abc import AsyncIterator, Awaitable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from posixpath import dirname
from shlex import quote

from harness.declaration import commands
from harness.declaration.commands import Command
from harness.declaration.lane import GatedLane, Lane, ModelLane
from harness.declaration.sources import File
from harness.errors import HarnessError, Refused
from harness.formats.text import lossy, some
from harness.gates.area import WorkArea
from harness.gates.candidate import read_context
from harness.gates.checkout import Checkout
from harness.host import git, process
from harness.host.browser import programs as browser_programs
from harness.host.browser.chromium import BLANK, Browser
from harness.host.folder import open_place
from harness.host.sandbox import Sandbox, working_bwrap
from harness.host.secrets import Vault
from harness.ledger import installs
from harness.ledger.calibrations import not_live
from harness.ledger.journal import Journal
from harness.ledger.store import Ledger
from harness.policy import globs, launch
from harness.policy.coherence import ITEMS_FILES
from harness.policy.items import parents
from harness.policy.launch import Cleared
from harness.policy.lint_rules import chosen_checkers
from harness.policy.permission import Act
from harness.proposals import remote
from harness.run import approval, on_host
from harness.schedule import crontab, pins, systemd
from harness.schedule.install import secret_advice
from harness.setup import rehearsal
from harness.setup.model_doctor import Diagnosis, examine_model
from harness.setup.server_doctor import examine_server
from harness.workspace import Workspace

_LOOK_UP = 'case "$1" in */*) test -x "$1";; *) command -v "$1";; esac'


async def _tried(subject: str, check: Awaitable[str]) -> Diagnosis:
    try:
        return Diagnosis("ok", subject, await check)
    except HarnessError as error:
        return Diagnosis("fault", subject, str(error))


async def examine(workspace: Workspace, ledger: Ledger) -> AsyncIterator[Diagnosis]:
    config, vault = workspace.config, workspace.vault()
    yield Diagnosis("ok", "state", str(ledger.state.root))
    yield await _tried("git", _git())
    yield await _tried("sandbox", _sandbox(ledger, vault))
    verdicts = {name: launch.clear(workspace.lane(name)) for name in workspace.lane_files}
    lanes = [verdict for verdict in verdicts.values() if isinstance(verdict, Cleared) and verdict.lane.enabled]
    for name, verdict in verdicts.items():
        if isinstance(verdict, list):
            yield Diagnosis("fault", f"lane {name}", "\n".join(map(str, verdict)))
    for cleared in lanes:
        try:
            approval.permit(workspace, ledger, cleared.source, Act.RUN)
        except Refused as refusal:
            yield Diagnosis("fault", f"lane {cleared.lane.name}", str(refusal))
        async for finding in _lane(cleared, ledger, vault):
            yield finding
    async for finding in examine_server(workspace):
        yield finding
    for model in config.models.values():
        users = [one.lane for one in lanes if isinstance(one.lane, ModelLane) and model in one.lane.models]
        async for finding in examine_model(model, users, vault, config.serve.get("start") == "on_demand"):
            yield finding
    async for finding in _timers(workspace, ledger, [one.lane for one in lanes if one.lane.schedule]):
        yield finding


async def _git() -> str:
    said = (await process.system("git", "version")).output
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < git.OLDEST:
        raise HarnessError(f"{said} is too old to merge away from your checkout. Install 2.38 or later.")
    return said


async def _sandbox(ledger: Ledger, vault: Vault) -> str:
    """Try, from inside, to reach a listener of our own, the home folder and the state."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        port = listener.getsockname()[1]
        script = (
            f"timeout 2 git ls-remote git://127.0.0.1:{port}/ >/dev/null 2>&1; cat /proc/net/tcp; "
            f"ls -A {quote(str(Path.home()))}; ls {quote(str(ledger.state.ledger))}; "
            "touch /probe && echo /probe; touch probe && echo WORKS"
        )
        async with ledger.state.scratch() as folder:
            area = await WorkArea.open(folder, ledger.state, vault, None, None, None, await working_bwrap())
            with area.checkout() as checkout:
                finished = await checkout.run(script, timeout=10, keep=100_000)
        seen = [line for line in lossy(finished.stdout).splitlines() if "local_address" not in line]
        with suppress(BlockingIOError):
            listener.accept()[0].close()
            seen.insert(0, "a connection to this machine")
    if seen != ["WORKS"]:
        raise HarnessError(
            f"it does not confine as it should ({finished.status}): {seen[:3]}. Install bubblewrap again."
        )
    return "it denies the network, your home folder and the state, and lets a command write its worktree"


async def _lane(cleared: Cleared, ledger: Ledger, vault: Vault) -> AsyncIterator[Diagnosis]:
    lane, subject = cleared.lane, f"lane {cleared.lane.name}"
    for name in sorted(cleared.secrets):
        if lane.schedule and (
            advice := secret_advice(cleared.config, lane.name, name, installs.current(ledger).scheduler)
        ):
            yield Diagnosis("fault", subject, advice)
        elif "credential" in cleared.config.secrets[name]:
            yield Diagnosis("warning", subject, f'only its unit has the credential "{name}", so that was not tried.')
        else:
            yield await _tried(subject, _secret(vault, name))
    for command in lane.host_commands:
        yield await _tried(subject, _host_program(cleared, ledger, command))
    if isinstance(lane, GatedLane) and lane.needs_browser:
        yield await _tried(subject, _browser(lane, ledger))
    if isinstance(lane, GatedLane):
        for path in lane.repos or [None]:
            try:
                async for finding in _workplace(cleared, lane, path, ledger, vault):
                    yield finding
            except HarnessError as error:
                yield Diagnosis("fault", subject, str(error))
    for gate in not_live(ledger, lane):
        text = f"the gate {gate} is not live, so a scheduled run is refused. Run `harness calibrate {gate}`."
        yield Diagnosis("fault" if lane.schedule else "warning", subject, text)


async def _browser(lane: Lane, ledger: Ledger) -> str:
    """Start it on a blank page, with no site to reach."""
    sandbox = Sandbox(await working_bwrap(), memory=lane.budget.command_memory << 20)
    async with ledger.state.scratch() as folder:
        browser = Browser((), sandbox, folder, lane.budget.command_time, lambda *_: None, lambda *_: None)
        await browser.read(BLANK)
    return f"{browser_programs.find().chromium} starts in the sandbox, under Playwright"


async def _secret(vault: Vault, name: str) -> str:
    vault.reveal(name)
    return f'the secret "{name}" can be read'


def _program(command: Command) -> str:
    """Return the first word that is run, if it can be told without running anything."""
    words = commands.programs(command)
    is_plain = not isinstance(command, str) or (
        words and re.match(rf"\s*{re.escape(words[0])}(\s|$)", command) and "$" not in words[0]
    )
    return words[0] if is_plain else "sh"


async def _host_program(cleared: Cleared, ledger: Ledger, command: Command) -> str:
    env, source = on_host.environment(cleared, Journal(ledger, "doctor", cleared.lane.name)), cleared.source
    word = commands.expand_home(_program(command), source.home)
    found = await process.run(["/bin/sh", "-c", _LOOK_UP, "sh", word], env=env, cwd=source.root, timeout=10)
    if found.code != 0:
        raise HarnessError(
            f"{word} is missing or not executable on a run's PATH ({env['PATH']}). Give its full path, or set env.PATH."
        )
    return f"{word} can be started"


async def _workplace(
    cleared: Cleared, lane: GatedLane, path: Path | None, ledger: Ledger, vault: Vault
) -> AsyncIterator[Diagnosis]:
    subject, repo = f"lane {lane.name}", await open_place(ledger.state, path, lane.in_folder) if path else None
    if repo:
        await remote.fetch(ledger, lane, repo)
    programs = {_program(command): cleared.source.files for command in lane.commands}
    programs |= {_program(gate.command): gate.files for gate in lane.gates if gate.command}
    if any(gate.runs_linters for gate in lane.gates):
        programs |= {checker.program: {} for some in chosen_checkers(lane.env) for checker in some}
    async with rehearsal.on_its_base(ledger, vault, lane, repo) as area:
        await read_context(lane, area)
        _require_something_to_write(lane, await area.files())
        with area.checkout() as checkout:
            for word, own_files in programs.items():
                await _require_program(checkout, word, own_files)
        place = f"{path} at {area.base.branch}: " if repo else ""
        absent = f". The submodule {some(area.absent_submodules)} is not checked out." if area.absent_submodules else ""
        yield Diagnosis("ok", subject, f"{place}its mounts and programs resolve{absent}")
        async for level, text in rehearsal.try_gates(area, vault):
            yield Diagnosis(level, subject, place + text)


def _require_something_to_write(lane: GatedLane, paths: Collection[str]) -> None:
    """Refuse `writes` that match nothing. A glob for files still to be made counts, if their folder is there."""
    if not lane.writes or ITEMS_FILES in lane.writes:
        return
    folders = {folder for path in paths for folder in parents(path)}
    fixed_starts = (re.split(r"[*?\[]", glob.lstrip("/"))[0] for glob in lane.writes if not glob.startswith("!"))
    if not any(map(globs.matcher(lane.writes), paths)) and not any(dirname(start) in folders for start in fixed_starts):
        raise Refused(f"its writes ({some(lane.writes)}) match no file and no folder of the repo. Correct them.")


async def _require_program(checkout: Checkout, word: str, own_files: Mapping[str, File]) -> None:
    if own := own_files.get(word) or own_files.get(os.path.normpath(word)):
        if not own.executable:
            raise Refused(f"{word} is not executable. Run chmod +x on it.")
    elif (await checkout.run(["/bin/sh", "-c", _LOOK_UP, "sh", word], writable=False, timeout=30, keep=1000)).code != 0:
        raise Refused(f"{word} is not found inside the sandbox. Add its folder to the lane's mounts and env.PATH.")


async def _timers(workspace: Workspace, ledger: Ledger, lanes: list[Lane]) -> AsyncIterator[Diagnosis]:
    installed = installs.current(ledger)
    for lane in lanes:
        if lane.name not in installed.schedules:
            yield Diagnosis("warning", f"timer {lane.name}", "it is not installed. Run `harness install`.")
        elif installed.schedules[lane.name] != lane.schedule:
            yield Diagnosis("fault", f"timer {lane.name}", "its schedule has changed since. Run `harness install`.")
        else:
            yield await _tried(f"timer {lane.name}", _timer(workspace, lane, installed.scheduler))
    if lanes and installed.scheduler != "cron" and shutil.which("systemctl") and (advice := systemd.lingering_advice()):
        yield Diagnosis("fault" if installed.scheduler else "warning", "timers", advice)


async def _timer(workspace: Workspace, lane: Lane, scheduler: str | None) -> str:
    if scheduler == "cron":
        if pins.mark(workspace) not in await crontab.read():
            raise HarnessError("your crontab no longer has this workspace's block. Run `harness install --cron`.")
        return "it is in your crontab"
    timer = f"{systemd.unit_name(workspace, lane.name)}.timer"
    if await systemd.systemctl("show", "--property=ActiveState", "--value", timer) != "active":
        raise HarnessError(f"{timer} is not active. Run `harness install`.")
    return f"{timer} is active"
