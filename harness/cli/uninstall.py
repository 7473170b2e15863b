from harness.cli.common import json_option, opened, verb
from harness.cli.output import emit, say
from harness.formats.text import count
from harness.schedule.install import uninstall


@verb("harness uninstall")
@json_option
async def command(as_json: bool) -> None:
    """Remove this workspace's timers and crontab block."""
    async with opened() as (workspace, ledger):
        lanes = await uninstall(workspace, ledger)
    if as_json:
        emit({"lanes": lanes})
    else:
        say(f"Unscheduled {count(len(lanes), 'lane')}. The branches stay, and the state in {workspace.state.root}")
