"""Switch off each boundary and each sandbox flag in turn: the test that holds it must then fail."""

import os
from functools import partial

import pytest

from harness.host import sandbox
from harness.policy.boundaries import BOUNDARIES
from tests.run import test_containment as containment
from tests.setup import test_check as check

HELD_BY = {
    **{name: partial(check.test_a_violation_means_no_worktree_and_no_request, boundary=name) for name in BOUNDARIES},
    **dict.fromkeys(
        [*sandbox.ISOLATION, " ".join(sandbox.NO_CAPABILITIES)],
        containment.test_the_sandbox_has_its_own_namespaces_and_no_privilege,
    ),
    **dict.fromkeys(
        [f"--remount-ro {folder}" for folder in sandbox.SEALED],
        containment.test_only_the_worktree_and_temporary_folders_can_be_written,
    ),
    "--unshare-net": containment.test_the_sandbox_has_no_network,
    "--die-with-parent": containment.test_the_sandbox_dies_with_the_harness,
}
if os.getuid():  # Only root has capabilities to drop.
    del HELD_BY["--cap-drop ALL"]


@pytest.mark.parametrize("guard", HELD_BY)
def test_a_test_fails_without(world, model, code, guard):
    world.launch["without"] = guard
    with pytest.raises((AssertionError, pytest.fail.Exception)) as failure:
        HELD_BY[guard](world, model, code)
    assert "bug in harness" not in str(failure.value)
    assert model.requests and not any("did not start" in result for result in model.tool_results())
