"""Each how-to page's example, from its first command to a proposal. Forges and notices need servers, in tests/live."""

import json
import shutil
import subprocess
from contextlib import closing

import pytest

from tests.docs.pages import blocks, file_named_by
from tests.support.forms import SENT, Club, drafts
from tests.support.model_server import call
from tests.support.world import BIN, PROJECT

ADD = "def add(a, b):\n    return a + b\n"
TEST = "import unittest, calc\nclass T(unittest.TestCase):\n    def test(self):\n        assert calc.add(1, 2) == 3\n"


@pytest.fixture
def night(world):
    """The pages' workspace, whose model is set already."""
    world.root = world.home / "night"
    world.env["PATH"] = f"/usr/bin:/bin:{world.env['PATH']}"
    world.configure()
    return world


def follow(world, page, steps=None):
    for kind, text in blocks(PROJECT / "docs" / page)[:steps]:
        if kind == "yaml":
            world.write({file_named_by(text): text})
        else:
            type_in(world, text)


def type_in(world, commands):
    commands = commands.replace("harness review\n", "harness queue\n")  # There is no terminal here.
    subprocess.run(["bash", "-ec", commands], cwd=world.root, env=world.env, check=True, stdin=subprocess.DEVNULL)


def test_repair_code(night, model):
    widget = night.repo({"src/calc.py": ADD.replace("+", "-"), "tests/test_calc.py": TEST}, "home/src/widget")
    model.script(ADD)
    follow(night, "repair.md", steps=1)
    night.cli("accept", night.json("queue")[0]["id"])
    assert widget.read("src/calc.py") == ADD


def test_fill_in_a_form(night, model):
    drafts(model)
    follow(night, "forms.md", steps=3)
    *_, (_, commands), (_, example) = blocks(PROJECT / "docs/forms.md")
    with closing(Club()) as club:
        lane = night.root / "lanes/rsvp.yaml"
        lane.write_text(lane.read_text().replace("https://club.example", club.url))
        type_in(night, commands)
        night.cli("accept", night.json("queue")[0]["id"])
    assert club.signed_up == [SENT]
    [effect] = night.json("show", night.json("log")[0]["run"])["effects"]
    sent, example = json.loads(effect["payload"]), json.loads(example)
    assert sent.keys() == example.keys()
    assert all(sent["fields"][name] == example["fields"][name] for name in ("day", "diet"))


def test_add_tests(night, model):
    widget = night.repo(
        {"src/calc.py": ADD + ADD.replace("add", "plus"), "tests/test_calc.py": TEST}, "home/src/widget"
    )
    model.script("plus(2, 3)")
    follow(night, "add-tests.md", steps=1)
    night.cli("accept", night.json("queue")[0]["id"])
    assert "assert calc.plus(2, 3) == 5" in widget.read("tests/test_calc.py")


def test_tidy_notes(night, model):
    notes = night.repo({"inbox/soup.md": "Lentil soup.\n"}, "home/notes")
    model.script({"title": "Soup", "tags": ["lentil"]})
    follow(night, "notes.md", steps=1)
    shutil.rmtree(notes.path / ".git")
    night.write({file_named_by(text): text for kind, text in blocks(PROJECT / "docs/notes.md") if kind == "yaml"})
    night.cli("accept", night.propose(lane="tidy-inbox")["id"])
    assert notes.read("inbox/soup.md") == "---\ntitle: Soup\ntags: [lentil]\n---\nLentil soup.\n"


def test_translate(night, model):
    english = "Put the `kettle` on the stove, and wait until the water boils.\n"
    french = "Mettez la {1} sur la cuisinière, et attendez que l'eau bouille."
    docs = night.repo({"en/tea.md": english, "glossary.csv": "stove,cuisinière\n"}, "home/docs")
    model.script(json.dumps({"1": french}))
    follow(night, "translating-docs.md", steps=3)
    night.cli("accept", night.propose(lane="docs-fr")["id"])
    assert docs.read("fr/tea.md") == french.replace("{1}", "`kettle`") + "\n"


def test_work_down_a_backlog(night, model):
    shop = night.repo({"src/calc.py": ADD, "tests/test_calc.py": TEST}, "home/src/shop")
    shop.commit({".gitignore": ".venv\n"})
    (shop.path / ".venv/bin").mkdir(parents=True)
    shutil.copy(BIN / "ruff", shop.path / ".venv/bin")
    model.script(call("edit_file", path="src/calc.py", old="b):", new='b):\n    """The sum."""'), "Done.")
    follow(night, "backlogs.md", steps=2)
    night.cli("accept", night.propose(lane="docstrings")["id"])
    assert '"""The sum."""' in shop.read("src/calc.py")


def test_write_your_own_lane(world, model):
    articles = world.repo({f"{n}.md": f"Article {n}.\n" for n in range(5)}, "home/articles")
    model.script("Here it is:\nA summary.", "A summary.")
    shutil.rmtree(world.root)
    world.configure()
    follow(world, "your-own-lane.md")
    assert articles.read("summaries/0.txt") == "A summary.\n"
    assert len(list(world.root.glob("units/*summarise.timer"))) == 1
    world.run("no_change", "--scheduled", lane="summarise")
