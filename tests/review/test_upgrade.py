"""An earlier release writes a state folder, and today's code takes it over."""

import asyncio
import json
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import count
from unittest.mock import patch

import pytest
import yaml

from harness.host.state import State
from harness.ledger import migrations, proposals, store
from harness.policy.goals import AllPass, KeepGreen, Mend
from tests.formats.test_translating import into_greek
from tests.support import warm
from tests.support.model_server import call, material
from tests.support.projects import ONE_TRY
from tests.support.world import PROJECT, processes_with, wait_for, write

RELEASES = {"0.1.0": "2383662", "0.2.0": "1ea384c"}
SOURCES = RELEASES | {"last-with-contents": "89a0e12"}
FORMATS = {"0.1.0": 1, "0.2.0": 2}
EFFECT = {"inputs": None, "reversibility": "R2", "landing": "inbox"}
TEST = "import unittest, {0}\nclass Sums(unittest.TestCase):\n    def test_one(self): self.assertEqual({0}.ONE, 1)\n"
each_release = pytest.mark.parametrize("release", RELEASES)


@pytest.fixture(scope="session")
def released_sources(tmp_path_factory):
    sources = {name: tmp_path_factory.mktemp("released") for name in SOURCES}
    for name, source in sources.items():
        archive = subprocess.run(["git", "archive", SOURCES[name]], cwd=PROJECT, capture_output=True, check=True)
        subprocess.run(["tar", "x"], cwd=source, input=archive.stdout, check=True)
        shutil.rmtree(source / "tests")
    return sources


@pytest.fixture
def release():
    return "0.1.0"


@pytest.fixture
def released_cli(world, released_sources, release):
    """Runs the released command, from this repository's own history."""
    return lambda *args: warm.run(list(map(str, args)), world.env, world.root, source=released_sources[release])


@pytest.fixture
def released(released_cli):
    return lambda *args: json.loads(released_cli(*args, "--json").stdout)


def goals(world, proposal_id):
    async def read():
        async with store.connect(State(world.state)) as ledger:
            return [item.goal for item in proposals.get(ledger, proposal_id).content.items]

    return asyncio.run(read())


def opens_whole(world):
    assert world.json("verify")["findings"] == []
    for command in ("status", "log"):
        world.cli(command)
    for its_id in (*(run["run"] for run in world.json("log")), *(one["id"] for one in world.json("queue", "--all"))):
        assert its_id in world.cli("show", its_id).stdout


def without_new_keys(now, then):
    if isinstance(then, dict):
        return {key: without_new_keys(now[key], value) for key, value in then.items()}
    return [without_new_keys(*pair) for pair in zip(now, then, strict=True)] if isinstance(then, list) else now


def version(world):
    with closing(sqlite3.connect(world.state / "ledger.db")) as ledger:
        return ledger.execute("PRAGMA user_version").fetchone()[0]


@each_release
def test_nothing_that_the_release_stored_is_lost_redone_or_sent_again(world, model, released, release):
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
    assert (version(world), unknown["outcome"]) == (FORMATS[release], "unknown")

    for old, new in ((log, world.json("log")), (queue, world.json("queue", "--all"))):
        assert without_new_keys(new, old) == old
    assert version(world) == len(migrations.MIGRATIONS)
    assert version(world) == FORMATS[release] or "Upgrade harness" in released("log")["error"]
    opens_whole(world)
    assert (goals(world, pending), goals(world, change)) == ([AllPass()] * 2, [AllPass()])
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


@each_release
def test_a_gate_of_ones_own_that_the_release_calibrated_stays_live(world, notes, released):
    world.live_gate()
    world.transform(notes, schedule="@daily")
    assert released("calibrate", "ok")["live"]
    world.run("proposed", "--scheduled")


@pytest.mark.parametrize("release", ["0.2.0"])
def test_repairs_in_a_workspace_that_the_release_made_are_accepted_on_a_moved_base(
    world, model, released_cli, released
):
    def mend(request):
        name = re.search(r"tests/test_(\w+)\.py", request["messages"][1]["content"])[1]
        return "Done." if len(request["messages"]) > 2 else call("edit_file", path=f"src/{name}.py", old="2", new="1")

    lane, names = "fix-failing-tests", ("cart", "till", "vat")
    files = {f"src/{name}.py": "ONE = 2\n" for name in names}
    repo = world.repo(files | {f"tests/test_{name}.py": TEST.format(name) for name in names})
    assert released_cli("init", "--lane", lane, "--repo", repo.path).returncode == 0
    assert (world.root / "gates/tests/run-tests").exists()
    keys = yaml.safe_load((world.root / f"lanes/{lane}.yaml").read_text())
    world.lane(lane, {**keys, "mounts": None, "env": {"PATH": "/usr/bin:/bin"}, "budget": ONE_TRY})
    assert all(released("calibrate", gate, "--samples-only")["live"] for gate in keys["gates"])
    model.script(mend)
    assert released("run", lane)["outcome"] == "proposed"
    by_file = {one["files"][0]: one["id"] for one in released("queue")}
    repairs = [by_file[name] for name in files]

    opens_whole(world)
    for name, repair in zip(names, repairs, strict=True):
        failing = f"tests/test_{name}.py::Sums::test_one"
        assert goals(world, repair) == [Mend(f"tests/test_{name}.py", (failing,))]
        assert world.proposal(repair)["items"][0]["tests"] == [failing]
    # The first repair no longer mends its test, though it breaks nothing.
    repo.commit({"tests/test_cart.py": TEST.format("cart").replace("ONE, 1", "ONE, 3")})
    results = world.json("accept", *repairs, code=1)
    assert [result["ok"] for result in results] == [False, True, True] and "test_one" in results[0]["message"]
    assert [repo.read(name) for name in files] == ["ONE = 2\n", "ONE = 1\n", "ONE = 1\n"]
    repo.commit({"src/cart.py": "ONE = 3\n"})
    world.run("no_change", "--scheduled", lane=lane)


@pytest.mark.parametrize("release", ["0.2.0"])
def test_a_task_that_the_release_did_need_only_break_nothing(world, model, code, released):
    code.commit({"TODO.md": "- [ ] Answer 42.\n"})
    world.agent(code, each={"checklist": "TODO.md"})
    model.script(call("edit_file", path="src/app.py", old="41", new="42"), "done")
    [task] = released("run", "lane")["proposals"]
    assert goals(world, task) == [KeepGreen()]


@each_release
@pytest.mark.parametrize("verb", ["accept", "undo"])
def test_a_step_that_the_release_died_in_is_finished(world, notes, released_cli, released, verb):
    world.transform(notes)
    [proposal] = released("run", "lane")["proposals"]
    steps = {"accept": ("accept", proposal, "--only", "a.md"), "undo": ("undo", proposal)}
    if verb == "undo":
        released(*steps["accept"])
    # This git kills the release, which started it, as soon as the base has moved.
    dying = f'#!/bin/sh\n{shutil.which("git")} "$@" || exit\ncase "$*" in *--ff-only*) kill -9 $PPID;; esac\n'
    write(world.home, {"bin/git": dying})
    with patch.dict(world.env, PATH=f"{world.home}/bin:{world.env['PATH']}"):
        assert released_cli(*steps[verb]).returncode == -9
    states = [item["state"] for item in world.proposal(proposal)["items"]]
    assert states == ["accepted" if verb == "accept" else "undone", "rejected"]
    opens_whole(world)


@each_release
def test_undo_spares_the_persons_own_commit_that_the_release_accepted(world, notes, released):
    world.transform(notes)
    [proposal] = released("run", "lane")["proposals"]
    notes.git("switch", "-q", *notes.branches())
    notes.commit({"mine.txt": "mine\n"})
    notes.git("switch", "-q", "main")
    released("accept", proposal)
    assert notes.read("mine.txt") == "mine\n"
    world.cli("undo", proposal)
    assert (notes.read("a.md"), notes.read("mine.txt")) == ("alpha\n", "mine\n")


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
        assert world.json("log") == [
            {**run, "version": None, "origin": "person", "state": "succeeded", "progress": None}
        ]
        if not code:
            break
    assert code == 0 and statement > 3


@pytest.mark.parametrize("release", ["0.2.0", "last-with-contents"])
def test_a_folders_history_loses_its_contents_and_no_proposal_or_undo_wherever_that_is_killed(world, model, released):
    def propose(*names):
        return released("run", "lane", *(word for name in names for word in ("--item", name)))["proposals"][0]

    def tops():
        return "".join((vault / f"{name}.md").read_text()[0] for name in "abcdef")

    vault = world.folder / "vault"
    write(vault, {f"{name}.md": f"{name}\n1\n2\n3\n4\n" for name in "abcdef"})
    write(vault, {"diary.txt": "secret\n", "a.md~": "secret\n", "a.sync-conflict-1.md": "x\n"})
    world.gate("ok", "true")
    world.transform(None, folder=str(vault), max_pending=9)
    model.script(lambda request: material(request).upper())
    accepted, undone, rejected = propose("a.md", "a.sync-conflict-1.md"), propose("b.md"), propose("c.md")
    pending, partly = propose("d.md"), propose("e.md", "f.md")
    for step in (("accept", accepted, undone), ("undo", undone), ("reject", rejected)):
        released(*step)
    released("accept", partly, "--only", "e.md", "--keep")
    (vault / "diary.txt").unlink()
    write(vault, {name: (vault / name).read_text() + "typed\n" for name in ("a.md", "c.md", "d.md")})
    queue, saved = released("queue", "--all"), shutil.copytree(world.state, world.folder / "saved")
    assert tops() == "AbcdEf" and list(world.state.glob("history/*/*.pack"))

    [history] = (head.parent for head in world.state.glob("folders/*/HEAD"))
    listing = ["git", "-C", history, "cat-file", "--batch-all-objects", "--batch-check"]
    all_but_files = [row for row in subprocess.check_output(listing).splitlines() if b" blob " not in row]
    for step in count(1):
        has_died = world.cli("log", code=None, die_at=step, every_step=True).returncode == -9
        wait_for(lambda: not processes_with(str(world.state)))
        world.cli("log")
        assert subprocess.check_output(listing).splitlines() == all_but_files and not list(
            world.state.glob("history/*/*")
        )
        if not has_died:
            break
        shutil.rmtree(world.state)
        shutil.copytree(saved, world.state)
    assert step > 3 and without_new_keys(world.json("queue", "--all"), queue) == queue

    world.gate("ok", "! git cat-file --batch-all-objects --batch | grep -a secret")
    world.cli("undo", accepted, rejected)
    world.cli("accept", undone, rejected, pending, partly)
    assert (tops(), (vault / "a.sync-conflict-1.md").read_text()) == ("aBCDEF", "x\n")
    world.cli("undo", undone, rejected, pending, partly)
    world.cli("undo", partly)
    assert tops() == "abcdef" and all((vault / f"{name}.md").read_text().endswith("typed\n") for name in "acd")
    opens_whole(world)


@pytest.mark.parametrize("release", ["0.2.0"])
def test_an_accept_into_a_folder_that_the_release_died_in_is_finished_first(world, model, released_cli, released):
    write(vault := world.folder / "vault", {"a.md": "a\n"})
    world.transform(None, folder=str(vault))
    model.script("A\n")
    [proposal] = released("run", "lane")["proposals"]
    dying = f'#!/bin/sh\n{shutil.which("git")} "$@" || exit\ncase "$*" in *update-ref*main*) kill -9 $PPID;; esac\n'
    write(world.home, {"bin/git": dying})
    with patch.dict(world.env, PATH=f"{world.home}/bin:{world.env['PATH']}"):
        assert released_cli("accept", proposal).returncode == -9
    assert (world.proposal(proposal)["state"], (vault / "a.md").read_text()) == ("accepted", "A\n")
    world.cli("undo", proposal)
    assert (vault / "a.md").read_text() == "a\n" and not list(world.state.glob("folders/*/index"))


@pytest.mark.parametrize("release", ["last-with-contents"])
def test_pages_that_a_release_translated_stay_acceptable_and_get_their_titles(world, model, released_cli, released):
    page = "---\ntitle: The {0} guide\n---\n\n# Sowing\n\n![](bed.png) [Go up](#sowing)\n\n"
    page += '!!! tip "Frost"\n\nSee the [list].\n\n[list]: https://a.example\n'
    repo = world.repo({"bed.png": "", **{f"{name}.md": page.format(name) for name in ("bean", "pea")}})
    world.gate("ok", check="translation", language="el")
    world.transform(repo, output="el/{path}", format="markdown")
    model.script(into_greek)
    assert released_cli("accept", *released("run", "lane")["proposals"]).returncode == 0
    corrected = repo.read("el/pea.md") + "\nΚαι κάτι δικό μου.\n"
    repo.commit({"el/pea.md": corrected, "kale.md": page.format("kale")})
    [pending] = released("run", "lane")["proposals"]
    repo.commit({"moved.txt": ""})

    world.cli("accept", pending)
    assert "![](../bed.png)" in repo.read("el/kale.md")
    assert "0 of 3" in world.cli("calibrate", "ok", code=None).stdout
    world.cli("accept", world.propose()["id"])
    assert not re.search(r'guide|"Frost"| \[list\]|\(bed', repo.read("el/bean.md"))
    assert repo.read("el/pea.md") == corrected


@pytest.mark.parametrize("release", ["0.2.0"])
def test_a_change_to_a_folder_that_the_release_accepted_after_its_copy_expired_can_be_undone(world, model, released):
    write(vault := world.folder / "vault", {"a.md": "a\n1\n2\n3\n"})
    world.transform(None, folder=str(vault))
    model.script(lambda request: material(request).upper())
    [proposal] = released("run", "lane")["proposals"]
    write(vault, {"a.md": "typed\n1\n2\n3\n"})
    assert released("queue", "--all")[0]["state"] == "superseded"
    shutil.rmtree(world.state / "proposals" / proposal)
    write(vault, {"a.md": "a\n1\n2\n3\ntyped\n"})
    released("accept", proposal)
    assert (vault / "a.md").read_text() == "A\n1\n2\n3\ntyped\n"
    world.cli("undo", proposal)
    assert (vault / "a.md").read_text() == "a\n1\n2\n3\ntyped\n"
