import click

from harness.cli.common import opened, verb
from harness.cli.output import say
from harness.cli.run import report
from harness.grants import sending
from harness.schedule import catch_up


@verb("harness catch-up")
@click.option("--systemd", "by_systemd", is_flag=True, help="Start each lane's unit. Its timer sees to missed slots.")
@click.option("--fired", is_flag=True, help="Only slots that did fire, and were skipped or cut short.")
@click.option("--asks", "only_asks", is_flag=True, help="Only send the asks that are owed to peers.")
async def command(by_systemd: bool, fired: bool, only_asks: bool) -> None:
    """Run each lane whose latest slot was missed, skipped or cut short.

    First it sends the asks that are owed to peers.
    `install` has this run at boot, and each day at the hour of any lane that does not run daily.
    """
    async with opened() as (workspace, ledger):
        for sent in await sending.deliver(workspace, ledger):
            say(f"{sent.id} still waits, since {sent.obstacle}" if sent.obstacle else f"{sent.id} has arrived.")
        if only_asks:
            return
        if by_systemd:
            async for lane in catch_up.start_units(workspace, ledger):
                say(f"{lane}: started again.")
        else:
            async for run in catch_up.run_each(workspace, ledger, missed_too=not fired):
                report(run)
