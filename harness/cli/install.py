from dataclasses import asdict
from pathlib import Path

import click

from harness.cli.common import json_option, opened, verb
from harness.cli.output import emit, say, table, warn
from harness.formats.text import count
from harness.schedule.install import install


@verb("harness install --systemd")
@click.option("--systemd", is_flag=True, help="User timers. The default, where systemd answers.")
@click.option("--cron", is_flag=True, help="A block in your crontab.")
@click.option(
    "--out", metavar="DIR", type=click.Path(path_type=Path, file_okay=False), help="Only write the files, here."
)
@json_option
async def command(systemd: bool, cron: bool, out: Path | None, as_json: bool) -> None:
    """Schedule the lanes.

    Every lane must pass the launch gate, and gates that are not live are calibrated. Run it again after you add,
    rename or reschedule a lane.
    """
    if systemd and cron:
        raise click.UsageError("Give either --systemd or --cron.")
    async with opened(reconciled=True) as (workspace, ledger):
        result = await install(workspace, ledger, "systemd" if systemd else "cron" if cron else None, out)
    if as_json:
        emit(asdict(result))
    else:
        lanes = count(len(result.lanes), "lane")
        say(f"Wrote {lanes} for {result.scheduler} to {out}." if out else f"Installed {lanes} with {result.scheduler}.")
        table([(lane, "next: " + ", ".join(runs)) for lane, runs in result.lanes.items()], indent="  ")
    for warning in result.warnings:
        warn(warning)
