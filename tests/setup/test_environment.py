"""The sandbox's tests are the owner's tests: with their generated files and their pins, or not at all."""

import subprocess
import sys

import pytest
import yaml

from tests.support.model_server import call
from tests.support.projects import ONE_TRY, add_lane, faults, states
from tests.support.world import write

FIX = "fix-failing-tests"
SYSTEM = {"PATH": "/usr/bin:/bin"}
CART = "def total(prices):\n    return sum(prices)\n"


def cases(**bodies):
    methods = "".join(f"    def test_{name}(self):\n        {body}\n" for name, body in bodies.items())
    return f"import os, socket, unittest\n\n\nclass Tests(unittest.TestCase):\n{methods}"


SHOP = {
    "shop/__init__.py": CART,
    "tests/test_cart.py": cases(total="import shop; self.assertEqual(shop.total([1, 2]), 3)"),
}


def init(world, repo, *args, env=SYSTEM, code=0):
    return world.json("init", "--repo", repo.path, *args, env=env, code=code)


def mounts_of(world, lane=FIX):
    return yaml.safe_load((world.root / f"lanes/{lane}.yaml").read_text()).get("mounts")


def environment(folder, **versions):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    [packages] = folder.glob("lib/*/site-packages")
    write(packages, {f"{name}-{version}.dist-info/METADATA": "" for name, version in versions.items()})
    return packages


def task_lane(world, repo, **keys):
    world.gate("ok", check="tests_ran", runner="unittest")
    world.agent(repo, each={"asked": True}, writes=["**"], budget=ONE_TRY, **keys)
    world.cli("ask", "lane", "Change it.")


def attempt(world, model, outcome, files):
    model.script(*(call("write_file", path=path, content=text) for path, text in files.items()), "Done.")
    return world.run(outcome)


def test_init_brings_in_what_the_tests_need_and_no_secret(world):
    tests = cases(version="import shop._version", prices="open('data/prices.csv').close()", key="os.environ['API_KEY']")
    repo = world.repo({**SHOP, "tests/test_more.py": tests, ".gitignore": "_*.py\n!__init__.py\ndata\n.env\nnotes\n"})
    write(repo.path, {"shop/_version.py": "v = 1\n", "data/prices.csv": "1\n", "notes/a.txt": "Unused.\n"})
    write(repo.path, {".env": "API_KEY=sesame-sesame\n", "shop/_keys.py": '# Generated.\nPASSWORD = "sesame-sesame"\n'})
    report = init(world, repo, "--lane", FIX)
    assert mounts_of(world) == report["mounts"] == ["shop/_version.py", "data"]
    assert [(one["base"], one["passed"], one["failed"]) for one in report["tests"]] == [("main", 3, 1)]
    assert "API_KEY from .env" in report["advice"][0] and "sesame" not in str(report)
    assert states(world, FIX) == {"tests/test_more.py::Tests::test_key": "left_out"}


@pytest.mark.parametrize("importer", ["shop/other.py", "shop/__init__.py"], ids=["some tests", "all tests"])
def test_a_generated_file_that_the_lane_lacks_is_no_item(world, model, importer):
    files = {**SHOP, "shop/other.py": "", "tests/test_other.py": cases(other="import shop.other")}
    repo = world.repo({**files, importer: f"from . import _version\n{CART}", ".gitignore": "_version.py\n"})
    add_lane(world, FIX, repo, path=SYSTEM["PATH"])
    write(repo.path, {"shop/_version.py": "v = 1\n"})
    assert "mounts: shop/_version.py" in world.run("refused", lane=FIX)["reason"]
    assert not model.requests
    assert "mounts: shop/_version.py" in faults(world)


def test_a_test_that_the_sandbox_cannot_pass_is_left_out_and_makes_a_caveat(world, model):
    tests = cases(package="import yaml", network="raise socket.gaierror(-3, 'Temporary failure in name resolution')")
    repo = world.repo({**SHOP, "tests/test_more.py": tests, "requirements-dev.txt": "PyYAML\n", ".gitignore": "v\n"})
    environment(repo.path / "v")
    task_lane(world, repo, mounts=["v"], env={"PATH": "v/bin:/usr/bin:/bin"})
    run = attempt(world, model, "proposed", {"shop/__init__.py": CART.replace("prices", "costs")})
    assert "guard nothing" in str(world.proposal(run["proposals"][0])["caveats"])
    assert "requirements-dev.txt asks for pyyaml" in faults(world) and "test_network" not in faults(world)


def test_a_module_that_is_secret_or_not_committed_is_named(world):
    tests = cases(secret="import shop.local_settings", new="from shop import new", absent="import shop.later")
    repo = world.repo({**SHOP, "tests/test_more.py": tests, ".gitignore": "local_settings.py\n"})
    write(repo.path, {"shop/local_settings.py": "", "shop/new.py": ""})
    advice = " ".join(init(world, repo, "--lane", FIX)["advice"])
    assert "shop/local_settings.py, which may hold secrets" in advice and "shop/new.py, which is not comm" in advice
    assert "test_absent" not in advice and states(world, FIX)["tests/test_more.py"] == "due"


def test_a_mounted_build_is_never_tested_for_other_sources(world, model):
    repo = world.repo({**SHOP, "shop/fast.c": "int n = 1;\n", ".gitignore": "*.so\n"})
    write(repo.path, {"shop/fast.so": b"\0"})
    task_lane(world, repo, mounts=["shop/*.so"])
    assert "shop/fast.so, which is built" in attempt(world, model, "gate_failed", {"shop/fast.c": "\n"})["reason"]
    repo.commit({"shop/fast.c": "int n = 2;\n"})
    assert "was not built from shop/fast.c" in world.run("refused")["reason"]
    write(repo.path, {"shop/fast.so": b"\0\0"})
    attempt(world, model, "proposed", {"shop/__init__.py": CART.replace("prices", "costs")})


def manifest(pin, description="A shop."):
    return {"pyproject.toml": f'[project]\nname = "shop"\ndescription = "{description}"\ndependencies = ["{pin}"]\n'}


def test_a_base_with_other_pins_than_the_environments_is_refused(world, model):
    repo = world.repo({**SHOP, **manifest("shapes>=1"), ".gitignore": ".venv\n"})
    environment(repo.path / ".venv", shapes="1.0")
    repo.git("checkout", "-qb", "raised")
    repo.commit(manifest("shapes>=2"))
    repo.git("checkout", "-q", "main")
    task_lane(world, repo, mounts=[".venv"], base="raised")
    assert "pyproject.toml on raised has other pins than in your checkout (shapes)" in world.run("refused")["reason"]
    repo.git("merge", "-q", "raised")
    assert "pyproject.toml on raised asks for: shapes is 1.0, not >=2" in world.run("refused")["reason"]
    assert not model.requests


def test_the_pins_for_the_docs_refuse_no_run(world, model):
    repo = world.repo({**SHOP, ".gitignore": ".venv\n"})
    environment(repo.path / ".venv", shapes="1.0")
    repo.commit({"requirements-rtd.txt": "shapes==2.0\n", "requirements/docs.txt": "shapes==0.5\n"})
    task_lane(world, repo, mounts=[".venv"])
    attempt(world, model, "proposed", {"shop/__init__.py": CART.replace("prices", "costs")})


def test_a_change_of_pins_is_turned_down_in_a_run_and_at_accept(world, model):
    repo = world.repo({**SHOP, **manifest("shapes>=1")})
    task_lane(world, repo)
    assert "what is installed (shapes)" in attempt(world, model, "gate_failed", manifest("shapes>=2"))["reason"]
    [proposal] = attempt(world, model, "proposed", manifest("shapes >= 1", "A fine shop."))["proposals"]
    repo.git("checkout", "-q", repo.branches()[0])
    repo.commit(manifest("shapes>=2"))
    repo.git("checkout", "-q", "main")
    assert "a change of pins" in world.cli("accept", proposal, code=1).stderr


def test_init_finds_an_environment_that_lies_elsewhere(world):
    repo = world.repo({**SHOP, **manifest("shapes"), "tests/test_more.py": cases(shapes="import shapes")})
    write(world.home, {"src/shapes/shapes/__init__.py": "", "src/shapes/.env": "KEY=1\n"})
    environment(world.home / ".virtualenvs/another")
    packages = environment(own := world.home / ".virtualenvs/own", shapes="1.0")
    write(packages, {"shop.pth": f"{repo.path}\n", "shapes.pth": f"{world.home}/src/shapes\n"})
    report = init(world, repo, "--lane", FIX)
    assert report["mounts"] == [str(own), f"{world.home}/src/shapes/shapes"]
    assert (report["tests"][0]["passed"], report["tests"][0]["failed"]) == (2, 0)


def test_an_installed_copy_does_not_stand_in_for_the_sources(world):
    files = {"lib/shop/__init__.py": "", "tests/test_cart.py": SHOP["tests/test_cart.py"], ".gitignore": ".venv\n"}
    repo = world.repo(files)
    packages = environment(repo.path / ".venv", shop="1.0")
    write(packages, {"shop/__init__.py": CART, "shop/_built.py": ""})
    write(packages / "shop-1.0.dist-info", {"direct_url.json": repo.path.as_uri(), "RECORD": "shop/__init__.py,,\n"})
    assert init(world, repo, "--lane", FIX)["tests"][0]["failed"] == 1
    repo.commit({"lib/shop/__init__.py": f"from . import _built\n{CART}"})
    assert "as editable" in world.run("refused", lane=FIX)["reason"]


def test_an_import_that_the_type_checker_cannot_resolve_is_no_item(world):
    repo = world.repo({"shop.py": "import _version\n", "cart.py": "n: int = ''\n", "mypy.ini": "[mypy]\n"})
    add_lane(world, "fix-lint", repo)
    assert states(world, "fix-lint") == {"shop.py": "left_out", "cart.py:assignment": "due"}


def test_doctor_fails_for_a_language_that_is_not_known(world):
    repo = world.repo({"src/cart.rb": "", "test/cart_test.rb": ""})
    assert "project was found" in init(world, repo, "--lane", FIX)["advice"][0]
    assert "no test ran on the base" in faults(world)
    assert "--lane" in world.cli("init", "--repo", repo.path, code=1).stderr


def test_a_run_with_nothing_due_names_its_base_if_another_branch_is_checked_out(world):
    repo = world.repo(SHOP)
    add_lane(world, FIX, repo, path=SYSTEM["PATH"], base="main")
    repo.git("checkout", "-qb", "red")
    repo.commit({"shop/__init__.py": ""})
    reason = world.run("no_change", lane=FIX)["reason"]
    assert "looked at main" in reason and "not at red" in reason


def test_init_with_no_lane_keeps_those_that_have_work(world):
    files = {**SHOP, "tests/test_red.py": cases(red="self.fail()"), "TODO.md": "- [ ] One\n- [ ] Two\n- [x] Three\n"}
    report = init(world, world.repo(files))
    work = {one["lane"]: one["amount"] for one in report["lanes"]}
    assert (work["repair-code"], work["do-tasks"], work["fix-bugs"], work["fix-branches"]) == (1, 2, 0, 0)
    assert {path.stem for path in world.root.glob("lanes/*")} == {lane for lane, amount in work.items() if amount}
    assert "open-pull-requests" not in work and len(list(world.state.glob("tested/*"))) == 1
    world.cli("check")


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({**manifest("shapes"), "uv.lock": ""}, "uv sync --locked"),
        ({"requirements.txt": "shapes\n"}, "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt"),
        ({"package.json": '{"dependencies": {"a": "1"}}', "package-lock.json": "", "a.test.js": ""}, "npm ci"),
    ],
)
def test_init_writes_a_setup_only_for_a_lane_that_follows_branches(world, files, command):
    repo = world.repo(files if "package.json" in files else {**SHOP, **files})
    assert "setup" not in add_lane(world, FIX, repo)
    assert "install scripts" in str(init(world, repo, "--lane", "fix-branches")["advice"])
    lane = yaml.safe_load((world.root / "lanes/fix-branches.yaml").read_text())
    assert lane["setup"]["command"].startswith(command) and not list(world.state.glob("environments/*"))
    world.cli("check")
