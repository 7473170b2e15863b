"""A Rust toolchain for the live tests."""

import asyncio
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

from harness.host import registries
from harness.host.sandbox import downloaded_tools


@cache
def rust_home():
    """The machine's own toolchain, if that is recent and has clippy and rustfmt, and else conda-forge's."""
    with suppress(FileNotFoundError, subprocess.CalledProcessError):
        home = Path(subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip())
        minor = int(subprocess.check_output([home / "bin/cargo", "--version"], text=True).split(".")[1])
        if minor >= 85 and all((home / "bin" / name).exists() for name in ("cargo-clippy", "rustfmt")):
            return home
    if not ((prefix := downloaded_tools() / "rust") / "bin/cargo").exists():
        asyncio.run(registries.install_from_conda_forge(["rust >=1.85"], prefix))
    return prefix
