"""Switch off each boundary and each sandbox flag in turn: the test that holds it must then fail."""

import json
import os
import subprocess
import sys

import pytest

from harness.host import sandbox
from harness.policy.boundaries import BOUNDARIES
from tests.support.world import PROJECT

CONTAINMENT = "tests/run/test_containment.py::test_"
PRIVILEGE = CONTAINMENT + "the_sandbox_has_its_own_namespaces_and_no_privilege"
HELD_BY = {
    **{name: f"tests/setup/test_check.py -k no_worktree_and_no_request[{name}-" for name in BOUNDARIES},
    **dict.fromkeys([*sandbox.ISOLATION, " ".join(sandbox.NO_CAPABILITIES)], PRIVILEGE),
    **{
        f"--remount-ro {folder}": CONTAINMENT + "only_the_worktree_and_temporary_folders_can_be_written"
        for folder in sandbox.SEALED
    },
    "--unshare-net": CONTAINMENT + "the_sandbox_has_no_network",
    "--die-with-parent": CONTAINMENT + "the_sandbox_dies_with_the_harness",
}
if os.getuid():  # Only root has capabilities to drop.
    del HELD_BY["--cap-drop ALL"]


@pytest.mark.parametrize("guard", HELD_BY)
def test_a_test_fails_without(guard, tmp_path):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--disable-plugin-autoload",
        "-p",
        "xdist",
        "-p",
        "no:cacheprovider",
        f"--basetemp={tmp_path}/inner",
        *HELD_BY[guard].split(),
    ]
    env = {**os.environ, "LAUNCH": json.dumps({"without": guard})}
    done = subprocess.run(command, cwd=PROJECT, env=env, capture_output=True, text=True)
    assert "1 failed" in done.stdout and ("AssertionError" in done.stdout or "DID NOT RAISE" in done.stdout), (
        done.stdout
    )
