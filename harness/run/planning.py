"""Decide, before any model call, which items a transform takes tonight. All that is left out is named."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from harness.errors import HarnessError, Unreadable
from harness.formats.text import count, some
from harness.host.alarm import TooSlow
from harness.host.private_repo import PLAIN_FILE, Entry
from harness.host.state import short_hash
from harness.ledger import item_history
from harness.policy import globs, items
from harness.policy.digest import recipe_digest
from harness.policy.items import PREPARED, History, Item
from harness.run import drafts
from harness.run.drafts.base import Draft, Source
from harness.run.job import Job

MAX_INPUT_BYTES = 1_000_000
_READ_AT_ONCE = 200
_NAMED_IN_LEDGER = 200


@dataclass
class Task:
    item: Item
    draft: Draft
    mode: str
    result: str = ""


def slug(repo: str | None, path: str) -> str:
    """Names the files that keep an item's input and output beside the transcript."""
    return short_hash(f"{repo}\n{path}")


async def plan(job: Job) -> tuple[list[Task], History]:
    lane, private = job.lane, job.yard.private
    tree = await private.files(job.yard.base.commit)
    history = item_history.read(job.journal.ledger, lane.name, job.repo_name, lane.proposal_kind, recipe_digest(lane))
    found = _items(job, tree, history)
    if job.recorded:
        planned = items.Plan(due=[item for item in found if item.path in job.recorded.paths])
    else:
        planned = items.plan(found, history, _obstacles(job, tree, history), job.run.options.redo)
    tasks, later = await _tasks(job, tree, planned.due, planned.left_out)
    if PREPARED in planned.left_out:
        raise HarnessError(f"the output of prepare cannot be used: {planned.left_out[PREPARED]}")
    _account(job, planned, later, len(found))
    return tasks, history


def _items(job: Job, tree: Mapping[str, Entry], history: History) -> list[Item]:
    lane = job.lane
    if not lane.inputs:
        output = items.output_path(lane.output, PREPARED)
        return [Item(PREPARED, job.yard.private.blob_id(job.prepared or b""), output)]
    matches = globs.matcher(lane.inputs)
    found = items.items_of(
        {path: entry.blob for path, entry in tree.items() if matches(path)}, lane.output, history.derived
    )
    if lane.output != "{path}":
        items.require_distinct_outputs(found)
    return found


def _obstacles(job: Job, tree: Mapping[str, Entry], history: History) -> Callable[[Item], str | None]:
    in_place = job.lane.output == "{path}"
    folders = set() if in_place else {folder for path in tree for folder in items.parents(path)}

    def obstacle(item: Item) -> str | None:
        if item.path in tree and not tree[item.path].mode.startswith("100"):
            return "it is a symlink or a submodule."
        if job.lane.landing != "proposal":
            return None
        if fault := job.judge.fence.path_fault(item.output):
            return f"{item.output} cannot be written: {fault}."
        if item.output == item.path:
            return None
        if item.output in tree and (item.output, tree[item.output].blob) not in history.written:
            return f"{item.output} exists, and is not as this lane wrote it."
        if item.output in folders or any(folder in tree for folder in items.parents(item.output)):
            return f"a file or folder is in the way of {item.output}."
        return None

    return obstacle


async def _tasks(
    job: Job, tree: Mapping[str, Entry], due: Sequence[Item], left_out: dict[str, str]
) -> tuple[list[Task], int]:
    """The first `budget.items` that need a model, and how many are left for later runs."""
    tasks: list[Task] = []
    limit = len(due) if job.recorded else job.lane.budget.items
    for start in range(0, len(due), _READ_AT_ONCE):
        batch = due[start : start + _READ_AT_ONCE]
        for n, (item, data) in enumerate(zip(batch, await _read(job, batch), strict=True)):
            if len(tasks) == limit:
                return tasks, len(due) - start - n
            try:
                if isinstance(data, str):
                    raise Unreadable(data)
                in_place = item.output == item.path and job.lane.landing == "proposal"
                draft = drafts.start(job.lane.format, Source(item.path, data, in_place), job.lane.schema)
            except (Unreadable, TooSlow) as error:
                left_out[item.path] = str(error)
                continue
            if draft.is_complete and in_place:
                job.unchanged.append(item.version)
            else:
                tasks.append(Task(item, draft, tree[item.output].mode if item.output in tree else PLAIN_FILE))
    return tasks, 0


async def _read(job: Job, batch: Sequence[Item]) -> list[bytes | str]:
    """Each item's content, or why it is left out."""
    if not job.lane.inputs:
        return [job.prepared or b""]
    private = job.yard.private
    filtered = await private.filtered(
        job.yard.base.commit, [path for item in batch for path in (item.path, item.output)]
    )
    reasons = {}
    for item, found in zip(batch, await private.git.look_up([item.blob for item in batch]), strict=True):
        if found is None:
            reasons[item] = "its content is not in this partial clone."
        elif found[1] > MAX_INPUT_BYTES:
            reasons[item] = "it is larger than 1 MB."
        elif item.path in filtered or item.output in filtered:
            reasons[item] = "a git filter such as LFS manages it."
    contents = iter(await private.read([item.blob for item in batch if item not in reasons]))
    read = [reasons.get(item) or next(contents) for item in batch]
    return [
        "it holds one of your secrets." if isinstance(one, bytes) and job.run.vault.finds(one) else one for one in read
    ]


def _account(job: Job, planned: items.Plan, later: int, total: int) -> None:
    parked = job.parked = [item.path for item in planned.parked]
    left_out = dict(list(planned.left_out.items())[:_NAMED_IN_LEDGER])
    facts = {"items": total, "done": planned.done, "complete": len(job.unchanged), "later": later}
    job.journal.record("plan", repo=job.repo_name, **facts, left_out=left_out)
    if planned.left_out:
        job.journal.tell("note", "left out", "\n".join(f"{path}: {why}" for path, why in planned.left_out.items()))
        reasons = (f"{path} ({why.rstrip('.')})" for path, why in planned.left_out.items())
        job.remarks.append(f"left out: {some(reasons)}")
    if parked:
        job.remarks.append(f"parked after {items.PARK_AFTER} failed runs: {some(parked)} (retry with --redo)")
    if later:
        job.remarks.append(f"{count(later, 'input')} left for later runs")
    if not total:
        job.remarks.append("no committed file matches inputs")
