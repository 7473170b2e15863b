"""The shipped lane `fix-branches`, on a project whose package is installed from a folder beside it."""

import sys

import pytest

from tests.support.model_server import call
from tests.support.projects import ONE_TRY, OUR_PYTHON, add_lane, states
from tests.support.world import write

LANE = "fix-branches"
INDEX = {
    "1/shapes/__init__.py": 'def area(w, h):\n    """Deprecated: use surface."""\n    return w * h\n',
    "1/shapes-1.0.dist-info/RECORD": "shapes/__init__.py,,\n",
    "2/shapes/__init__.py": "from shapes.flat import surface\n",
    "2/shapes/flat.py": "def surface(*, width: int, height: int) -> int:\n    return width * height\n",
    "2/shapes-2.0.dist-info/RECORD": "shapes/__init__.py,,\n",
}
OLD = "from shapes import area\n\n\ndef square(n):\n    return area(n, n)\n"
NEW = "from shapes import surface\n\n\ndef square(n):\n    return surface(width=n, height=n)\n"
TESTS = """\
import pytest
from app import square
def test_two(): assert square(2) == 4
def test_red_on_main(): assert square(0) == 1
def test_skipped_on_main(): pytest.skip("no printer")
"""


def project(world, more):
    write(index := world.folder / "index", INDEX)
    repo = world.repo({"src/app.py": OLD, "tests/test_app.py": TESTS, "pin": "1", "deps.lock": "0\n", **more})
    repo.git("switch", "-qc", "fix/harmless")
    repo.commit({"README": "Hello\n"})
    repo.git("switch", "-qc", "fix/shapes", "main")
    repo.commit({"pin": "2", "deps.lock": "".join(f"sha256:{n}\n" for n in range(9000))}, "Raise shapes")
    setup = {"command": f"cp -r {index}/$(cat pin) .deps", "inputs": ["pin"], "outputs": [".deps"]}
    keys = {
        "base": "fix/*",
        "fetch": False,
        "setup": setup,
        "mounts": [sys.prefix, str(index)],
        "tools": ["write_file"],
    }
    keys |= {"env": {**OUR_PYTHON, "PYTHONPATH": ".deps"}, "gates": ["tests"], "writes": ["src/**"]}
    add_lane(world, LANE, repo, budget={**ONE_TRY, "attempts": 2}, **keys)
    return repo


@pytest.mark.parametrize("more", [{}, {"tests/conftest.py": "import app\n"}], ids=["a file", "no test at all"])
def test_a_raised_pin_is_mended_on_its_branch_though_it_stops_tests_from_loading(world, model, more):
    repo = project(world, more)
    skipping = "import pytest\n\n\ndef square(n):\n    pytest.skip()\n"
    model.script(
        *(reply for text in (skipping, NEW) for reply in (call("write_file", path="src/app.py", content=text), "Done."))
    )
    run = world.run("proposed", lane=LANE)
    assert "fix/harmless: nothing is due. What fails here fails on main too" in run["reason"]
    told = model.requests[0]["messages"][1]["content"]
    for fact in (
        "cannot import name 'area'",
        "- Raise shapes",
        "+2",
        "shapes is now 2.0, and was 1.0",
        "area is gone (Deprecated: use surface.)",
        "def surface(*, width: int, height: int) -> int",
    ):
        assert fact in told
    assert "sha256" not in told and "deps.lock" in told
    assert "a skip is no pass" in model.requests[2]["messages"][-1]["content"]

    assert states(world, LANE) == {"fix/shapes": "pending"}
    repo.commit({"README": "Moved on\n"})
    assert "after the gates passed" in world.cli("accept", run["proposals"][0]).stdout
    assert (repo.blob("fix/shapes", "src/app.py").decode(), repo.blob("main", "src/app.py").decode()) == (NEW, OLD)
    world.run("no_change", lane=LANE)


def test_a_default_branch_whose_tests_cannot_run_is_a_fault_and_no_item(world, model):
    project(world, {"tests/conftest.py": "raise SystemError('no database')\n"})
    assert "cannot be compared with main" in world.run("failed", lane=LANE)["reason"]
    assert model.requests == []
