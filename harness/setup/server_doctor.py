"""Check what `serve-model` needs, without starting it."""

import os
import re
import shutil
import sys
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessError, Refused
from harness.formats.text import lossy
from harness.host import process, registries
from harness.host.process import CannotStart
from harness.schedule import systemd
from harness.setup import driver, last_start, serve, server_faults, server_plan
from harness.setup.model_doctor import Diagnosis
from harness.setup.server_plan import DEFAULT_WEIGHTS, ServerPlan
from harness.workspace import Workspace

_OLDEST_VLLM = (0, 36)
_GIB = 1 << 30
_DEFAULT_WEIGHTS_SIZE = int(22.7 * _GIB)
_SHARE_THAT_IS_LOADED = 0.88  # A checkpoint also holds parts that are not served, such as a vision tower.
_SEVERAL_CARDS = ("--tensor-parallel", "--pipeline-parallel", "-tp", "-pp")
_ASK_FOR_HEADERS = "import sysconfig; print(sysconfig.get_path('include', 'posix_prefix'))"
_ASK_FOR_VERSION = "from importlib.metadata import version; print(version('vllm'))"


class _Card(NamedTuple):
    number: str
    uuid: str
    name: str
    free: int


async def examine_server(workspace: Workspace) -> AsyncIterator[Diagnosis]:
    """Check what serving the model needs, unless it is plainly served by other means."""
    config = workspace.config
    model = config.models.get("default")
    if not config.serve and not (model and server_plan.can_serve(model)):
        return
    try:
        plan = server_plan.plan(config, None, None, workspace.root)
        is_running = _port_is_taken(plan)
        if is_running and not config.serve and not plan.rung:
            return
        program = None if plan.backend == "embedded" else plan.program()
        for finding in (*_last_start(plan), *_unit(workspace)):
            yield finding
        if program:
            async for finding in _needs(plan, program, is_running):
                yield finding
    except HarnessError as error:
        yield Diagnosis("fault" if config.serve else "warning", "server", str(error))


def _port_is_taken(plan: ServerPlan) -> bool:
    try:
        serve.require_free_port(plan)
    except Refused:
        return True
    return False


def _last_start(plan: ServerPlan) -> Iterator[Diagnosis]:
    if failure := last_start.read(plan.subject).failure:
        yield Diagnosis("warning", "server", f"when it last ran, {failure}")
    if plan.rung:
        text = f"it starts on {plan.place_on_ladder}. `harness serve-model --reset` tries the larger steps again."
        yield Diagnosis("ok", "server", text)


def _unit(workspace: Workspace) -> Iterator[Diagnosis]:
    if names := systemd.unpinned_server_variables(workspace):
        yield Diagnosis("warning", "server", f"its unit lacks this shell's {', '.join(names)}. Run `harness install`.")


async def _needs(plan: ServerPlan, program: Path, is_running: bool) -> AsyncIterator[Diagnosis]:
    size = _size_of_weights(plan)
    yield await _card(plan, None if is_running else size)
    yield _room(plan, size)
    if plan.backend == "vllm":
        python = shutil.which("python", path=program.resolve().parent) or sys.executable
        yield (version := await _version(program, python))
        if "+cu12" not in version.text and (fault := await driver.too_old()):
            yield Diagnosis("fault", "driver", fault)
        yield _compiler(plan)
        yield await _headers(python)


async def _visible_cards() -> list[_Card]:
    try:
        finished = await process.system(
            "nvidia-smi", "--query-gpu=index,uuid,name,memory.free", "--format=csv,noheader,nounits"
        )
    except CannotStart:
        raise HarnessError("there is no nvidia-smi") from None
    rows = re.findall(r"^(\d+), (\S+), (.+), (\d+)$", lossy(finished.stdout), re.MULTILINE)
    if finished.code != 0 or not rows:
        raise HarnessError(f"nvidia-smi {finished.brief}")
    cards = [_Card(number, uuid, name, int(mebibytes) << 20) for number, uuid, name, mebibytes in rows]
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        names = filter(None, map(str.strip, chosen.split(",")))
        cards = [card for name in names for card in cards if name == card.number or card.uuid.startswith(name)]
    if not cards:
        raise HarnessError(f"CUDA_VISIBLE_DEVICES={chosen} names no card")
    return cards


async def _card(plan: ServerPlan, size: int | None) -> Diagnosis:
    try:
        cards = await _visible_cards()
    except HarnessError as error:
        if plan.backend == "vllm":
            return Diagnosis("fault", "card", f"{error}. {server_faults.INSTALL_THE_DRIVER}")
        return Diagnosis("warning", "card", f"{error}, so llama-server may run on the CPU.")
    if plan.backend == "vllm" and not any(arg.replace("_", "-").startswith(_SEVERAL_CARDS) for arg in plan.args):
        cards = cards[:1]
    free, needed = sum(card.free for card in cards), int((size or 0) * _SHARE_THAT_IS_LOADED)
    text = f"{' and '.join(card.name for card in cards)}, with {_gib(free)} free"
    if free >= needed:
        return Diagnosis("ok", "card", f"{text} for about {_gib(needed)} of weights" if needed else text)
    can_spill = plan.backend != "vllm" or any(arg.startswith("--cpu-offload") for arg in plan.argv)
    advice = "Close the other programs that nvidia-smi shows, or choose smaller weights."
    return Diagnosis(
        "warning" if can_spill else "fault", "card", f"{text}, and the weights take {_gib(needed)}. {advice}"
    )


def _download_folder(plan: ServerPlan) -> Path:
    own_cache = os.environ.get("LLAMA_CACHE") if plan.backend == "llama-server" else None
    cache = Path(own_cache) if own_cache else registries.hugging_face_cache()
    return cache / f"models--{plan.weights.partition(':')[0].replace('/', '--')}"


def _size(path: Path) -> int:
    """Return a download's size. A file that is linked to from several places counts once."""
    found = {file.resolve() for file in (path, *path.rglob("*")) if file.is_file() and ".git" not in file.parts}
    return sum(file.stat().st_size for file in found)


def _size_of_weights(plan: ServerPlan) -> int | None:
    if plan.weights == DEFAULT_WEIGHTS["vllm"]:
        return _DEFAULT_WEIGHTS_SIZE
    if os.path.isabs(plan.weights):
        return _size(Path(plan.weights))
    folder = _download_folder(plan)
    is_whole = any(folder.glob("snapshots/*/*.safetensors")) or any(folder.glob("snapshots/**/*.gguf"))
    return _size(folder) if is_whole and not any(folder.glob("blobs/*.incomplete")) else None


def _room(plan: ServerPlan, size: int | None) -> Diagnosis:
    if os.path.isabs(plan.weights):
        if not os.path.exists(plan.weights):
            return Diagnosis("fault", "weights", f"{plan.weights} does not exist. Correct serve.weights.")
        return Diagnosis("ok", "weights", f"{plan.weights}, {_gib(size or 0)}")
    folder = _download_folder(plan)
    free = shutil.disk_usage(next(place for place in (folder, *folder.parents) if place.exists())).free
    missing = (size or _DEFAULT_WEIGHTS_SIZE) - _size(folder)
    if size and missing < size / 100:
        return Diagnosis("ok", "weights", f"{plan.weights} is in {folder.parent}")
    text = f"{plan.weights} is still to be downloaded, and {folder.parent} has {_gib(free)} free"
    if free < missing:
        wanted = f"It needs {_gib(missing)}" if size else "That may be too little"
        return Diagnosis("fault" if size else "warning", "weights", f"{text}. {wanted}: make room, or set HF_HOME.")
    return Diagnosis("warning", "weights", f"{text}. Run `harness serve-model` once by hand.")


async def _version(program: Path, python: str) -> Diagnosis:
    finished = await process.system(python, "-P", "-c", _ASK_FOR_VERSION)
    if finished.code != 0:  # A wrapper, then. Asking it is slow, since it loads PyTorch.
        finished = await process.system(program, "--version")
    found = re.search(r"^(?:vllm )?((\d+)\.(\d+)\S*)$", lossy(finished.stdout), re.MULTILINE | re.IGNORECASE)
    if not found:
        return Diagnosis("warning", "vllm", f"its version is unknown: {program} --version {finished.brief}")
    if (int(found[2]), int(found[3])) < _OLDEST_VLLM:
        oldest = ".".join(map(str, _OLDEST_VLLM))
        return Diagnosis("fault", "vllm", f"{found[1]} is older than {oldest}. {server_faults.UPGRADE_VLLM}")
    return Diagnosis("ok", "vllm", f"{found[1]}, at {program}")


def _compiler(plan: ServerPlan) -> Diagnosis:
    """Look for a C compiler as Triton does."""
    names = [os.environ["CC"]] if "CC" in os.environ else ["gcc", "clang"]
    for name in names:
        if found := shutil.which(name, path=plan.env.get("PATH")):
            return Diagnosis("ok", "compiler", found)
    text = f"vLLM needs a C compiler as it starts, and there is no {' or '.join(names)}."
    return Diagnosis("fault", "compiler", f"{text} {server_faults.INSTALL_A_COMPILER}")


async def _headers(python: str) -> Diagnosis:
    header = Path(os.fsdecode((await process.system(python, "-P", "-c", _ASK_FOR_HEADERS)).stdout).strip(), "Python.h")
    if header.is_file():
        return Diagnosis("ok", "headers", str(header))
    text = f"vLLM needs Python's headers as it starts, and there is no {header}."
    return Diagnosis("fault", "headers", f"{text} {server_faults.INSTALL_THE_HEADERS}")


def _gib(size: int) -> str:
    return f"{size / _GIB:.1f} GiB"
