"""Queue a task for a lane, and take one back."""

from pathlib import Path

from harness.errors import HarnessError, UsageError
from harness.host.state import new_id
from harness.ledger import asks, proposals
from harness.ledger.events import TaskAsked, TaskWithdrawn
from harness.ledger.store import Ledger
from harness.workspace import Workspace

LONGEST_TASK = 20_000


def ask(workspace: Workspace, ledger: Ledger, name: str, text: str, repo: Path | None) -> str:
    """Queue the person's task for the lane, and return the new item's id."""
    lane = workspace.cleared(name).lane
    if not lane.takes_requests:
        raise UsageError(f"{lane.name} takes no requests. Give it `each: {{asked: true}}`.")
    text, repos = checked(text), [path.resolve() for path in lane.repos]
    if (repo and repo.resolve() not in repos) or (not repo and len(repos) > 1):
        raise UsageError(f"name one of its repos with --repo: {', '.join(map(str, repos))}.")
    task_id = new_id("a", 7)
    ledger.append(TaskAsked(workspace.vault().mask(text), str(repo.resolve()) if repo else None), task_id, name)
    return task_id


def checked(text: str) -> str:
    if not 0 < len(text := text.strip()) <= LONGEST_TASK:
        raise UsageError(f"say what should be done, in up to {LONGEST_TASK} characters.")
    return text


def withdraw(ledger: Ledger, name: str, task_id: str) -> list[str]:
    """Take back a task, so that no run takes it up. Return the pending proposals that already answer it."""
    if not (found := asks.find(ledger, task_id)) or found.row.lane != name:
        raise UsageError(f"you have asked {name} for no task {task_id}. See `harness items {name}`.")
    if found.is_withdrawn:
        raise HarnessError(f"{task_id} is already withdrawn.")
    ledger.append(TaskWithdrawn(), task_id, name)
    pending = (one for one in proposals.pending(ledger) if one.lane == name)
    return [one.id for one in pending if any(item.id == task_id for item in one.content.items)]
