"""A proposal keeps what the gates showed of it, and claims no more."""

import asyncio

import pytest

from harness.checks.subject import Subject
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate, Work
from harness.gates.verdict import Passed, Verdict
from harness.host.state import State
from harness.ledger import store
from harness.ledger.events import ProposedItem
from harness.policy.fence import Diff
from harness.policy.goals import AllPass, KeepGreen, Mend
from harness.policy.states import GateStatus
from harness.proposals.land import Proposer
from harness.workspace import Workspace
from tests.support.model_server import call
from tests.support.projects import ONE_TRY, add_lane
from tests.support.world import write

TEST = "import unittest, calc\nclass Sums(unittest.TestCase):\n    def test_one(self): self.assertEqual(calc.ONE, 1)\n"


def land(world, goals, verdict):
    """Returns a report's content as the ledger holds it, after it has passed with this verdict."""

    async def propose():
        workspace, state = Workspace(world.root), State(world.state)
        lane, vault = workspace.cleared("lane").lane, workspace.vault()
        async with store.connect(state) as ledger, state.scratch() as folder:
            area = await WorkArea.open(folder, state, vault, lane, None, None, None)
            works = [Work(ProposedItem(str(n), "", "", "", goal=goal), Subject(b"x")) for n, goal in enumerate(goals)]
            passed = Passed(Candidate(area.base.commit, Diff(area.base.commit), works), [verdict])
            return (await Proposer(ledger, lane, area, vault, "r1", None, False).propose(passed, "")).content

    world.transform(None, inputs=None, prepare="echo", landing="inbox")
    world.cli("log")
    return asyncio.run(propose())


@pytest.mark.parametrize(
    ("goals", "credited"),
    [
        ([Mend("a.py", ("a1", "a2"))], [("a1",)]),
        ([Mend("a.py", ("a1",)), Mend("b.py", ("b1",)), KeepGreen()], [("a1",), ("b1",), ()]),
        ([AllPass()], [("a1", "b1")]),
        ([AllPass(), AllPass()], [(), ()]),
    ],
)
def test_an_item_is_credited_only_with_its_own_tests_that_were_seen_mended(world, goals, credited):
    content = land(world, goals, Verdict("tests", GateStatus.PASS, mended=["a1", "b1"], caveats=["No test runs it."]))
    assert [item.tests for item in content.items] == credited
    assert [list(evidence.caveats) for evidence in content.verdicts] == [["No test runs it."]]


def test_a_repair_that_is_edited_over_the_gates_word_no_longer_claims_its_tests(world, model):
    repo = world.repo({"src/calc.py": "ONE = 2\n", "tests/test_calc.py": TEST})
    add_lane(world, "fix-failing-tests", repo, mounts=[], env={"PATH": "/usr/bin:/bin"}, budget=ONE_TRY)
    model.script(call("edit_file", path="src/calc.py", old="2", new="1"), "Done.")
    proposal = world.propose(lane="fix-failing-tests")
    [[mended]] = [item["tests"] for item in proposal["items"]]
    assert mended.endswith("test_one")
    write(world.home, {"editor": '#!/bin/sh\necho "ONE = 3" > "$1"\n'})
    world.cli("edit", proposal["id"], "--anyway", env={"EDITOR": f"{world.home}/editor"})
    edited = world.proposal(proposal["id"])
    assert (edited["overruled"], edited["items"][0]["tests"]) == (["tests"], [])
