"""The machine fails. Each fault gets a clear message and a true outcome."""

import json
import shutil
import subprocess

import pytest

from tests.support.model_server import Reply, event
from tests.support.soak import size
from tests.support.world import BIN


def confined(world, mounts, script):
    """Run a script where the state folder is another file system."""
    command = ["bwrap", "--unshare-user", "--dev-bind", "/", "/", *map(str, mounts), "sh", "-c", script]
    done = subprocess.run(command, env=world.env, cwd=world.root, capture_output=True, text=True)
    assert "bug in harness" not in done.stderr and "Traceback" not in done.stderr, done.stderr
    return done


def test_a_run_does_not_start_without_free_disk_space(world):
    world.script("touch ran")
    world.state.mkdir()
    done = confined(world, ["--size", 50_000_000, "--tmpfs", world.state], f"{BIN}/harness run lane")
    assert (done.returncode, "disk space" in done.stderr, (world.root / "ran").exists()) == (78, True, False)


@pytest.mark.parametrize("spare", size([0, 60_000], range(0, 300_000, 20_000)))
def test_a_disk_that_fills_in_mid_run_leaves_a_true_record(world, notes, spare):
    filler = world.state / "filler"
    world.script(f"sleep 0.2; head -c 300M /dev/zero > {filler}; truncate -s -{spare} {filler}; seq 20000")
    world.state.mkdir()
    script = f"harness run lane >/dev/null; echo $? >code; rm {filler}; harness log --json && harness verify >&2"
    done = confined(world, ["--size", 220_000_000, "--tmpfs", world.state], script)
    [run], code = json.loads(done.stdout), int((world.root / "code").read_text())
    assert done.returncode == 0 and (code == 0) == (run["outcome"] == "succeeded")
    assert code == 0 or "space" in done.stderr


def test_no_start_record_means_no_run(world):
    world.script("touch ran")
    world.cli("log")
    done = confined(world, ["--ro-bind", world.state, world.state], "harness run lane")
    assert done.returncode == 1 and str(world.state) in done.stderr
    (world.state / "ledger.db").write_bytes(b"not a database, " * 100)
    assert "is damaged" in world.cli("run", "lane", code=1).stderr
    assert "move it aside" in world.cli("verify", code=1).stderr
    world.write({"../state/ledger.db": "", "../state/runs/r1/transcript.jsonl": ""})
    assert "it is empty" in world.cli("run", "lane", code=1).stderr
    assert not (world.root / "ran").exists()


def test_a_repo_that_vanishes_in_mid_run(world, model, notes):
    world.transform(notes, inputs=["a.md"])
    model.script(lambda _: shutil.move(notes.path, world.folder / "away") and "new")
    done = world.cli("run", "lane", code=1)
    [run] = world.json("log")
    assert run["outcome"] == "failed" and run["reason"] in done.stderr and str(notes.path) in run["reason"]
    shutil.move(world.folder / "away", notes.path)
    model.script("new")
    world.run("proposed")
    world.cli("verify")


def test_a_server_that_dies_in_mid_stream(world, model, notes):
    def dying():
        model.close()
        yield event({"content": "half"})

    notes.commit({"c.md": "gamma\n"})
    world.configure({"concurrency": 1})
    world.gate("ok", "sleep 1")  # The first reply is still being judged when the server goes.
    world.transform(notes)
    model.script("whole", lambda _: Reply(chunks=dying()))
    run = world.run("proposed")
    assert "went away" in run["reason"]
    assert notes.git("diff", "--name-only", "main", notes.branches()[0]) == "a.md"
