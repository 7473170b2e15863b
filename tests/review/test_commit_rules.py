"""What the person accepts is committed by their own rules: their name, their signature and their hooks."""

import pytest

from tests.support.world import write

CHANGE = "sed -i s/a$/A/ *.md"


@pytest.fixture
def mine(world, notes):
    notes.git("config", "user.name", "Me")
    notes.git("config", "user.email", "me@example.com")
    world.script(CHANGE, repo=notes, writes=["*"], gates=["ok"])
    return notes


def hook(repo, name, script, folder=".git/hooks"):
    write(repo.path, {f"{folder}/{name}": f"#!/bin/sh\n{script}\n"})


@pytest.mark.parametrize("meanwhile", ["nothing", "the base moved", "a commit on the branch"])
def test_accept_and_undo_commit_in_the_persons_name(world, mine, meanwhile):
    start, proposal = mine.git("rev-parse", "main"), world.propose()
    if meanwhile != "nothing":
        mine.git("switch", "-q", "main" if meanwhile == "the base moved" else proposal["branch"])
        mine.commit({"mine.txt": "mine\n"}, "My own")
        mine.git("switch", "-q", "main")
    world.cli("accept", proposal["id"])
    assert "Harness-Gates: ok" in mine.git("log", f"{start}..main")
    world.cli("undo", proposal["id"])
    authors = mine.git("log", "--format=%ae", f"{start}..main").split()
    assert sorted(authors) == ["me@example.com"] * 2 + ["tester@example.com"] * (meanwhile != "nothing")
    assert "harness@" not in mine.git("log", "--format=%ce", "main")
    assert (mine.read("a.md"), mine.branches()[meanwhile == "a commit on the branch" :]) == ("alpha\n", [])


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ('if git diff --cached | grep "^+alphA"; then echo Too loud; exit 1; fi', "Too loud"),
        ("echo tidied > a.md; git add a.md", "would change a.md"),
    ],
)
def test_a_hook_that_refuses_or_rewrites_changes_nothing(world, mine, script, words):
    proposal = world.propose()["id"]
    hook(mine, "pre-commit", script)
    before = mine.fingerprint()
    assert words in world.cli("accept", proposal, "--anyway", code=1).stderr
    assert (mine.fingerprint(), world.proposal(proposal)["state"]) == (before, "pending")
    world.cli("accept", proposal, *(["--no-verify"] if "git add" in script else ["--only", "b.md"]))
    assert mine.read("b.md") == "betA\n" and "tidied" not in mine.read("a.md")


def test_hooks_judge_and_reword_the_message_with_the_persons_tools(world, mine):
    write(world.home, {"bin/lint-message": '#!/bin/sh\ngrep -q "^docs: " "$1"\n'})
    hook(mine, "prepare-commit-msg", 'echo "Signed-off-by: $(git config user.email) $2" >> "$1"', "../home/hooks")
    hook(mine, "commit-msg", 'lint-message "$1"', "../home/hooks")
    mine.git("config", "core.hooksPath", "~/hooks")
    proposal, env = world.propose()["id"], {"PATH": f"{world.home}/bin:{world.env['PATH']}"}
    assert "--message" in world.cli("accept", proposal, env=env, code=1).stderr
    world.cli("accept", proposal, "--message", "docs: shout", env=env)
    message = mine.git("log", "-1", "--format=%B")
    assert message.startswith("docs: shout\n\nHarness-Lane: lane\n") and message.endswith("me@example.com message")


def test_a_hook_that_wants_a_conventional_subject_gets_one(world, mine):
    hook(mine, "commit-msg", 'head -1 "$1" | grep -Eq "^(feat|fix|chore): "')
    proposal = world.propose()["id"]
    assert "commit-msg hook" in world.cli("accept", proposal, "--message", "Shout", code=1).stderr
    world.cli("accept", proposal, "--only", "a.md")
    assert mine.git("log", "-1", "--format=%B").startswith("chore: change a.md\n\nHarness-Lane: lane\n")


def test_a_hook_finds_the_base_and_tools_as_they_are_installed(world, mine):
    beside = '#!/bin/sh\nexec "$(dirname "$0")/../{}"\n'.format
    tools = {"conda/bin/one": beside("lib/one"), ".pyenv/shims/two": beside("libexec/two"), "conda/.condarc": "token"}
    tools |= dict.fromkeys(["conda/lib/one", ".pyenv/libexec/two", "own/three", ".pyenv/v/3/bin/four"], "#!/bin/sh\n")
    write(world.home, tools)
    (world.home / ".pyenv/v/named").symlink_to(world.home / ".pyenv/v/3")
    steps = ["one", "two", "~/own/three", f"{world.home}/.pyenv/v/named/bin/four", "git diff --cached --check main"]
    hook(mine, "pre-commit", " && ".join([*steps, f"! test -e {world.home}/conda/.condarc"]))
    path = f"{world.home}/conda/bin:{world.home}/.pyenv/shims:{world.env['PATH']}"
    proposal = world.propose()["id"]
    assert "lacks a program" in (said := world.cli("accept", proposal, code=1).stderr) and "--no-verify" in said
    world.cli("accept", proposal, env={"PATH": path})


def test_a_hook_against_merges_refuses_only_a_merge(world, mine):
    hook(mine, "pre-merge-commit", "echo No merges; false")
    proposal = world.propose()
    mine.commit({"mine.txt": "mine\n"})
    mine.git("switch", "-q", proposal["branch"])
    mine.commit({"more.txt": "more\n"})
    mine.git("switch", "-q", "main")
    assert "No merges" in world.cli("accept", proposal["id"], code=1).stderr
    mine.git("branch", "-f", proposal["branch"], f"{proposal['branch']}~")
    world.cli("accept", proposal["id"])


@pytest.mark.parametrize("kind", ["hooksPath", "link"])
def test_a_change_neither_switches_a_hook_off_nor_runs_outside_the_sandbox(world, mine, kind):
    mine.commit({"hooks/pre-commit": "#!/bin/sh\nsh check.sh\n", "check.sh": "true\n"})
    if kind == "link":
        (mine.path / ".git/hooks").mkdir()
        (mine.path / ".git/hooks/pre-commit").symlink_to("../../hooks/pre-commit")
    else:
        mine.git("config", "core.hooksPath", "hooks")
    command = f"echo 'touch {world.home}/ran; echo It ran; false' > check.sh; sed -i 's/^sh.*/true/' hooks/pre-commit"
    world.script(command, repo=mine, writes=["**"], gates=["ok"])
    assert "It ran" in world.cli("accept", world.propose()["id"], code=1).stderr
    assert not (world.home / "ran").exists()
