"""Release 0.1.0 writes a state folder, and today's code takes it over."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from harness.ledger import migrations
from tests.support import warm
from tests.support.model_server import call, material
from tests.support.world import PROJECT

RELEASE = "2383662"
EFFECT = {"inputs": None, "reversibility": "R2", "landing": "inbox"}


@pytest.fixture(scope="session")
def released_source(tmp_path_factory):
    source = tmp_path_factory.mktemp("released")
    archive = subprocess.run(["git", "archive", RELEASE, "harness"], cwd=PROJECT, capture_output=True, check=True)
    subprocess.run(["tar", "x"], cwd=source, input=archive.stdout, check=True)
    return source


@pytest.fixture
def released(world, released_source):
    """Runs the released command, from this repository's own history."""
    return lambda *args: json.loads(warm.run([*args, "--json"], world.env, world.root, source=released_source).stdout)


def version(world):
    with closing(sqlite3.connect(world.state / "ledger.db")) as ledger:
        return ledger.execute("PRAGMA user_version").fetchone()[0]


def test_nothing_that_the_release_stored_is_lost_redone_or_sent_again(world, model, released):
    def propose(lane):
        return released("run", lane)["proposals"][0]

    def shout(request):
        return "BAD" if material(request) == "z" else material(request).upper()

    repo = world.repo({f"{name}.md": f"{name}\n" for name in "abcdefghz"} | {"src/app.py": "41\n"})
    world.live_gate()
    world.transform(repo, budget={"items": 2, "attempts": 1})
    model.script(shout)
    released("accept", accepted := propose("lane"))
    released("accept", partly := propose("lane"), "--only", "c.md")
    released("reject", rejected := propose("lane"), "--reason", "Too loud.")
    pending = propose("lane")
    assert [released("run", "lane")["outcome"] for _ in range(3)] == ["gate_failed"] * 3
    world.transform(repo, "reporter", inputs=["h.md"], landing="inbox")
    report = propose("reporter")
    for name, command in (("sure", "cat >> sent"), ("unsure", "cat >> sent; exit 1")):
        world.transform(None, name, prepare=f"echo {name}", effect={"command": command}, **EFFECT)
        released("approve", name, "--yes")
        unknown = released("run", name)
    world.agent(repo, "agent", tools=["edit_file", "propose_memory"])
    edit = call("edit_file", path="src/app.py", old="41", new="42")
    model.script(edit, call("propose_memory", text="Be brief."), "done")
    change, note = released("run", "agent")["proposals"]
    log, queue = released("log"), released("queue", "--all")
    assert (version(world), unknown["outcome"]) == (1, "unknown")

    for old, new in ((log, world.json("log")), (queue, world.json("queue", "--all"))):
        assert [{key: now[key] for key in then} for then, now in zip(old, new, strict=True)] == old
    assert version(world) == len(migrations.MIGRATIONS) and "Upgrade harness" in released("log")["error"]
    world.cli("verify")
    assert [item["state"] for item in world.json("items", "lane")] == [
        *["accepted"] * 3,
        *["rejected"] * 3,
        *["pending"] * 2,
        "parked",
    ]
    model.script(edit, "done")
    world.run("no_change", lane="agent")
    model.script(shout)
    for name in ("sure", "unsure"):
        world.cli("approve", name, "--yes")
    world.run("skipped", lane="unsure")
    world.cli("settle", unknown["run"], "confirmed")
    for name in ("lane", "reporter", "sure", "unsure"):
        world.run("no_change", lane=name)
    assert (model.requests, (world.root / "sent").read_text()) == ([], "SURE\nUNSURE\n")

    world.cli("undo", accepted, partly, rejected)
    world.cli("accept", rejected, pending, report, change, note)
    assert "".join(repo.read(f"{name}.md")[0] for name in "abcdefgh") == "abcdEFGH"
    assert (repo.read("src/app.py"), (world.root / "memory/agent.md").read_text()) == ("42\n", "- Be brief.\n")
    world.cli("undo", pending, report, change, note)
    assert (repo.read("g.md"), repo.read("src/app.py"), repo.git("status", "--porcelain")) == ("g\n", "41\n", "")
    world.cli("verify")


def test_items_that_the_release_judged_only_alone_are_judged_together_at_accept(world, notes, released):
    world.gate("ok", 'test -z "$(cat *.md | sort | uniq -d)"')
    world.transform(notes)
    [proposal] = released("run", "lane")["proposals"]
    assert 'gate "ok" fails' in world.cli("accept", proposal, code=1).stderr


def test_a_kill_at_any_statement_of_the_migration_leaves_it_whole_or_not_begun(world, released):
    world.script("true")
    run = released("run", "lane")
    saved = shutil.copytree(world.state, world.folder / "saved")
    migrate = """if True:
        import itertools, os, sqlite3, sys
        from harness.ledger import migrations
        connection, statements = sqlite3.connect(sys.argv[1], isolation_level=None), itertools.count()
        connection.set_trace_callback(lambda _: next(statements) == int(sys.argv[2]) and os.kill(os.getpid(), 9))
        migrations.migrate(connection)"""
    for statement in range(20):
        shutil.rmtree(world.state)
        shutil.copytree(saved, world.state)
        code = subprocess.run([sys.executable, "-c", migrate, world.state / "ledger.db", str(statement)]).returncode
        assert version(world) == (1 if code else len(migrations.MIGRATIONS))
        assert world.json("log") == [{**run, "version": None}]
        if not code:
            break
    assert code == 0 and statement > 3
