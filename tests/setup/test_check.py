import pytest
import yaml

from harness.policy.tools import BUILT_IN
from tests.support.world import PROJECT


def test_check_needs_no_repo_model_or_state(world):
    world.transform("/no/such/repo")
    assert world.json("check", world.root / "lanes", cwd=world.home) == {"lanes": 1, "violations": []}
    assert not world.state.exists()


def test_a_violation_has_a_file_a_line_a_cause_and_a_fix(world):
    world.agent("r", tools=["read_file", "cronjob"])
    line = (world.root / "lanes/lane.yaml").read_text().split("\n").index("- cronjob") + 1
    message = '"cronjob" is never available to a lane. Remove it from tools.'
    assert f"lanes/lane.yaml:{line}: wall: {message}" in world.cli("check", code=1).stdout
    assert f"::error file=lanes/lane.yaml,line={line},title=wall::" in world.cli("check", "--github", code=1).stdout
    assert world.json("check", code=1)["violations"] == [
        {"file": "lanes/lane.yaml", "line": line, "boundary": "wall", "message": message}
    ]


def test_no_lane_is_exit_2(world):
    assert world.json("check", code=2)["lanes"] == 0
    world.cli("check", "nowhere", code=2)


@pytest.mark.parametrize("path", ["harness.yaml", "gates/ok.yaml", "."])
def test_any_file_of_a_workspace_stands_for_its_lanes(world, path):
    world.transform("r")
    world.write({"gates/ok.yaml": "check: nothing"})
    assert [one["boundary"] for one in world.json("check", path, code=1)["violations"]] == ["gate_chain"]


def test_the_commit_hook_passes_an_unrelated_script_and_blocks_a_deleted_gate(world):
    [hook] = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_text())
    assert hook["always_run"] and not hook["pass_filenames"]
    command = [*hook["entry"].split()[1:], *hook["args"]]
    repo = world.repo({"scripts/deploy.sh": "#!/bin/sh\n"})
    world.cli(*command, cwd=repo.path)
    world.root = world.root.rename(repo.path / "night")
    world.transform("r")
    repo.git("add", ".")
    world.write({"lanes/draft.yaml": "not ready"})
    assert "1 lane checked: clean" in world.cli(*command, cwd=repo.path).stdout
    repo.git("rm", "--cached", "night/gates/ok.yaml")
    assert "git add night/gates/ok.yaml" in world.cli(*command, cwd=repo.path, code=1).stdout
    (world.root / "gates/ok.yaml").unlink()
    assert ": gate_chain: " in world.cli(*command, cwd=repo.path, code=1).stdout


def test_a_lane_in_two_files_is_refused(world):
    world.script("true")
    world.write({"lanes/lane.yml": "kind: script\ncommand: 'false'"})
    assert "Keep one" in world.run("refused")["reason"]


def test_check_and_the_run_agree_on_a_script_that_is_gone(world, code):
    world.script("sh scripts/job --now")
    assert "scripts/job does not exist" in world.cli("check", code=1).stdout
    assert "scripts/job does not exist" in world.run("refused")["reason"]
    world.agent(code, prepare=["scripts/job"])
    world.cli("check", code=1)
    code.commit({"scripts/job": "#!/bin/sh\n"})
    world.cli("check")


def test_a_wrong_value_is_quoted_as_it_was_typed(world, code):
    world.agent(code, kind="агент")
    assert 'but it is "агент"' in world.run("refused")["reason"]


VIOLATIONS = {
    "toolset": {"tools": list(BUILT_IN)},
    "wall": {"tools": ["read_file", "memory"]},
    "reversible_tools": {"tools": ["execute_code"], "reversibility": "R2"},
    "landing": {"tools": ["read_file"], "reversibility": "R0"},
    "reversibility": {"tools": ["read_file"], "reversibility": "R3"},
    "gate_chain": {"gates": []},
}
"""Nothing else refuses any of these."""


@pytest.mark.parametrize("boundary", VIOLATIONS)
def test_a_violation_means_no_worktree_and_no_request(world, model, code, boundary):
    world.agent(code, **VIOLATIONS[boundary])
    world.cli("approve", "lane", "--yes", code=None)
    run = world.run("refused")
    assert f": {boundary}: " in run["reason"]
    assert (run["exit_code"], model.requests, world.leftovers()) == (78, [], [])
    assert world.json("log") == [run]


@pytest.mark.parametrize("text", ["", "kind: script\n---\nkind: script\n"])
def test_a_broken_lane_is_recorded_and_the_others_still_run(world, text):
    world.script("true")
    world.write({"lanes/broken.yaml": text})
    world.run("refused", lane="broken")
    world.run("succeeded")
    assert [run["outcome"] for run in world.json("log")] == ["succeeded", "refused"]
