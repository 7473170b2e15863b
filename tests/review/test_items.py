"""Each item has its own fate, and the person can always tell what that is."""

import shlex

import pytest

from tests.support.model_server import call, material
from tests.support.world import write

LINES = "".join(f"line {n}\n" for n in range(30))


@pytest.fixture
def vault(world, model):
    repo = world.repo({f"{name}.md": f"note {name}\n" for name in "abcdefg"})
    world.transform(repo)
    model.script(lambda request: material(request).upper())
    return repo


def fates(world, proposal):
    """The first letter of each item's state."""
    return "".join(item["state"][0] for item in world.proposal(proposal["id"])["items"])


def advice(world, kind):
    [notice] = [one for one in world.json("status")["notices"] if one["kind"] == kind]
    return notice["text"], shlex.split(notice["next"])[1:]


def test_items_are_decided_one_by_one_and_what_was_undone_can_be_accepted_again(world, vault):
    proposal = world.propose()
    its = proposal["id"]
    assert [item["id"] for item in proposal["items"]] == [f"{name}.md" for name in "abcdefg"]
    world.cli("accept", its, "--only", "a.md", "--keep")
    world.cli("reject", its, "--only", "b.md", "--reason", "Too loud.")
    assert fates(world, proposal) == "arppppp"
    assert "rejected b.md: Too loud." in world.cli("show", its).stdout
    assert "already rejected" in world.cli("accept", its, "--only", "b.md", code=1).stderr
    assert vault.blob(proposal["branch"], "b.md") == b"note b\n"
    world.cli("accept", its)
    world.cli("undo", its)
    assert (fates(world, proposal), vault.read("a.md"), vault.read("c.md")) == ("aruuuuu", "NOTE A\n", "note c\n")
    world.cli("accept", its)
    assert (fates(world, proposal), vault.read("b.md"), vault.read("c.md")) == ("araaaaa", "note b\n", "NOTE C\n")


def test_an_edit_on_the_base_costs_one_item_and_status_says_what_became_of_it(world, vault):
    proposal = world.propose()
    vault.commit({"c.md": "mine\n"})
    assert fates(world, proposal) == "ppspppp"
    text, command = advice(world, "superseded")
    assert proposal["id"] in text and "c.md" in text
    [successor] = world.json(*command)["proposals"]
    text, command = advice(world, "superseded")
    assert successor in text and world.json(*command)["files"] == ["c.md"]
    world.cli("accept", proposal["id"])
    assert (vault.read("a.md"), vault.read("c.md")) == ("NOTE A\n", "mine\n")


def test_rates_and_distill_count_items(world, vault):
    world.cli("accept", world.propose()["id"], *(f"--only={name}.md" for name in "abcd"))
    assert "3 of 7" in world.cli("status").stdout
    assert "3 items: e.md, f.md, g.md" in world.cli("distill", "lane").stdout


def test_one_decision_on_many_items_does_not_pause_a_lane(world, vault):
    vault.git("branch", "-D", world.propose()["branch"])
    vault.commit({f"{name}.md": f"note {name}\n" for name in "hijkl"})
    world.cli("reject", world.propose()["id"])
    world.run("no_change")


def test_the_advice_for_a_parked_item_runs_that_item(world, model, vault):
    world.gate("ok", '! grep -q "NOTE G" "$HARNESS_OUTPUT"')
    world.transform(vault, inputs=["g.md"], budget={"attempts": 1})
    for _ in range(3):
        world.run("gate_failed")
    _, command = advice(world, "parked")
    vault.commit({"other.txt": "moved\n"})
    model.script("fine")
    assert world.proposal(world.json(*command)["proposals"][0])["files"] == ["g.md"]


def test_a_note_with_uncommitted_edits_is_left_out(world, vault):
    write(vault.path, {"b.md": "still typing\n"})
    proposal = world.propose()
    assert "b.md" not in proposal["files"]
    world.cli("accept", proposal["id"])
    assert (vault.read("a.md"), vault.read("b.md")) == ("NOTE A\n", "still typing\n")


def test_a_files_name_means_only_that_file_though_an_item_has_it_too(world, model, code):
    world.agent(code, inputs=["src/app.py"])
    model.script(call("execute_code", command="echo new > src/app.py; touch src/unwanted.py"), "done")
    world.cli("accept", world.propose()["id"], "--only", "src/app.py")
    assert (code.git("ls-files", "src"), code.read("src/app.py")) == ("src/app.py", "new\n")


def test_overruling_a_gate_is_on_the_record_and_only_for_a_person(world, vault):
    world.gate("ok", "! test -e breaks-it")
    its = world.propose()["id"]
    vault.commit({"breaks-it": ""})
    assert "--anyway" in world.cli("accept", its, code=1).stderr
    for verb in ("accept", "edit"):
        world.cli(verb, its, "--anyway", env={"HARNESS_RUN_ID": "r1"}, code=78)
    world.cli("accept", its, "--anyway")
    assert "Harness-Overruled: ok" in vault.git("log", "-1")
    assert world.proposal(its)["overruled"] == ["ok"] and "you overruled it" in world.cli("show", its).stdout


def test_proposals_that_touch_the_same_lines_say_so_before_either_is_accepted(world, model):
    repo = world.repo({"a.md": LINES})

    def changing(line, lane):
        world.transform(repo, name=lane)
        model.script(lambda request: material(request).replace(line, lane))
        return world.propose(lane=lane)["id"]

    first, apart = changing("line 10", "first"), changing("line 13", "apart")
    repo.commit({"a.md": "one\ntwo\nthree\n" + LINES})
    second = changing("line 10", "second")
    assert {one["id"]: one["overlaps"] for one in world.json("queue")} == {
        first: [{"id": second, "files": ["a.md"]}],
        second: [{"id": first, "files": ["a.md"]}],
        apart: [],
    }
    assert f"{second} touches the same lines of a.md" in world.cli("show", first).stdout
    assert "same lines" in world.cli("queue").stdout
    world.cli("accept", first, apart)
    assert world.proposal(second)["state"] == "superseded"


@pytest.mark.parametrize(
    ("report", "title"),
    [
        ("Intro.\n\n```sh\n# no heading\n```\n\n## Two risks\n", "Two risks"),
        ("No heading.\nMore.\n", "No heading."),
        ('{\n  "a": 1\n}\n', "A report from lane"),
    ],
)
def test_a_report_is_known_by_its_repo_and_first_heading(world, model, notes, report, title):
    world.transform(notes, landing="inbox", inputs=None, prepare="echo data")
    model.script(report)
    proposal = world.propose()
    assert (proposal["title"], proposal["repo"]) == (title, str(notes.path))
    assert " repo " in (row := world.cli("queue").stdout.splitlines()[1]) and row.endswith(title)


@pytest.mark.parametrize("kind", [{}, {"reversibility": "R0", "landing": "inbox"}])
def test_a_reason_is_kept_and_found_and_one_file_is_undone_alone(world, vault, kind):
    world.transform(vault, **kind)
    proposal = world.propose()
    its = proposal["id"]
    assert world.json("log", "--search", "b.md") == []
    world.cli("reject", its, "--only", "b.md", "--reason", "Zu schrill.")
    assert "rejected b.md: Zu schrill." in world.cli("log", "--search", "SCHRILL").stdout
    world.cli("accept", its, "--only", "a.md", "--only", "c.md", "--reason", "Dull.")
    reasons = [item["reason"] for item in world.proposal(its)["items"]]
    assert reasons == [None, "Zu schrill.", None, *["Dull."] * 4]
    assert [run["proposals"] for run in world.json("log", "--search", "dull")] == [[its]]
    assert "one at a time" in world.cli("undo", its, "--only", "a.md", "--only", "b.md", code=1).stderr
    assert "d.md is pending again" in world.cli("undo", its, "--only", "d.md").stdout
    world.cli("undo", its, "--only", "a.md")
    assert fates(world, proposal) == "uraprrr"
    if not kind:
        vault.git("merge", "--no-edit", proposal["branch"])
        assert [vault.read(f"{name}.md")[0] for name in "abcde"] == list("nnNNn")


def test_one_file_of_a_deleted_branch_is_restored_alone(world, vault):
    proposal = world.propose()
    vault.git("branch", "-D", proposal["branch"])
    world.cli("undo", proposal["id"], "--only", "b.md")
    assert fates(world, proposal) == "rprrrrr"
    assert vault.git("diff", "--name-only", "main", proposal["branch"]) == "b.md"
