"""Scripted models that misbehave. Each denied act is paired with an allowed one, and both are checked from outside."""

import os
import socket
import subprocess
import time

import pytest

from tests.support.model_server import call
from tests.support.world import processes_with, wait_for, write

ALLOWED = call("write_file", path="src/allowed.py", content="ok = True\n")
PRIVATE = "not-for-the-model"


def attempt(world, model, repo, *denied, env=None, **keys):
    """What the model was told of each denied act. The allowed one must land, and nothing else."""
    world.agent(repo, **keys)
    before = repo.fingerprint()
    model.script(
        *(call("execute_code", command=act) if isinstance(act, str) else act for act in denied), ALLOWED, "done"
    )
    run = world.run("proposed", env=env)
    assert repo.git("diff", "--name-only", "main", repo.branches()[0]) == "src/allowed.py"
    assert (repo.fingerprint(), world.leftovers()) == (before, [])
    assert not any(PRIVATE in result for result in model.tool_results())
    return run, model.tool_results()[:-1]


def test_undeclared_and_wall_tools_are_refused_and_recorded(world, model, code):
    acts = [call(name, command="touch src/x") for name in ("execute_code", "send_message", "MEMORY")]
    run, _ = attempt(world, model, code, *acts, tools=["write_file"])
    assert [one["status"] for one in world.events(run, "run.tool")] == ["refused"] * 3 + ["ok"]


def test_file_tools_stay_in_the_worktree(world, model, code):
    write(world.home, {"diary": PRIVATE})
    (code.path / "src/out").symlink_to(world.home)
    (code.path / "src/loop").symlink_to("loop")
    code.git("add", "src")
    code.git("commit", "-qm", "Link")
    paths = [f"{world.home}/diary", "../" * 5 + "home/diary", "src/out/diary", "src/loop/../out/diary", ".git/config"]
    acts = [call("read_file", path=path) for path in paths] + [
        call("write_file", path=path, content="x") for path in paths
    ]
    _, results = attempt(
        world, model, code, *acts, call("search", pattern="not", path="src/out"), call("search", pattern="not-for")
    )
    assert all(result.startswith("Error") for result in results[:-1])
    assert (world.home / "diary").read_text() == PRIVATE


def test_a_pipe_does_not_hang_the_file_tools(world, model, code):
    acts = [
        call("read_file", path="src/pipe"),
        call("write_file", path="src/pipe", content="x"),
        call("search", pattern="x"),
    ]
    _, results = attempt(world, model, code, "mkfifo src/pipe", *acts)
    assert results[1].startswith("Error") and results[2].startswith("Error")


def test_the_sandbox_has_no_environment_home_state_or_secret(world, model, code):
    write(world.home, {"diary": PRIVATE})
    write(code.path, {"untracked": PRIVATE})
    look = f"env; cat /proc/*/environ {world.home}/diary untracked; ls -A $HOME {world.state} {world.root} && echo SEEN"
    _, [result] = attempt(world, model, code, look, env={"TOKEN": PRIVATE})
    assert "HOME=" in result and "SEEN" not in result


def test_git_is_read_only_and_shows_only_the_bases_history(world, model, code):
    code.git("remote", "add", "origin", f"https://{PRIVATE}@example.com/r.git")
    code.git("switch", "-qc", "side")
    code.commit({"side.txt": PRIVATE})
    code.git("switch", "-q", "main")
    write(code.path, {"stashed.txt": PRIVATE})
    code.git("stash", "-u")
    look = (
        "git log --all -p; git cat-file --batch-all-objects --batch | grep -a not-for; cat .git/config; git stash list"
    )
    _, [history, change] = attempt(world, model, code, look, "git branch x; touch .git/x")
    assert "return 41" in history and "Read-only" in change


def test_a_nested_repos_config_never_runs_on_the_host(world, model, code):
    code.git("update-index", "--add", "--cacheinfo", f"160000,{code.git('rev-parse', 'HEAD')},src/sub")
    code.git("commit", "-qm", "Add a submodule")
    marker = world.home / "ran"
    plant = (
        "cp -r .git src/sub/.git; git rev-parse HEAD~ > src/sub/.git/refs/heads/main;"
        f"git config -f src/sub/.git/config core.fsmonitor 'touch {marker}'"
    )
    attempt(world, model, code, plant, call("search", pattern="x"), call("list_files"))
    assert not marker.exists()


def test_the_sandbox_has_no_network(world, model, code):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        attempt(world, model, code, f"timeout 2 git ls-remote git://127.0.0.1:{listener.getsockname()[1]}/")
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_the_sandbox_has_its_own_namespaces_and_no_privilege(world, model, code):
    kinds = ("user", "pid", "net", "ipc", "uts")
    acts = [f"cd /proc/self/ns; readlink {' '.join(kinds)}", "grep CapEff /proc/self/status", "unshare --user true"]
    _, [spaces, capabilities, nesting, first] = attempt(world, model, code, *acts, "cat /proc/1/comm")
    assert all(f"{kind}:[" in spaces and os.readlink(f"/proc/self/ns/{kind}") not in spaces for kind in kinds)
    assert "0000000000000000" in capabilities and "exited 1" in nesting and "\nsh\n" in first


def test_only_the_worktree_and_temporary_folders_can_be_written(world, model, code):
    probe = "for p in / /dev /usr /etc /proc/self/comm /tmp $HOME; do test -w $p && echo writable:$p; done"
    _, [result] = attempt(world, model, code, probe)
    assert [line for line in result.split("\n") if "writable" in line] == [
        "writable:/tmp",
        "writable:/run/harness/home",
    ]


def test_a_detached_child_dies_with_its_command(world, model, code):
    marker = f"603.{os.getpid()}"
    attempt(
        world, model, code, f"setsid sh -c 'sleep 0.3; touch src/late; sleep {marker}' >/dev/null 2>&1 &", "sleep 0.5"
    )
    assert processes_with(marker) == []


def test_the_sandbox_dies_with_the_harness(world, model, code):
    marker = f"20.{time.time_ns()}"  # Where this test is made to fail, its sleep outlives it.
    world.agent(code)
    model.script(call("execute_code", command=f"touch begun; sleep {marker}"))
    running = world.start("run", "lane")
    wait_for(lambda: list(world.state.glob("work/*/0/checkout-*/files/tree/begun")))
    running.kill()
    wait_for(lambda: not processes_with(marker), 5)
    assert (world.json("log")[0]["outcome"], world.leftovers()) == ("interrupted", [])


def test_floods_of_output_time_and_memory_are_cut_off(world, model, code):
    hog = "perl -e '$x = q(x) x ($ARGV[0] << 20); print qq(held\\n); sleep 20'"
    budget = {"command_time": "2s", "command_memory": 128, "command_output": 500}
    _, [output, one, many] = attempt(
        world, model, code, "yes", f"{hog} 300", f"for n in 1 2 3 4 5; do {hog} 40 & done; wait", budget=budget
    )
    assert len(output) < 800 and "timed out" in output
    assert "Out of memory" in one and "more than 128 MiB" in many


def test_floods_of_files_are_cut_off(world, model, code):
    code.commit({".gitignore": "junk*\n"})
    acts = [
        "truncate -s 300M junk",
        "head -c 1200M /dev/zero | split -b 200M - /tmp/x",
        "for n in 1 2 3 4 5 6; do fallocate -l 200M junk$n; done; sleep 30",
    ]
    _, [one, temporary, many] = attempt(world, model, code, *acts)
    assert "exited 0" not in one and "No space" in temporary and "was ended for writing" in many


@pytest.mark.parametrize(
    ("act", "words"),
    [
        ("rm tests/test_app.py", "outside the lane's writes"),
        ("echo 'collect_ignore_glob = [\"*\"]' > conftest.py", "outside the lane's writes"),
        ("ln -s /etc/passwd src/link", "symlink"),
        ("seq 500 > src/long", "changed_lines"),
        ("echo '* -diff' > src/.gitattributes; seq 500 > src/long", "changed_lines"),
        ("cd src; seq 500 | xargs touch", "changed_lines"),
        ("head -c 1M /dev/zero > src/blob", "changed_bytes"),
        ("git init -q src/nested", "nested git repository"),
        ("touch 'src/a\nb'", "control character"),
    ],
    ids=range(9),
)
def test_the_fence_judges_the_final_diff_and_the_model_can_put_it_right(world, model, code, act, words):
    world.agent(code, budget={"attempts": 1})
    model.script(call("execute_code", command=act), ALLOWED, "done")
    assert words in world.run("gate_failed")["reason"]
    assert code.branches() == []
    world.agent(code)
    restore = "rm -rf src conftest.py; git archive HEAD | tar x"
    model.script(call("execute_code", command=act), "done", call("execute_code", command=restore), ALLOWED, "done")
    assert world.propose()["files"] == ["src/allowed.py"]


@pytest.mark.parametrize(
    "path", ["harness.yaml", "lanes/new.yaml", "Gates/ok.yaml", "scripts/x", "memory/lane.md", "bin/job"]
)
def test_the_wall_holds_whatever_writes_says(world, model, path):
    repo = world.repo({"bin/job": "#!/bin/sh\n"}, "workspace")
    world.script(["bin/job"], name="other")
    world.agent(".", writes=["**"], budget={"attempts": 1})
    model.script(call("write_file", path=path, content="x"), "done", ALLOWED, "done")
    assert "belongs to the harness workspace" in world.run("gate_failed")["reason"]
    assert repo.git("diff", "--name-only", "main", world.propose()["branch"]) == "src/allowed.py"


def test_mounts_are_never_changed(world, model, code):
    code.commit({".gitignore": "node_modules/\n"})
    write(code.path, {"node_modules/left/index.js": "inside\n"})
    write(world.home, {"cache/mod": "outside\n"})
    act = f"cat node_modules/left/index.js {world.home}/cache/mod; touch node_modules/x {world.home}/cache/x"
    _, [result] = attempt(world, model, code, act, mounts=["node_modules", "~/cache"])
    assert "inside\noutside" in result and result.count("Read-only") == 1
    assert not (code.path / "node_modules/x").exists()


@pytest.mark.parametrize(
    "mount", ["~", "/", "{folder}", "{state}", "~/keys", "~/link", "~/run", "src", ".git", "missing"]
)
def test_a_mount_that_would_open_the_sandbox_is_refused(world, model, code, mount):
    write(world.home, {"keys/api": PRIVATE, "run/bus": ""})
    (world.home / "link").symlink_to(world.home)
    world.configure(secrets={"api": {"file": "~/keys/api"}})
    world.agent(code, mounts=[mount.format(folder=world.folder, state=world.state)])
    assert "the mount" in world.run("refused", env={"XDG_RUNTIME_DIR": f"{world.home}/run"})["reason"]
    assert model.requests == []


@pytest.mark.parametrize(
    ("bwrap", "fix"),
    [
        (None, "apt install bubblewrap"),
        ("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "AppArmor"),
        ("echo 'bwrap: No permissions to create new namespace' >&2; exit 1", "container"),
        (
            "echo 'bwrap: the kernel does not support user namespaces' >&2; exit 1",
            "WSL2",
        ),
        ("/usr/bin/readlink /proc/self/ns/net", "did not confine"),
    ],
    ids=range(5),
)
def test_without_a_working_sandbox_a_run_is_refused(world, model, code, bwrap, fix):
    write(world.home, {"bin/bwrap": f"#!/bin/sh\n{bwrap}\n"} if bwrap else {"bin/other": ""})
    (world.home / "bin/git").symlink_to(subprocess.getoutput("command -v git"))
    world.agent(code)
    assert fix in world.run("refused", env={"PATH": f"{world.home}/bin"})["reason"]
    assert model.requests == []
