"""Have every Python process of a run of the tests load one of the programs in `sandbox/`."""

from collections.abc import Mapping
from pathlib import Path

from harness.languages.runner import Aid


def at_startup(program: str, env: Mapping[str, str], folder: str) -> Aid:
    code = (Path(__file__).with_name("sandbox") / program).read_bytes()
    return Aid({"PYTHONPATH": ":".join(filter(None, (folder, env.get("PYTHONPATH"))))}, {"sitecustomize.py": code})
