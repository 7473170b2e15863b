"""What a model is told for every item. It comes first and never varies, so that a server's prefix cache holds it."""

import random
from collections.abc import Mapping

from harness.declaration.lane import ModelLane
from harness.formats.text import lossy
from harness.model.messages import as_data
from harness.policy.items import WorkItem
from harness.work.site import Site

_TEMPERATURES = (0.8, 1.0, 0.6)


def briefing(lane: ModelLane, site: Site) -> list[str]:
    memory = [as_data(lane.memory, "the person's notes")] if lane.memory else []
    context = [as_data(lossy(data), path) for path, data in site.context.items()]
    # Next to the item, a small model takes the date for part of it, and makes it the title of a note.
    return [f"Today is {site.date}.", lane.prompt, *memory, *context]


def task_of(item: WorkItem) -> str:
    """A backlog's words are data: whoever can add to the backlog has no say in the lane's instructions."""
    if item.is_request:
        return f"The person asks for this:\n{item.text}"
    files = [f"{item.files[0]}:{item.line}", *item.files[1:]] if item.files and item.line else item.files
    return as_data("\n".join([item.text, *([f"Files: {', '.join(files)}"] if files else [])]), "the item")


def sampling_for(lane: ModelLane, number_of_try: int) -> Mapping[str, float]:
    """The first try is as the lane says. The others must not repeat it."""
    if not number_of_try:
        return lane.sampling
    temperature = _TEMPERATURES[(number_of_try - 1) % len(_TEMPERATURES)]
    return {**lane.sampling, "temperature": temperature, "seed": random.randrange(1 << 31)}
