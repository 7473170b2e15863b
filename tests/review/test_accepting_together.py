"""`accept A B C` runs the gates once, and looks for a culprit only after a failure."""

import pytest

from tests.support.model_server import material
from tests.support.world import write

GATE = 'for name in $(cat forbidden); do grep -q new $name && echo "$name may not change" && exit 1; done; true'


@pytest.fixture
def repo(world, model):
    world.gate("ok", GATE, scope="tree")
    model.script(lambda request: f"new {material(request)}")
    return world.repo({f"{name}.md": f"{name}\n" for name in "abcd"} | {"forbidden": ""})


def propose(world, repo, how_many, lane="lane", **keys):
    """Returns the ids of some proposals of one file each."""
    world.transform(repo, lane, **{"budget": {"items": 1}, "max_pending": 9, **keys})
    return [world.run("proposed", lane=lane)["proposals"][0] for _ in range(how_many)]


def gate_runs(world, *args, code=0):
    """Returns how often `accept` started a gate's command, and what it printed."""
    log = world.folder / "sandboxes"
    write(world.home, {"bin/bwrap": f'#!/bin/sh\necho "$*" >> {log}\nPATH=${{PATH#*:}} exec bwrap "$@"\n'})
    log.write_text("")
    results = world.json("accept", *args, code=code, env={"PATH": f"{world.home}/bin:{world.env['PATH']}"})
    return log.read_text().count(GATE), results


def changed(repo):
    return "".join(name for name in "abcd" if repo.read(f"{name}.md").startswith("new"))


def trailers(repo, key):
    """Returns the trailer of each commit on the base's first-parent line, oldest first."""
    log = repo.git("log", "--first-parent", "--reverse", f"--format=[%(trailers:key={key},valueonly,separator=)]")
    return [line.strip("[]") for line in log.split("\n")]


@pytest.mark.parametrize("moved", [False, True])
def test_changes_that_pass_together_cost_one_run_and_keep_a_commit_each(world, repo, moved):
    ids = propose(world, repo, 3)
    if moved:
        repo.commit({"other.txt": "moved\n"})
    runs, results = gate_runs(world, *ids)
    told = "merged into main, after the gates passed the merged result"
    assert (runs, results) == (1, [{"id": one, "ok": True, "message": told} for one in ids])
    assert (changed(repo), repo.branches(), repo.git("status", "--porcelain")) == ("abc", [], "")
    # On a base that has not moved, the first is the commit that the run judged.
    assert trailers(repo, "Harness-Gates")[-3:] == ["" if moved else "ok", "", "ok"]
    world.cli("undo", ids[1])
    assert changed(repo) == "ac"
    world.cli("accept", ids[1])
    world.cli("undo", ids[0], ids[2])
    assert changed(repo) == "b"
    world.cli("verify")


@pytest.mark.parametrize(("culprits", "most_runs"), [("a", 5), ("d", 5), ("bc", 7)])
def test_a_culprit_is_reported_with_its_own_output_and_the_rest_are_accepted(world, repo, culprits, most_runs):
    ids = dict(zip("abcd", propose(world, repo, 4), strict=True))
    repo.commit({"forbidden": " ".join(f"{name}.md" for name in culprits)})
    runs, results = gate_runs(world, *ids.values(), code=1)
    assert 1 < runs <= most_runs and [result["id"] for result in results] == list(ids.values())
    for name, result in zip(ids, results, strict=True):
        assert result["ok"] == (name not in culprits) == (name in changed(repo))
        assert result["ok"] or result["message"].endswith(f"add --anyway.\n{name}.md may not change")
        assert world.proposal(result["id"])["state"] == ("accepted" if result["ok"] else "pending")


def test_of_two_that_clash_the_one_named_first_is_accepted(world, repo):
    world.gate("ok", "test $(grep -l new *.md | wc -l) = 1", scope="tree")
    first, second = propose(world, repo, 2)
    assert [result["ok"] for result in world.json("accept", second, first, code=1)] == [True, False]
    assert changed(repo) == "b"


def test_anyway_overrules_the_gate_only_for_the_culprit(world, repo):
    ids = propose(world, repo, 3)
    repo.commit({"forbidden": "c.md"})
    world.cli("accept", *ids, "--anyway")
    assert [world.proposal(one)["overruled"] for one in ids] == [[], [], ["ok"]]
    assert trailers(repo, "Harness-Overruled")[-3:] == ["", "", "ok"]
    assert trailers(repo, "Harness-Gates")[-3:] == ["ok", "ok", ""]


def test_each_lane_judges_the_combined_tree_once_and_a_report_between_them_costs_nothing(world, repo):
    world.gate("second", GATE, scope="tree")
    ours = propose(world, repo, 2, inputs=["a.md", "b.md"])
    theirs = propose(world, repo, 2, "other", inputs=["c.md", "d.md"], gates=["second"])
    [report] = propose(world, repo, 1, "reporter", landing="inbox")
    runs, _ = gate_runs(world, ours[0], theirs[0], report, ours[1], theirs[1])
    assert (runs, changed(repo), trailers(repo, "Harness-Gates")[-1]) == (2, "abcd", "second")


def test_a_gate_of_items_sees_the_items_of_every_change(world, repo):
    ids = propose(world, repo, 3)
    world.gate("ok", '! grep -q "new c" "$HARNESS_OUTPUT"', scope="item")
    assert [result["ok"] for result in world.json("accept", *ids, code=1)] == [True, True, False]


def test_an_item_that_conflicts_with_an_earlier_change_is_superseded_and_not_rejected(world, model, repo):
    [first] = propose(world, repo, 1)
    model.script("new, in other words")
    [second] = propose(world, repo, 1, "other", budget={"items": 2})
    assert "a.md conflicts with main" in world.json("accept", first, second)[1]["message"]
    assert [item["state"] for item in world.proposal(second)["items"]] == ["superseded", "accepted"]
    assert (repo.read("a.md"), changed(repo)) == ("new a\n", "ab")


def test_an_uncommitted_edit_holds_up_only_the_change_that_it_is_in_the_way_of(world, repo):
    ids = propose(world, repo, 3)
    write(repo.path, {"b.md": "mine\n"})
    assert [result["ok"] for result in world.json("accept", *ids, code=1)] == [True, False, True]
    assert (changed(repo), repo.read("b.md"), world.proposal(ids[1])["state"]) == ("ac", "mine\n", "pending")


def test_a_change_with_something_to_send_is_accepted_by_itself_and_in_its_turn(world, repo):
    quiet = propose(world, repo, 2, inputs=["a.md", "c.md"])
    on_accept = {"command": 'git -C "$HARNESS_REPO" grep -l new "$HARNESS_COMMIT" -- "*.md" | cut -d: -f2 > sent'}
    [loud] = propose(world, repo, 1, "other", inputs=["b.md"], on_accept=on_accept)
    world.cli("accept", quiet[0], loud, quiet[1])
    assert ((world.root / "sent").read_text().split(), changed(repo)) == (["a.md", "b.md"], "abc")


def test_changes_to_a_plain_folder_are_accepted_together(world, repo):
    write(folder := world.folder / "plain", {"a.md": "a\n", "b.md": "b\n", "forbidden": ""})
    ids = propose(world, None, 2, folder=str(folder))
    assert gate_runs(world, *ids)[0] == 1
    world.cli("undo", ids[0])
    assert [(folder / name).read_text() for name in ("a.md", "b.md")] == ["a\n", "new b\n"]
