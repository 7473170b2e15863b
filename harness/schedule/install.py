"""Install and uninstall a workspace's schedules."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from time import time

from harness.declaration.config import Config
from harness.declaration.lane import Lane
from harness.errors import Refused
from harness.formats import cron
from harness.host import files
from harness.ledger import installs
from harness.ledger.calibrations import not_live
from harness.ledger.store import Ledger
from harness.policy import launch
from harness.policy.launch import Cleared
from harness.review.status import local
from harness.schedule import crontab, server_variables, systemd
from harness.trust.calibrate import calibrate
from harness.workspace import Workspace


@dataclass
class Installation:
    scheduler: str
    lanes: dict[str, list[str]]
    """Each lane's next runs."""
    files: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def _scheduled_lanes(workspace: Workspace) -> list[Cleared]:
    verdicts = [launch.clear(workspace.lane(name)) for name in workspace.lane_files]
    if violations := sorted({violation for verdict in verdicts if isinstance(verdict, list) for violation in verdict}):
        raise Refused("\n".join([*map(str, violations), "Nothing was installed."]))
    return [one for one in verdicts if isinstance(one, Cleared) and one.lane.schedule and one.lane.enabled]


async def install(workspace: Workspace, ledger: Ledger, scheduler: str | None, out: Path | None) -> Installation:
    cleared, zone, now = _scheduled_lanes(workspace), workspace.config.zone, time()
    lanes = [one.lane for one in cleared]
    scheduler = (
        scheduler
        or installs.current(ledger).scheduler
        or ("systemd" if out or await systemd.is_available() else "cron")
    )
    upcoming = {
        lane.name: [local(slot, zone) for slot in islice(cron.slots_after(str(lane.schedule), zone, now), 3)]
        for lane in lanes
    }
    result = Installation(scheduler, upcoming)
    units = systemd.units(workspace, cleared, now) if scheduler == "systemd" else {}
    block = crontab.block(workspace, lanes, now) if scheduler == "cron" else ""
    result.warnings += await _calibrate(workspace, ledger, lanes)
    config, secrets = workspace.config, [(one.lane.name, one.secrets) for one in cleared]
    if config.notify and config.notify.schedule:
        secrets.append(("notify", set(config.notify.secrets.values())))
    result.warnings += filter(
        None, (secret_advice(config, user, name, scheduler) for user, names in secrets for name in sorted(names))
    )
    result.warnings += filter(None, [_server_advice(workspace, scheduler)])
    if out and scheduler == "cron":
        files.save(out / "crontab", block.encode(), mode=0o644)
        result.files = [str(out / "crontab")]
    elif out:
        systemd.write(out, workspace, units)
        result.files = [str(out / name) for name in units]
    else:
        await _apply(workspace, ledger, units, block)
        installs.record(ledger, scheduler, str(zone), {lane.name: str(lane.schedule) for lane in lanes}, now)
        result.files = [str(systemd.unit_folder() / name) for name in units]
    result.warnings += filter(None, [systemd.lingering_advice() if units else None])
    return result


async def uninstall(workspace: Workspace, ledger: Ledger) -> list[str]:
    """Returns the lanes that had a timer. The ledger, the queue and the branches stay."""
    before = installs.current(ledger)
    await _apply(workspace, ledger, {}, "", every_scheduler=before.scheduler != "systemd")
    installs.record(ledger, None, "", {}, time())
    return sorted(before.schedules)


async def _apply(
    workspace: Workspace, ledger: Ledger, units: dict[str, str], block: str, every_scheduler: bool = False
) -> None:
    """The scheduler that is not wanted is cleared too, so that no lane fires from both."""
    if block:
        await crontab.apply(workspace, block)
    await systemd.apply(workspace, units)
    if not block and (installs.current(ledger).scheduler == "cron" or (every_scheduler and shutil.which("crontab"))):
        await crontab.apply(workspace, "")


async def _calibrate(workspace: Workspace, ledger: Ledger, lanes: Sequence[Lane]) -> list[str]:
    warnings = []
    for gate in dict.fromkeys(name for lane in lanes for name in not_live(ledger, lane)):
        if not (result := await calibrate(workspace, ledger, gate)).live:
            users = ", ".join(lane.name for lane in lanes if gate in not_live(ledger, lane))
            warnings.append(
                f"The gate {gate} is not live, so scheduled runs of {users} will be refused: "
                f"{'; '.join(result.shortcomings)}. See `harness calibrate {gate}`."
            )
    return warnings


def _server_advice(workspace: Workspace, scheduler: str) -> str | None:
    if workspace.config.serve.get("start", "manual") == "manual":
        return None
    if scheduler == "cron":
        return "Only systemd can start the model for you. Under cron, keep `harness serve-model` running."
    if withheld := server_variables.from_this_shell(workspace.vault()).withheld:
        return (
            f"The model's unit holds no secret, so it does not get {', '.join(withheld)}. "
            "If the download needs that, run `harness serve-model` once by hand."
        )
    return None


def secret_advice(config: Config, user: str, name: str, scheduler: str | None) -> str | None:
    source = config.secrets[name]
    if "env" in source or ("credential" in source and scheduler == "cron"):
        place = f"the variable {source['env']}" if "env" in source else "a systemd credential"
        return (
            f'{user} needs the secret "{name}" from {place}, which a timer does not have. '
            "Keep it in a file: {file: PATH}."
        )
    return None
