"""A lane's `setup`: what it may reach, when it runs, and what is left when it goes wrong."""

import signal

import pytest

from tests.support.model_server import call
from tests.support.world import processes_with, wait_for, write

BUILD = "mkdir deps && cp pins.txt deps/version"
COPY = "cp deps/version out.txt"


@pytest.fixture
def repo(world):
    return world.repo({"pins.txt": "1\n", "out.txt": "", "src/app.py": ""})


def declare(world, repo, command=BUILD, outputs=("deps",), work=COPY, name="lane", **keys):
    setup = {"command": command, "inputs": ["pins.txt"], "outputs": list(outputs)}
    world.gate("ok", "test -s deps/version")
    world.script(work, name, repo=repo, writes=["out.txt"], gates=["ok"], setup=setup, max_pending=9, **keys)


def environments(world):
    return sorted(path.read_text() for path in world.state.glob("environments/*/tree/deps/version"))


def builds(world, run):
    return sum(entry["title"].startswith("setup on") for entry in world.json("show", run["run"])["transcript"])


def test_outputs_are_built_once_for_their_inputs_and_pruned_when_no_base_needs_them(world, repo):
    write(repo.path, {"pins.txt": "uncommitted\n", "deps/version": "the checkout's\n"})
    declare(world, repo, work=f"{COPY}; echo spoilt > deps/version", mounts=["deps"])
    before = repo.fingerprint()
    assert builds(world, world.run("proposed")) == 1
    assert (repo.blob(repo.branches()[0], "out.txt"), repo.fingerprint()) == (b"1\n", before)
    repo.commit({"src/app.py": "# no input\n"})
    assert builds(world, world.run("no_change")) == 0
    repo.commit({"pins.txt": "2\n"})
    assert builds(world, world.run("proposed")) == 1
    assert environments(world) == ["1\n", "2\n"]
    assert (world.json("prune")["environments"], environments(world)) == (1, ["2\n"])
    world.cli("prune", "--environments")
    assert (environments(world), world.leftovers()) == ([], [])


def test_only_setup_has_the_network_and_it_has_no_home_or_secret(world, model, repo):
    write(world.home, {"diary": "private"})
    connect = f"bash -c 'exec 3<>/dev/tcp/127.0.0.1/{model.server_port}'"
    look = f"{{ env; ls -A $HOME; cat {world.home}/diary; ls {world.state}; true; }} > deps/version 2>/dev/null"
    declare(world, repo, f"{connect} && mkdir deps && {look}", work=f"! {connect} && {COPY}", env={"INDEX": "mine"})
    world.gate("ok", f"! {connect}")
    world.run("proposed", env={"TOKEN": "private"})
    seen = repo.blob(repo.branches()[0], "out.txt").decode()
    assert "INDEX=mine" in seen and "private" not in seen and "ledger" not in seen


def test_setup_never_runs_on_a_models_work(world, model, repo):
    """Each step that judges a change would have to build anew, since the environments are deleted before it."""
    setup = {"command": f"! grep -rq model src && {BUILD}", "inputs": ["pins.txt"], "outputs": ["deps"]}
    world.gate("ok", "test -s deps/version")
    world.agent(repo, setup=setup)
    model.script(call("write_file", path="src/app.py", content="model = 1\n"), "done")
    proposal = world.propose()
    world.agent(repo, "other", setup=setup, base=proposal["branch"])
    assert "no setup runs on" in world.run("refused", lane="other")["reason"]
    repo.git("update-ref", f"refs/remotes/origin/{proposal['branch']}", proposal["commit"])
    world.agent(repo, "other", setup=setup, base=f"origin/{proposal['branch']}")
    assert "never runs on a model's work" in world.run("refused", lane="other")["reason"]

    world.cli("revise", proposal["id"], "Use two.")
    world.cli("prune", "--environments")
    model.script(call("write_file", path="src/app.py", content="model = 2\n"), "done")
    world.run("proposed")
    repo.commit({"pins.txt": "2\n"})
    assert "after the gates passed" in world.cli("accept", proposal["id"]).stdout
    assert environments(world) == ["1\n", "2\n"]


def test_outputs_may_be_generated_files_and_lie_at_any_depth(world, repo):
    repo.commit({"a/index.js": "", "fixtures/modules/kept.js": "tracked\n"})
    world.write(
        {"scripts/build": f"#!/bin/sh\n{BUILD}; mkdir modules a/modules; echo a >a/modules/x; echo v >src/v.py\n"}
    )
    work = "cat a/modules/x src/v.py fixtures/modules/kept.js > out.txt"
    declare(world, repo, ["scripts/build"], ["./deps/", "modules", "src/*.py"], work)
    assert world.propose()["files"] == ["out.txt"]
    assert repo.blob(repo.branches()[0], "out.txt") == b"a\nv\ntracked\n"


def test_a_python_that_uv_downloads_stays_with_its_environment(world, repo):
    fetch = 'mkdir deps $UV_PYTHON_INSTALL_DIR && cp pins.txt "$UV_PYTHON_INSTALL_DIR"'
    work = f"! touch $UV_PYTHON_INSTALL_DIR/spoilt && {COPY}"
    declare(world, repo, f"{fetch} && ln -s $UV_PYTHON_INSTALL_DIR/pins.txt deps/version", work=work)
    world.run("proposed")


@pytest.mark.parametrize(
    ("rest", "outputs", "said"),
    [
        ("echo no such package; exit 3", ["deps"], "setup on main exited 3"),
        ("sleep 1000", ["deps"], "raise budget.command_time"),
        ("kill -9 $$", ["deps"], "exited 137"),
        ("no-such-installer", ["deps"], "mounts and env.PATH"),
        ("fallocate -l 9G ~/big; sleep 1000", ["deps"], "was ended for writing more than"),
        ("true", ["deps", "pins.txt"], "did not make pins.txt"),
        ("ln -s /usr link", ["deps", "link"], "no plain folder or file"),
    ],
)
def test_a_setup_that_goes_wrong_says_so_and_leaves_nothing(world, repo, rest, outputs, said):
    budget = {"command_time": "1s"} if rest.startswith("sleep") else None
    declare(world, repo, f"{BUILD}; {rest}", outputs, budget=budget)
    assert said in world.run("failed")["reason"]
    assert (environments(world), world.leftovers(), repo.branches()) == ([], [], [])


def test_a_killed_build_is_not_used_and_two_runs_at_once_share_one(world, repo):
    (signals := world.folder / "signals").mkdir()
    marker = f"until test -e {signals}/go"
    for name in ("one", "two"):
        declare(world, repo, f"{BUILD}; {marker}; do sleep 0.05; done", name=name, mounts=[str(signals)])
    killed = world.start("run", "one")
    wait_for(lambda: list(world.state.glob("work/**/deps/version")))
    killed.send_signal(signal.SIGKILL)
    wait_for(lambda: not processes_with(marker))
    assert environments(world) == []

    both = [world.start("run", name) for name in ("one", "two")]
    wait_for(lambda: processes_with(marker))
    world.cli("prune", "--environments")
    (signals / "go").touch()
    assert [run.wait(60) for run in both] == [0, 0]
    assert sum(builds(world, run) for run in world.json("log") if run["outcome"] == "proposed") == 1


def test_an_environment_in_use_is_not_pruned(world, repo):
    (signals := world.folder / "signals").mkdir()
    marker = f"until test -e {signals}/go"
    declare(world, repo, work=f"{marker}; do sleep 0.05; done; {COPY}", mounts=[str(signals)])
    run = world.start("run", "lane")
    wait_for(lambda: processes_with(marker))
    assert world.json("prune", "--environments")["environments"] == 0
    (signals / "go").touch()
    assert run.wait(60) == 0


def test_the_launch_gate_names_what_is_wrong_with_a_setup(world, repo):
    good = {"command": "true", "inputs": ["pins.txt"], "outputs": ["deps"]}
    for number, outputs in enumerate((["../x"], ["/x"], ["."], [".git/hooks"], ["~/.cache"], [])):
        world.agent(repo, f"out{number}", setup={**good, "outputs": outputs})
    world.agent(None, "folder", folder=str(repo.path), setup=good)
    world.script("true", "host", setup=good)
    world.agent(repo, "good", setup=good)
    files = [violation["file"] for violation in world.json("check", code=1)["violations"]]
    assert files == [f"lanes/{name}.yaml" for name in ("folder", "host", *(f"out{n}" for n in range(6)))]
    world.agent(repo, setup={**good, "inputs": ["pinz.txt"]})
    assert "match no file on main" in world.run("refused")["reason"]


def test_an_approval_covers_the_setups_script(world, repo):
    world.write({"scripts/build": f"#!/bin/sh\n{BUILD}\n"})
    declare(world, repo, ["scripts/build"], reversibility="R2")
    assert "with the network: scripts/build" in world.cli("approve", "lane", "--yes").stdout
    world.run("proposed")
    world.write({"scripts/build": f"#!/bin/sh\n{BUILD}; true\n"})
    assert "needs your approval" in world.run("refused")["reason"]
