"""The `lint` gate and its findings, with the real ruff and mypy."""

import shutil
import subprocess
import sys

import pytest
import yaml
from msgspec.structs import replace

from harness.declaration.lane import Gate
from harness.languages import LINTERS
from harness.policy import digest, lint_rules
from tests.support.model_server import call
from tests.support.projects import ONE_TRY, OUR_PYTHON, states
from tests.support.world import PROJECT, write

CART = "import os\nimport sys\n\n\ndef total(prices: list[int]) -> int:\n    return sum(prices)\n"
FILES = {"cart.py": CART, "ruff.toml": 'lint.select = ["F"]\n'}
FINDINGS = {"findings": "lint"}


def lint_lane(world, repo, linters="ruff", path=OUR_PYTHON["PATH"], mounts=(sys.prefix,), **keys):
    world.gate("lint", check="lint")
    keys = {"each": FINDINGS, "gates": ["lint"], "writes": ["*.py"], "budget": ONE_TRY, **keys}
    world.agent(repo, tools=["write_file"], mounts=list(mounts), env={"PATH": path, "LINTERS": linters}, **keys)


def stand_in(world, name, script):
    """Return the lane's keys for a linter that is a shell script."""
    write(world.home, {f"bin/{name}": f"#!/bin/sh\n{script}\n"})
    (world.home / "bin" / name).chmod(0o755)
    return {"path": f"{world.home}/bin:/usr/bin:/bin", "mounts": [f"{world.home}/bin", sys.prefix]}


def writes(*texts):
    return [step for text in texts for step in (call("write_file", path="cart.py", content=text), "Done.")]


def complaints(model):
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "user"][1:]


def test_an_item_is_held_to_its_finding_and_the_base_is_linted_once(world, model):
    # The cache keeps only what a run on the base wrote, so the stand-in fails after a second such run.
    counts = f'echo >> "$HARNESS_CACHE/runs"; [ $(wc -l < "$HARNESS_CACHE/runs") -le 2 ] && {sys.prefix}/bin/ruff "$@"'
    lint_lane(world, world.repo(FILES), budget={"attempts": 2}, **stand_in(world, "ruff", counts))
    first, _ = states(world, "lane")
    model.script(*writes(CART.replace("import sys\n", ""), CART.replace("import os\n", "")))
    shown = world.cli("show", world.propose("--item", first)["id"], "--json").stdout
    assert "It is still there: cart.py:1: F401" in complaints(model)[0]
    assert "ruff: 2 findings before, 1 after" in shown


def test_under_another_goal_old_findings_may_stay_and_none_may_be_new(world, model):
    lint_lane(world, world.repo(FILES), each=None, budget={"attempts": 2})
    model.script(*writes(f"{CART}print(re)\n", f'"""A cart."""\n\n{CART}'))
    assert world.propose()["files"] == ["cart.py"]
    assert "Undefined name `re`" in complaints(model)[0]


def test_two_repairs_are_judged_together_at_accept(world, model):
    repo = world.repo({**FILES, "cart.py": "import os\n", "till.py": "import os\n"})
    lint_lane(world, repo)
    ids = []
    for item in states(world, "lane"):
        model.script(call("write_file", path=item.partition(":")[0], content="A = 1\n"), "Done.")
        ids.append(world.propose("--item", item)["id"])
    repo.commit({"other.py": "import re\n"})
    world.cli("accept", *ids)
    assert [item.partition(":")[0] for item, state in states(world, "lane").items() if state == "due"] == ["other.py"]


def test_mypy_sees_a_change_of_the_same_size_in_the_same_second(world, model):
    source = "A: int = 'a'\nB: int = 123\n"
    # The stand-in puts every fresh file in one second.
    one_second = f'find . -name "*.py" -mmin -60 | xargs -r touch -d @2000000000; exec {sys.prefix}/bin/mypy "$@"'
    keys = stand_in(world, "mypy", one_second)
    lint_lane(world, world.repo({"cart.py": source}), "mypy", budget={"attempts": 3}, **keys)
    model.script(*writes("A: int = 123\nB: str = 123\n", "A: int = (12\nB: int = 123\n", source.replace("'a'", "123")))
    assert world.propose()["files"] == ["cart.py"]
    new, unchecked = complaints(model)
    assert "leaves this finding: cart.py:2" in new and "syntax" in unchecked


@pytest.mark.parametrize("each", [FINDINGS, None])
@pytest.mark.parametrize(
    ("linter", "script", "words"),
    [
        ("mypy", None, "mypy is not in the sandbox"),
        ("ruff", "echo '[]'; echo broken >&2; exit 2", "broken"),
        ("ruff", "echo All good", "on the base, ruff could not check"),
        ("mypy", "true", "on the base, mypy could not check"),
        ("mypy", "echo 'a.py: error: x'; echo 'Found 1 error in 1 file (checked 1 source file)'; exit 1", "a.py: e"),
        ("vet", "echo no module; exit 1", "no module"),
    ],
)
def test_a_linter_that_cannot_check_the_base_costs_no_model_call(world, model, each, linter, script, words):
    keys = stand_in(world, LINTERS[linter].program if script else "other", script)
    lint_lane(world, world.repo(FILES), linter, each=each, **keys)
    failed = world.cli("run", "lane", code=None)
    assert failed.returncode and words in " ".join((failed.stdout + failed.stderr).split()) and not model.requests


def test_check_and_doctor_name_what_a_lint_lane_lacks(world):
    repo = world.repo(FILES)
    lint_lane(world, repo, "jslint", each={"findings": "ok"})
    refusal = world.cli("check", code=None)
    assert all(words in refusal.stdout + refusal.stderr for words in ("set LINTERS", "with check: lint"))
    lint_lane(world, repo, path="/usr/bin:/bin")
    assert "ruff is not found inside the sandbox" in world.cli("doctor", code=1).stdout


@pytest.mark.parametrize(
    ("path", "before", "after", "words"),
    [
        ("a.py", "a  # noqa: F1\n", "a  # noqa: F1, F2\n", "F2` keeps"),
        ("a.py", "a: int\n", "a: Any\n", "`Any` keeps"),
        ("a.py", "def a(b): ...\n", "def c(b): ...\n", None),
        ("a.py", "a  # noqa\n", "b\nc  # noqa\n", None),
        ("a.py", "a\n", None, "a.py is gone"),
        ("a.pyi", None, "a: int\n", "decides what"),
        ("sub/ruff.toml", None, "", "decides what"),
        ("go.mod", "a", "b", "decides what"),
        ("a.go", "package a\n", "//go:build never\npackage a\n", "never` keeps"),
        ("a.go", "func (t T) A() {}\nfunc B() {}\n", "func B() {}\n", "A is gone"),
        ("a.md", "a\n", "# noqa\n", None),
    ],
)
def test_what_counts_as_silencing(path, before, after, words):
    found = list(lint_rules.silencing(path, before, after, [LINTERS["mypy"]]))
    assert [words in one for one in found] == ([True] if words else [])


def test_the_packages_lint_code_counts_in_no_other_gates_calibration(tmp_path, monkeypatch):
    def digests():
        digest._code_digest.cache_clear()
        return [digest.gate_digest(gate) for gate in (lint, replace(lint, check=None, command="true"))]

    lint = Gate("lint", "lint", None, 1, None, {}, {})
    before = digests()
    shutil.copytree(PROJECT / "harness", tmp_path / "harness", ignore=shutil.ignore_patterns("bundled"))
    monkeypatch.setattr(digest, "_PACKAGE", tmp_path / "harness")
    assert digests() == before
    (tmp_path / "harness/languages/go/linters.py").write_text("")
    after = digests()
    digest._code_digest.cache_clear()
    assert after[0] != before[0] and after[1] == before[1] == digest.digest([{}, {}])


def test_a_workspace_of_0_2_0_keeps_working_and_its_rejections_outlast_a_switch(world, model):
    def released(path):
        return subprocess.run(["git", "show", f"1ea384c:{path}"], cwd=PROJECT, capture_output=True, check=True).stdout

    odd = "\ufeffimport re\r\nif re:\r\n    print(é)\r\n    print(é)\r\n".encode()
    repo = world.repo({**FILES, "sub/é b.py": odd})
    lint_lane(world, repo, each=yaml.safe_load(released("lanes/fix-lint.yaml"))["each"])
    world.write({"gates/lint.yaml": released("gates/lint.yaml")})
    for script in ("scripts/lint", "gates/lint/lint"):
        world.write({script: released("scripts/lint")})
        (world.root / script).chmod(0o755)
    items = states(world, "lane")
    assert len(items) == 3
    model.script(*writes(CART.replace("import os\n", "")))
    world.cli("reject", world.propose("--item", next(iter(items)))["id"])
    model.script(call("write_file", path="sub/é b.py", content="A = 1\n"), "Done.")
    world.cli("reject", world.propose("--item", list(items)[2])["id"])
    before = states(world, "lane")
    lint_lane(world, repo)
    assert states(world, "lane") == before and list(before.values()) == ["rejected", "due", "rejected"]
