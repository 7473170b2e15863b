"""Each peer is installed, when it is first needed, in a Python environment of its own."""

import subprocess
import sys
import venv
from pathlib import Path

from tests.support.world import PROJECT


def installed(requirement: str) -> Path:
    """The folder of its programs."""
    folder = PROJECT / ".cache/peers" / requirement.replace("==", "-")
    if not (done := folder / "complete").exists():
        venv.create(folder, with_pip=True, symlinks=True)
        subprocess.run([folder / "bin/pip", "install", "-qq", requirement], check=True, stdout=sys.stderr)
        done.touch()
    return folder / "bin"
