"""What people really do with git around a proposal."""

import pytest

from tests.support.world import write


@pytest.fixture
def proposal(world, notes):
    world.transform(notes)
    return world.propose()


def commit_on(repo, branch, files):
    repo.git("switch", "-q", branch)
    repo.commit(files)
    repo.git("switch", "-q", "main")


@pytest.mark.parametrize("mishap", ["HEAD.lock", "refs/heads/main.lock", "index.lock", "filter", "deleted"])
def test_an_accept_that_git_stops_half_way_changes_nothing(world, notes, proposal, mishap):
    if mishap == "filter":
        write(notes.path, {".git/info/attributes": "b.md filter=x"})
        for key, value in {"smudge": "false", "clean": "cat", "required": "true"}.items():
            notes.git("config", f"filter.x.{key}", value)
    elif mishap == "deleted":
        (notes.path / "b.md").unlink()
    else:
        write(notes.path, {f".git/{mishap}": ""})
    before = notes.fingerprint()
    assert "nothing was changed" in world.cli("accept", proposal["id"], code=1).stderr
    assert (notes.fingerprint(), world.proposal(proposal["id"])["state"]) == (before, "pending")


def test_a_branch_that_cannot_be_deleted_does_not_fail_the_accept(world, notes, proposal):
    write(notes.path, {".git/packed-refs.lock": ""})
    assert "branch stays" in world.cli("accept", proposal["id"]).stdout


def test_a_branch_that_was_renamed_and_then_merged_ends_as_accepted(world, notes, proposal):
    notes.git("branch", "-m", proposal["branch"], "mine")
    assert world.proposal(proposal["id"])["state"] == "rejected"
    notes.git("merge", "mine")
    assert world.proposal(proposal["id"])["state"] == "accepted"


def test_only_takes_none_of_the_persons_other_files(world, notes, proposal):
    commit_on(notes, proposal["branch"], {"wip.txt": ""})
    world.cli("accept", proposal["id"], "--only", "a.md", "--only", notes.path / "b.md")
    assert notes.git("ls-files").split() == ["a.md", "b.md", "other.txt"]


def test_what_only_rejected_is_not_proposed_again(world, notes):
    world.script("sed -i s/a$/A/ *.md", repo=notes, writes=["*.md"], gates=["ok"])
    world.cli("accept", world.propose()["id"], "--only", "a.md")
    assert "already rejected" in world.run("no_change")["reason"]


def test_an_emptied_branch_is_not_accepted(world, notes, proposal):
    notes.git("branch", "-f", proposal["branch"], "main")
    assert "no longer holds a change" in world.cli("accept", proposal["id"], code=1).stderr


def test_a_superseded_change_can_be_accepted_once_its_conflict_is_resolved(world, notes, proposal):
    notes.commit({"a.md": "mine\n", "b.md": "mine\n"})
    assert world.proposal(proposal["id"])["state"] == "superseded"
    notes.git("switch", "-q", proposal["branch"])
    notes.git("merge", "-X", "theirs", "--no-edit", "main")
    notes.commit({"b.md": "both\n"})
    notes.git("switch", "-q", "main")
    world.cli("accept", proposal["id"])
    assert (notes.read("a.md"), notes.read("b.md")) == ("mine\n", "both\n")


def test_a_merge_that_was_backed_out_loses_no_item(world, notes, proposal):
    notes.git("merge", proposal["branch"])
    world.cli("queue")
    notes.git("reset", "--hard", "ORIG_HEAD")
    assert "nothing was reverted" in world.cli("undo", proposal["id"]).stdout
    world.run("proposed")


def test_undo_takes_back_a_plain_merge_with_the_persons_additions(world, notes, proposal):
    commit_on(notes, proposal["branch"], {"a.md": "polished\n"})
    notes.git("merge", proposal["branch"])
    world.cli("undo", proposal["id"])
    assert (notes.read("a.md"), notes.read("b.md")) == ("alpha\n", "beta\n")


@pytest.mark.parametrize("edited", [False, True])
def test_accept_does_not_bring_back_a_commit_that_the_base_dropped(world, notes, edited):
    dropped = notes.commit({"leak.txt": "oops"})
    world.transform(notes)
    proposal = world.propose()
    if edited:
        commit_on(notes, proposal["branch"], {"a.md": "polished\n"})
    notes.git("reset", "--hard", "HEAD~")
    world.cli("accept", proposal["id"])
    assert dropped not in notes.git("rev-list", "main") and not (notes.path / "leak.txt").exists()


def test_a_stopped_accept_puts_back_a_file_that_was_to_become_a_folder(world, notes):
    world.script("rm a.md; mkdir -p a.md/x/y new/z; touch a.md/x/y/f new/z/f", repo=notes, writes=["*"], gates=["ok"])
    proposal, before = world.propose(), notes.fingerprint()
    write(notes.path, {".git/refs/heads/main.lock": ""})
    assert "nothing was changed" in world.cli("accept", proposal["id"], code=1).stderr
    assert notes.fingerprint() == before and not (notes.path / "new").exists()


def test_a_reject_stands_when_its_content_comes_in_with_another_proposal(world, notes):
    for command, verb in (("echo new > a.md", "reject"), ("echo new | tee a.md b.md", "accept")):
        world.script(command, repo=notes, writes=["*"], gates=["ok"])
        world.cli(verb, world.propose()["id"])
    assert [one["state"] for one in world.json("queue", "--all")] == ["rejected", "accepted"]


def test_a_deleted_branch_that_is_brought_back_is_pending_again(world, notes, proposal):
    notes.git("branch", "-D", proposal["branch"])
    assert world.json("queue") == []
    notes.git("branch", proposal["branch"], proposal["commit"])
    assert world.proposal(proposal["id"])["state"] == "pending"


@pytest.mark.parametrize("merge_comes_first", [False, True])
def test_undo_spares_the_feature_branch_that_a_proposal_came_in_with(world, model, merge_comes_first):
    lines = "".join(f"{number}\n" for number in range(9))
    repo = world.repo({"a.md": f"old\n{lines}"})
    model.script(f"new\n{lines}")
    world.transform(repo)
    proposal = world.propose()

    def work():
        repo.commit({"feature.txt": "mine\n", "a.md": repo.read("a.md") + "mine\n"})

    def merge():
        repo.git("merge", "-q", proposal["branch"])

    repo.git("checkout", "-q", "-b", "feature")
    for step in (merge, work) if merge_comes_first else (work, merge):
        step()
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "feature")
    world.cli("undo", proposal["id"])
    assert (repo.read("a.md"), repo.read("feature.txt")) == (f"old\n{lines}mine\n", "mine\n")


@pytest.mark.parametrize("way", ["octopus", "older feature", "amended", "own commit", "conflict", "conflict and more"])
def test_undo_of_a_plain_merge_changes_only_the_proposals_lines(world, model, way):
    def text(first="old", middle="middle", last="last"):
        return f"{first}\n1\n2\n3\n{middle}\n4\n5\n6\n{last}\n"

    repo = world.repo({"a.md": text(middle="older")})
    repo.git("branch", "feature")
    repo.commit({"a.md": text(), "base.txt": "mine\n"})
    model.script(text("new"))
    world.transform(repo)
    proposal = world.propose()
    branch, mine, expected = proposal["branch"], {"mine.txt": "mine\n"}, text(last="mine")
    if way == "octopus":
        commit_on(repo, "feature", {"a.md": text(middle="older", last="mine")})
        repo.commit(mine)
        repo.git("merge", "--no-edit", "feature", branch)
    elif way == "older feature":
        repo.git("switch", "-q", "feature")
        repo.commit({"a.md": text(middle="older", last="mine"), **mine})
        repo.git("merge", "--no-edit", branch)
        repo.git("switch", "-q", "main")
        repo.git("merge", "--no-edit", "--no-ff", "feature")
    elif way == "amended":
        repo.git("merge", "--no-ff", "--no-commit", branch)
        repo.commit({"a.md": text("new", last="mine"), **mine})
    elif way == "own commit":
        commit_on(repo, branch, {"a.md": text("new", last="mine"), **mine})
        repo.git("merge", branch)
    else:
        repo.commit({"a.md": (expected := text("rival"))})
        repo.git("merge", branch, check=False)
        repo.commit({"a.md": text("both", last="last" if way == "conflict" else "mine"), **mine})
    if way == "conflict and more":
        assert "Nothing was changed" in world.cli("undo", proposal["id"], code=1).stderr
    else:
        world.cli("undo", proposal["id"])
        assert [repo.read(name) for name in ("a.md", "base.txt", "mine.txt")] == [expected, "mine\n", "mine\n"]


@pytest.mark.parametrize("way", ["accept", "merge"])
def test_undo_spares_the_persons_own_commits_on_the_branch(world, model, way):
    # For each file: the person's commit on the proposal's "1 new 3 4", and what must be left after the undo.
    files = {
        "apart.md": ("1 new 3 mine", "1 old 3 mine"),
        "next.md": ("mine new 3 4", "mine old 3 4"),
        "added.md": ("1 new mine 3 4", "1 old mine 3 4"),
        "reworded.md": ("1 newer 3 mine", "1 old 3 mine"),
        "across.md": ("1 newer mine 4", "1 newer mine 4"),
        "longer.md": ("1 newer mine 3 4", "1 newer mine 3 4"),
    }

    def text(words):
        return "".join(f"{word}\n" for word in words.split())

    repo = world.repo(dict.fromkeys(files, text("1 old 3 4")))
    model.script(text("1 new 3 4"))
    world.transform(repo)
    proposal = world.propose()
    commit_on(repo, proposal["branch"], {"mine.txt": "mine\n", **{name: text(files[name][0]) for name in files}})
    world.cli("accept", proposal["id"]) if way == "accept" else repo.git("merge", "--no-ff", proposal["branch"])
    for name in ("across.md", "longer.md"):
        assert "Nothing was changed" in world.cli("undo", proposal["id"], "--only", name, code=1).stderr
    only = [f"--only={name}" for name in list(files)[:4]]
    world.cli("undo", proposal["id"], *only)
    assert {name: repo.read(name) for name in files} == {name: text(files[name][1]) for name in files}
    assert repo.read("mine.txt") == "mine\n"
    world.cli("accept", proposal["id"], *only)
    assert {name: repo.read(name) for name in files} == {name: text(files[name][0]) for name in files}


def test_undo_spares_a_line_that_the_person_had_changed_in_the_same_way(world, model):
    repo = world.repo({"a.md": "old\n1\n2\n3\nold\n"})
    model.script("new\n1\n2\n3\nnew\n")
    world.transform(repo)
    proposal = world.propose()
    repo.commit({"a.md": "new\n1\n2\n3\nold\n"})
    world.cli("accept", proposal["id"])
    world.cli("undo", proposal["id"])
    assert repo.read("a.md") == "new\n1\n2\n3\nold\n"
