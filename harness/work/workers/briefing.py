"""What a model is told for every item. It comes first and never varies, so that a server's prefix cache holds it."""

import random
import re
from collections.abc import Mapping, Sequence

from harness.declaration.lane import ModelLane
from harness.formats.text import clip, lossy
from harness.model.messages import as_data
from harness.policy.items import WorkItem
from harness.work.site import Site
from harness.work.workers.protocol import Judged

_TEMPERATURES = (0.8, 1.0, 0.6)
_SETBACKS_TOLD = 3
_LONGEST_SETBACK = 1200
_GIT_HEADERS = re.compile(r"(?m)^(diff --git|index) .*\n")


def briefing(lane: ModelLane, site: Site, *, with_date: bool = True) -> list[str]:
    memory = [as_data(lane.memory, "the person's notes")] if lane.memory else []
    context = [as_data(lossy(data), path) for path, data in site.context.items()]
    # Next to the item, a small model takes the date for part of it, and makes it the title of a note.
    date = [f"Today is {site.date}."] if with_date else []
    return [*date, lane.prompt, *memory, *context]


def task_of(item: WorkItem) -> str:
    """A backlog's words are data: whoever can add to the backlog has no say in the lane's instructions."""
    if item.is_request:
        return f"The person asks for this:\n{item.text}"
    files = [f"{item.files[0]}:{item.line}", *item.files[1:]] if item.files and item.line else item.files
    return as_data("\n".join([item.text, *([f"Files: {', '.join(files)}"] if files else [])]), "the item")


def setbacks(judged: Sequence[Judged]) -> str:
    """Return the latest changes that were turned down, each with its complaint."""
    complaints = {one.patch: one.complaint for one in judged if one.patch and one.complaint}
    return "\n\n".join(
        f"{clip(_GIT_HEADERS.sub('', lossy(patch)).rstrip(), _LONGEST_SETBACK)}\n"
        f'With that change, the check "{complaint.by}" says:\n{clip(complaint.output, _LONGEST_SETBACK)}'
        for patch, complaint in list(complaints.items())[-_SETBACKS_TOLD:]
    )


def sampling_for(lane: ModelLane, number_of_try: int) -> Mapping[str, float]:
    """The first try is as the lane says. The others must not repeat it."""
    if not number_of_try:
        return lane.sampling
    temperature = _TEMPERATURES[(number_of_try - 1) % len(_TEMPERATURES)]
    return {**lane.sampling, "temperature": temperature, "seed": random.randrange(1 << 31)}
