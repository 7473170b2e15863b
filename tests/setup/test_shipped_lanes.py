"""Each shipped lane, from `init` to its result. The scan needs Go, and so is in tests/live."""

import json
import re

import pytest

from tests.support.model_server import call, material
from tests.support.world import PROJECT, write


def add(world, lane, repo):
    world.cli("init", "--lane", lane, "--repo", repo.path)
    world.cli("check")


def test_the_examples_pass_the_launch_gate(world):
    assert world.json("check", PROJECT / "lanes") == {
        "lanes": len(list(PROJECT.glob("lanes/*.yaml"))),
        "violations": [],
    }


def test_init_makes_a_workspace_and_overwrites_nothing(world):
    folder = world.folder / "My night!"
    world.cli("init", folder, "--lane", "tidy-notes")
    write(folder, {"gates/note-schema/note.json": "{}"})
    world.cli("init", folder)
    world.cli("init", folder, "--lane", "tidy-notes", code=1)
    world.cli("check", folder)
    assert (folder / "gates/note-schema/note.json").read_text() == "{}"


def test_tidy_notes(world, model):
    repo = world.repo(
        {
            "food/soup.md": "Lentil soup.\n",
            "a.md": "---\ntitle: 1984\ntags: a, b\n---\n",
            "b.md": "---\ntitle: B\ntags: [1, b, c, d]\n---\n",
        }
    )
    add(world, "tidy-notes", repo)
    model.script({"title": "Soup", "tags": ["dinner"]}, {"title": "Soup", "tags": ["lentil"]})
    branch = world.propose(lane="tidy-notes")["branch"]
    assert model.requests[0]["messages"][1]["content"].startswith("Today is "), "far from the note, or it is copied"
    assert repo.git("diff", "--name-only", "main", branch) == "food/soup.md"
    assert repo.blob(branch, "food/soup.md") == b"---\ntitle: Soup\ntags: [lentil]\n---\nLentil soup.\n"


def test_init_takes_notes_outside_git_as_a_folder(world, model):
    write(vault := world.folder / "vault", {"soup.md": "Lentil soup.\n"})
    world.cli("init", "--lane", "tidy-notes", "--repo", vault)
    model.script({"title": "Soup", "tags": ["lentil"]})
    world.cli("accept", world.propose(lane="tidy-notes")["id"])
    assert "title: Soup" in (vault / "soup.md").read_text() and not (vault / ".git").exists()


def test_translate_transcripts(world, model):
    repo = world.repo({"talk.vtt": "WEBVTT\n\n00:01.000 --> 00:02.000\nHeat it to 220.\n"})
    add(world, "translate-transcripts", repo)
    model.script({"1": "加热。"}, {"1": "加热到 220。"})
    output = repo.blob(world.propose(lane="translate-transcripts")["branch"], "translations/zh-CN/talk.vtt")
    assert output.decode() == "WEBVTT\n\n00:01.000 --> 00:02.000\n加热到 220。\n"


def test_draft_tasks(world, model, code):
    def tasks(commit):
        return {"tasks": [{"title": "Test the answer", "why": "It has no test.", "commit": commit}]}

    add(world, "draft-tasks", code)
    model.script(tasks("abcdef1"), lambda request: tasks(re.search(r"commit (\w+)", material(request))[1]))
    [task] = json.loads(world.json("show", world.propose(lane="draft-tasks")["id"])["text"])["tasks"]
    assert code.git("rev-parse", "HEAD").startswith(task["commit"])
    world.run("no_change", lane="draft-tasks")


@pytest.mark.parametrize(
    ("new", "outcome"), [("sum(", "proposed"), ("__import__('os')._exit(0) or len(", "gate_failed")]
)
def test_fix_failing_tests(world, model, new, outcome):
    test = (PROJECT / "gates/tests/base/tests/test_cart.py").read_text()
    repo = world.repo({"src/cart.py": "def total(prices):\n    return len(prices)\n", "tests/test_cart.py": test})
    add(world, "fix-failing-tests", repo)
    model.script(call("edit_file", path="src/cart.py", old="len(", new=new), "Mended.")
    world.run(outcome, lane="fix-failing-tests")
    assert "2 != 3" in model.requests[0]["messages"][1]["content"]


def test_backup_repos_restores_skips_and_keeps_seven(world, code):
    def bundles():
        return sorted(world.home.glob("backups/repos/repo/*"))

    code.git("branch", "side")
    add(world, "backup-repos", code)
    for _ in range(2):
        world.run("succeeded", lane="backup-repos")
    assert len(bundles()) == 1
    write(world.home, {f"backups/repos/repo/2000010{n}T0Z.bundle": "old" for n in range(9)})
    head = code.commit({"new.txt": "new\n"})
    world.run("succeeded", lane="backup-repos")
    assert len(bundles()) == 7
    code.git("clone", "-q", "--mirror", bundles()[-1], restored := world.folder / "restored")
    assert code.git("-C", restored, "rev-parse", "main", "side").split() == [head, code.git("rev-parse", "side")]
    code.git("checkout", "-q", "--detach")
    head = code.commit({"detached.txt": ""})
    world.run("succeeded", lane="backup-repos")
    assert head in code.git("bundle", "list-heads", (kept := bundles())[-1])
    lost = code.git("rev-parse", f"{code.commit({'lost.txt': 'lost'})}:lost.txt")
    (code.path / ".git/objects" / lost[:2] / lost[2:]).unlink()
    (code.path / "lost.txt").unlink()
    world.run("failed", lane="backup-repos")
    assert bundles() == kept
