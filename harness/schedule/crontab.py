"""A marked block in the user's crontab."""

import os
from collections.abc import Sequence
from itertools import takewhile
from shlex import quote

from tzlocal import get_localzone

from harness.declaration.lane import Lane
from harness.errors import HarnessError
from harness.host import process
from harness.host.process import CannotStart
from harness.schedule import calendar, pins
from harness.workspace import Workspace

_END = "# end of harness workspace"
_LONGEST_COMMAND = 998


def _word(text: str) -> str:
    # Cron cuts a command at a bare %, and a backslash before one would undo its escape.
    return "\\%".join(quote(part) if part else "" for part in text.split("%"))


def _line(when: str, workspace: Workspace, *args: str) -> str:
    variables = (f"{name}={_word(value)}" for name, value in pins.environment(workspace).items())
    # The ledger is the record. Only what went wrong, on standard error, is left for cron to mail.
    command = " ".join([*variables, *map(_word, pins.command(workspace, *args)), ">/dev/null"])
    if len(command.encode()) > _LONGEST_COMMAND:
        raise HarnessError("the paths make a line that is too long for cron. Shorten them, or use --systemd.")
    return f"{when} {command}"


def block(workspace: Workspace, lanes: Sequence[Lane], now: float) -> str:
    lines, in_machine_time = [], []
    for lane in lanes:
        schedule = str(lane.schedule)
        # Cron keeps the machine's time. For another zone it asks each hour, and the harness says whether a slot is due.
        if minutes := calendar.foreign_minutes(schedule, workspace.config.zone, get_localzone(), now):
            lines.append(f"# {lane.name}: {schedule} in {workspace.config.zone}")
            lines.append(_line(f"{minutes} * * * *", workspace, "run", lane.name, "--scheduled", "--if-due"))
        else:
            lines.append(_line(schedule, workspace, "run", lane.name, "--scheduled"))
            in_machine_time.append(schedule)
    lines += [_line(when, workspace, "catch-up", "--fired") for when in calendar.second_chances(in_machine_time, now)]
    lines += [_line("@reboot", workspace, "catch-up")] if lanes else []
    lines += [_line("*/5 * * * *", workspace, "catch-up", "--asks")] if workspace.config.peers else []
    if (notify := workspace.config.notify) and notify.schedule:
        if minutes := calendar.foreign_minutes(notify.schedule, workspace.config.zone, get_localzone(), now):
            lines.append(_line(f"{minutes} * * * *", workspace, "notify", "--if-due"))
        else:
            lines.append(_line(notify.schedule, workspace, "notify"))
    return "\n".join([pins.mark(workspace), *lines, _END, ""]) if lines else ""


async def read() -> str:
    try:
        finished = await process.system("crontab", "-l")
    except CannotStart:
        raise HarnessError(
            "there is no crontab command. Install cron (sudo apt install cron), or use --systemd."
        ) from None
    if finished.code != 0 and b"no crontab for" not in finished.stderr:
        raise HarnessError(f"crontab -l {finished.brief}. The crontab was left as it is.")
    return os.fsdecode(finished.stdout) if finished.code == 0 else ""


def with_block(table: str, workspace: Workspace, new: str) -> str:
    kept, inside = [], False
    lines = table.removesuffix("\n").split("\n") if table else []
    our_state = f" HARNESS_STATE_DIR={_word(str(workspace.state.root))} "
    for number, line in enumerate(lines):
        if inside and line.startswith(pins.MARK):
            break
        jobs = takewhile(lambda job: job.strip() != _END, lines[number:])
        if line.startswith(pins.MARK) and pins.is_ours(line, workspace, any(our_state in job for job in jobs)):
            inside = True
            kept.append(new)
            new = ""
        elif not inside:
            kept.append(line + "\n")
        elif line.strip() == _END:
            inside = False
    if inside:
        raise HarnessError(
            f'the harness block in your crontab has lost its last line, "{_END}". Mend it with crontab -e.'
        )
    return "".join(kept) + new


async def apply(workspace: Workspace, new: str) -> None:
    table = await read()
    if (updated := with_block(table, workspace, new)) != table:
        finished = await process.system("crontab", "-", stdin=os.fsencode(updated))
        if finished.code != 0:
            raise HarnessError(f"crontab {finished.brief}")
