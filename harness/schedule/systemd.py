"""User timers and services, from the templates in `systemd/`."""

import os
import pwd
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from string import Template

from platformdirs import user_config_path

from harness.errors import HarnessError, Refused
from harness.formats.duration import DAY
from harness.host import files, process
from harness.host.process import CannotStart
from harness.policy.launch import Cleared
from harness.schedule import calendar, pins, server_variables
from harness.workspace import Workspace

_TEMPLATES = Path(__file__).parent.parent / "bundled/systemd"
_SERVER_PROGRAMS = ("vllm", "llama-server", "gcc", "clang", "g++", "nvcc", "ninja", "nvidia-smi")


def unit_name(workspace: Workspace, lane: str) -> str:
    return f"harness-{workspace.name}-{lane}"


def _notify_unit_name(workspace: Workspace) -> str:
    return f"harness.{workspace.name}.notify"


def _model_unit_name(workspace: Workspace) -> str:
    return f"harness.{workspace.name}.model.service"  # With dots, it can never be a lane's.


def _word(text: str) -> str:
    escaped = text.replace("%", "%%")
    if re.fullmatch(r"[\w/.:=@+-]+", text):
        return escaped
    return '"' + escaped.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _lines(key: str, values: Iterable[str]) -> str:
    return "\n".join(f"{key}={value}" for value in values)


def _environment(variables: Mapping[str, str]) -> str:
    return _lines("Environment", (_word(f"{name}={value}") for name, value in variables.items()))


def _render(template: str, workspace: Workspace, args: Sequence[str], **values: object) -> str:
    program, *rest = pins.command(workspace, *args)
    defaults = {
        "workspace": workspace.name,
        "command": " ".join([_word(program), *(_word(word).replace("$", "$$") for word in rest)]),
        "environment": _environment(pins.environment(workspace)),
    }
    text = Template((_TEMPLATES / template).read_text()).substitute(defaults, **values)
    return f"{pins.mark(workspace)}\n" + re.sub(r"\n\n+(?!\[)", "\n", text)


def units(workspace: Workspace, lanes: Sequence[Cleared], now: float) -> dict[str, str]:
    config, made = workspace.config, {}
    model_unit, start = _model_unit_name(workspace), config.serve.get("start", "manual")
    for cleared in lanes:
        lane = cleared.lane
        name = unit_name(workspace, lane.name)
        needs_model = start != "manual" and any(model.name == "default" for model in lane.models)
        credentials = (config.secrets[secret].get("credential") for secret in sorted(cleared.secrets))
        made[f"{name}.service"] = _render(
            "lane.service",
            workspace,
            ("run", lane.name, "--scheduled"),
            lane=lane.name,
            model=f"Wants={model_unit}\nAfter={model_unit}" if needs_model else "",
            credentials=_lines("LoadCredential", filter(None, credentials)),
            backstop=int(config.max_wait + max(len(lane.repos), 1) * lane.budget.time + DAY / 2),
        )
        firings = _lines("OnCalendar", calendar.on_calendar(str(lane.schedule), config.zone, now))
        made[f"{name}.timer"] = _render("lane.timer", workspace, (), lane=lane.name, calendar=firings)
    catch_up = f"harness.{workspace.name}.catch-up"
    if lanes:
        made[f"{catch_up}.service"] = _render("catch-up.service", workspace, ("catch-up", "--systemd"))
    if chances := calendar.second_chances((str(cleared.lane.schedule) for cleared in lanes), now):
        times = (time for chance in chances for time in calendar.on_calendar(chance, config.zone, now))
        made[f"{catch_up}.timer"] = _render("catch-up.timer", workspace, (), calendar=_lines("OnCalendar", times))
    if config.notify and config.notify.schedule:
        name, secrets = _notify_unit_name(workspace), sorted(set(config.notify.secrets.values()))
        loads = _lines("LoadCredential", filter(None, (config.secrets[one].get("credential") for one in secrets)))
        made[f"{name}.service"] = _render("notify.service", workspace, ("notify",), credentials=loads)
        firings = _lines("OnCalendar", calendar.on_calendar(config.notify.schedule, config.zone, now))
        made[f"{name}.timer"] = _render("notify.timer", workspace, (), calendar=firings)
    if config.peers:
        outbox = f"harness.{workspace.name}.outbox"
        made[f"{outbox}.service"] = _render("outbox.service", workspace, ("catch-up", "--asks"))
        made[f"{outbox}.timer"] = _render("outbox.timer", workspace, ())
    if start != "manual":
        made[model_unit] = _model_unit(workspace, start)
    return made


def _model_unit(workspace: Workspace, start: str) -> str:
    variables = pins.printable(server_variables.from_this_shell(workspace.vault()).pinned)
    programs = (*_SERVER_PROGRAMS, variables.get("CC", "cc"))
    return _render(
        "model.service",
        workspace,
        ("serve-model",),
        environment=_environment({**pins.environment(workspace, *programs), **variables}),
        lifetime="StopWhenUnneeded=yes" if start == "on_demand" else "",
        install="[Install]\nWantedBy=default.target" if start == "always" else "",
    )


def unpinned_server_variables(workspace: Workspace) -> list[str]:
    """Those of this shell's that the model's installed unit lacks, or has with another value."""
    unit = unit_folder() / _model_unit_name(workspace)
    if not unit.is_file():
        return []
    lines = unit.read_text(errors="replace").split("\n")
    wanted = server_variables.from_this_shell(workspace.vault()).pinned
    return [name for name, value in wanted.items() if _environment({name: value}) not in lines]


def unit_folder() -> Path:
    return user_config_path("systemd") / "user"


def ours_in(folder: Path, workspace: Workspace) -> list[str]:
    paths = (path for path in sorted(folder.glob("harness[.-]*")) if path.is_file())
    our_state = _environment({"HARNESS_STATE_DIR": str(workspace.state.root)})
    lines = {path.name: path.read_text(errors="replace").split("\n") for path in paths}
    # A timer names no state folder, but has the same first line as its service.
    with_our_state = {unit[0] for unit in lines.values() if our_state in unit}
    return [name for name, unit in lines.items() if pins.is_ours(unit[0], workspace, unit[0] in with_our_state)]


def write(folder: Path, workspace: Workspace, wanted: Mapping[str, str]) -> list[str]:
    """Make the folder hold exactly these units of the workspace. Returns those that changed."""
    ours = ours_in(folder, workspace)
    if taken := [name for name in wanted if name not in ours and (folder / name).exists()]:
        raise Refused(f"{folder / taken[0]} is not this workspace's. Give the workspace another name in harness.yaml.")
    changed = [name for name, text in wanted.items() if name not in ours or (folder / name).read_text() != text]
    for name in changed:
        files.save(folder / name, wanted[name].encode(), mode=0o644)
    for name in set(ours) - set(wanted):
        (folder / name).unlink()
    return changed


async def systemctl(*args: str) -> str:
    finished = await process.system("systemctl", "--user", *args)
    if finished.code != 0:
        raise HarnessError(f"systemctl --user {args[0]} {finished.brief}")
    return finished.output


async def is_available() -> bool:
    try:
        return (await process.system("systemctl", "--user", "show-environment")).code == 0
    except CannotStart:
        return False


async def apply(workspace: Workspace, wanted: Mapping[str, str]) -> None:
    folder = unit_folder()
    orphans = [name for name in ours_in(folder, workspace) if name not in wanted]
    if not (wanted or orphans):
        return
    if not await is_available():
        raise HarnessError("systemctl --user does not answer here. Log in to a session that has it, or use --cron.")
    if orphans:
        await systemctl("disable", *orphans)
        # A lane's service is left to finish the run that it is in.
        if stoppable := [name for name in orphans if name.endswith(".timer") or name.startswith("harness.")]:
            await systemctl("stop", *stoppable)
    changed = write(folder, workspace, wanted)
    await systemctl("daemon-reload")
    if (model_unit := _model_unit_name(workspace)) in wanted:
        with suppress(HarnessError):  # It is not loaded, so it has not given up either.
            await systemctl("reset-failed", model_unit)
    if enabled := [name for name, text in wanted.items() if "[Install]" in text]:
        await systemctl("enable", *enabled)
    if timers := [name for name in enabled if name.endswith(".timer")]:
        await systemctl("start", *timers)
    if restarted := [name for name in enabled if name in changed and not name.endswith(".catch-up.service")]:
        await systemctl("restart", "--no-block", *restarted)


def lingering_advice() -> str | None:
    user = pwd.getpwuid(os.getuid()).pw_name
    if Path("/var/lib/systemd/linger", user).exists():
        return None
    return (
        f"Lingering is off, so the timers fire only while you are logged in. Turn it on: loginctl enable-linger {user}"
    )
