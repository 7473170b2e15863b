"""`init` has the lanes run the tests that the owner runs, and never fewer."""

import pytest
import yaml

PASSING = (
    "import unittest\n\n\nclass Tests(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(1, 1)\n"
)
SHOP = {"shop/__init__.py": "", "tests/test_cart.py": PASSING, "extra/test_fuzz.py": "import not_installed\n"}
CI = ".github/workflows/ci.yml"


def init(world, files, *args):
    return world.json("init", "--repo", world.repo(files).path, "--lane", "repair-code", *args)


def counts(report):
    return [(one["passed"], one["failed"]) for one in report["tests"]]


@pytest.mark.parametrize(
    ("recipes", "paths"),
    [
        (
            {CI: "- name: Test with pytest\n  run: |\n    pip install pytest\n    cd tests/ && py.test --cov shop\n"},
            "tests",
        ),
        ({"tox.ini": "deps = pytest\ncommands = python -m pytest -v {posargs:tests}\n"}, "tests"),
        ({"Makefile": "test:\n\tpytest -k 'fast' \\\n\t  --cov shop tests/\n"}, "shop tests"),
        ({CI: "run: pytest --cov shop\n"}, None),
        ({CI: "run: pytest tests $MORE\n"}, None),
        ({CI: "run: pytest tests\n", "Makefile": "all:\n\tpytest\n"}, None),
        ({CI: "run: pip install . && pytest\nrun: pytest tests\n"}, None),
        ({CI: "run: pytest tests\nrun: python extra/test_fuzz.py\n"}, None),
        ({CI: "run: pytest tests extra\n"}, None),
        ({"Makefile": "smoke:\n\tpytest tests\nall:\n\t$(PYTEST)\n"}, None),
        ({CI: "run: pytest tests\nrun: hatch run test\n"}, None),
        ({CI: "run: pytest tests\nrun: python -m unittest discover\n"}, None),
        ({CI: "working-directory: shop\nrun: pytest tests\n"}, None),
        ({CI: "run: pytest --doctest-modules -v shop/__init__.py\n"}, None),
        ({CI: "run: pytest tests\n", "pytest.ini": "[pytest]\ntestpaths = tests extra\n"}, None),
    ],
)
def test_pytest_is_kept_to_some_paths_only_if_every_command_is(world, recipes, paths):
    init(world, {**SHOP, **recipes}, "--no-tests")
    options = yaml.safe_load((world.root / "lanes/repair-code.yaml").read_text())["env"].get("PYTEST_ADDOPTS")
    assert (options and options.partition("=")[2].strip("'")) == paths


def test_a_file_that_the_owner_never_runs_is_no_failure(world):
    report = init(world, {**SHOP, "tests/test_plain.py": "def test_it():\n    assert 1\n", CI: "run: pytest tests\n"})
    assert counts(report) == [(2, 0)]
    assert "extra/test_fuzz.py" in " ".join(report["advice"])


def test_unittest_does_not_run_a_script_whose_name_only_begins_with_test(world):
    files = {
        "shop/__init__.py": "",
        "tests/testCart.py": PASSING,
        "testpypi_upload.py": "raise SystemExit('TestPyPI')\n",
    }
    report = world.json(
        "init", "--repo", world.repo(files).path, "--lane", "repair-code", env={"PATH": "/usr/bin:/bin"}
    )
    assert counts(report) == [(1, 0)]
