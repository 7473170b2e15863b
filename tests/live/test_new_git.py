"""Since 2.54, git runs hooks that its configuration names, whatever core.hooksPath says."""

import asyncio

from harness.host import registries
from harness.host.sandbox import downloaded_tools


def test_a_configured_hook_runs_in_the_sandbox_or_not_at_all(world, notes):
    if not ((prefix := downloaded_tools() / "git") / "bin/git").exists():
        asyncio.run(registries.install_from_conda_forge(["git >=2.54"], prefix))
    world.script("echo loud > a.md; echo quiet > b.md", repo=notes, writes=["*"], gates=["ok"])
    for event in ("post-merge", "reference-transaction", "pre-commit"):
        notes.git("config", "--add", "hook.mine.event", event)
    notes.git("config", "hook.mine.command", f"touch {world.home}/ran; ! git diff --cached | grep +loud #")
    world.env["PATH"] = f"{prefix}/bin:{world.env['PATH']}"
    proposal = world.propose()["id"]
    assert "+loud" in world.cli("accept", proposal, code=1).stderr
    world.cli("accept", proposal, "--only", "b.md")
    world.cli("undo", proposal)
    assert not (world.home / "ran").exists()
