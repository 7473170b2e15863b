"""Replies that repeat and change the parts of the real sources which come with each toolchain."""

import asyncio
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.host import registries
from harness.host.sandbox import downloaded_tools
from tests.support import repeats
from tests.support.world import write


def test_go():
    root = Path(subprocess.check_output(["go", "env", "GOROOT"], text=True).strip())
    repeats.check_sample(root.glob("src/[a-e]*/*.go"), 15)


@pytest.mark.parametrize("suffix", [".js", ".ts"])
def test_scripts(tmp_path, suffix):
    """npm has no TypeScript of its own, so that grammar reads its JavaScript."""
    npm = Path(shutil.which("npm")).resolve().parents[1]
    write(tmp_path, {path.stem + suffix: path.read_text() for path in sorted(npm.glob("lib/**/*.js"))})
    repeats.check_sample(tmp_path.iterdir(), 15)


def test_rust():
    """Not every toolchain has the standard library's sources, so they come from conda-forge."""
    prefix = downloaded_tools() / "rust-src"
    if not (library := prefix / "lib/rustlib/src/rust/library").exists():
        asyncio.run(registries.install_from_conda_forge(["rust-src"], prefix))
    repeats.check_sample((path for path in library.glob("std/src/**/*.rs") if "test" not in path.name), 15)
