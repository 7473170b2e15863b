"""Fetch the embedded model, and the programs that it and the demo need, into the user's cache. No root is needed."""

import site
import sys
from collections.abc import Callable
from importlib import import_module, invalidate_caches, metadata
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from harness.errors import HarnessError
from harness.formats.text import one_line
from harness.host import locks, process
from harness.host.sandbox import downloaded_tools

Tell = Callable[[str], None]
_PACKAGES = {"ollama": "ollama * cpu*", "bwrap": "bubblewrap"}


async def _library(name: str, tell: Tell) -> ModuleType:
    """The `embedded` extra. Where it was not installed, it goes into the cache and not the user's environment."""
    folder = downloaded_tools() / f"python{sys.version_info.major}.{sys.version_info.minor}"
    if find_spec(name) is None and not (folder / "complete").exists():
        tell("Installing the downloaders, py-rattler and huggingface_hub.")
        wanted = [line.partition(";")[0] for line in metadata.requires("lane-harness") or () if '"embedded"' in line]
        pip = await process.system(
            sys.executable, "-m", "pip", "install", "-qU", "--target", folder, *wanted, timeout=900
        )
        if pip.code != 0:
            raise HarnessError(
                f'pip {pip.brief}. Install the extra from the harness\'s source: pip install ".[embedded]"'
            )
        (folder / "complete").touch()
    if find_spec(name) is None:
        site.addsitedir(str(folder))
        invalidate_caches()
    return import_module(name)


def program_path(name: str) -> Path:
    return downloaded_tools() / _PACKAGES[name].split()[0] / "bin" / name


async def program(name: str, tell: Tell) -> Path:
    path = program_path(name)
    prefix = path.parent.parent
    async with locks.held(downloaded_tools() / "lock", patience=3600):
        if not (prefix / "complete").exists():
            rattler = await _library("rattler", tell)
            tell(f"Downloading {prefix.name} from conda-forge.")
            try:
                records = await rattler.solve(
                    ["conda-forge"], [_PACKAGES[name]], virtual_packages=rattler.VirtualPackage.detect()
                )
                await rattler.install(
                    records, prefix, cache_dir=prefix.with_name("packages"), show_progress=sys.stderr.isatty()
                )
            except Exception as error:
                raise HarnessError(
                    f"cannot download {prefix.name}: {one_line(str(error))}. Check the network."
                ) from None
            (prefix / "complete").touch()
    return path


async def weights(name: str, tell: Tell) -> Path:
    if Path(name).expanduser().exists():
        return Path(name).expanduser().resolve()
    folder = downloaded_tools().with_name("models") / name.replace("/", "--")
    async with locks.held(downloaded_tools() / "lock", patience=3600):
        if not (folder / "complete").exists():
            hub = await _library("huggingface_hub", tell)
            tell(f"Downloading {name} from Hugging Face.")
            try:
                wanted = [
                    "*.safetensors",
                    "config.json",
                    "generation_config.json",
                    "tokenizer*",
                    "special_tokens_map.json",
                ]
                hub.snapshot_download(name, local_dir=folder, allow_patterns=wanted)
            except Exception as error:
                raise HarnessError(f"cannot download {name}: {one_line(str(error))}. Check the network.") from None
            (folder / "complete").touch()
    return folder
