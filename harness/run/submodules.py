"""A submodule that the person has not checked out is named before any model call."""

import re
from collections.abc import Sequence
from posixpath import basename

from harness.declaration import commands
from harness.declaration.lane import Gate, Scope
from harness.errors import Refused
from harness.formats.text import lossy, some
from harness.policy.goals import AllPass
from harness.policy.items import WHOLE_REPO, WorkItem
from harness.policy.states import GateStatus
from harness.work.site import Site
from harness.work.workers.protocol import untouched_base


async def absence(site: Site) -> str:
    """What to say of it. The run is refused if a gate fails on the base and refers to the submodule."""
    if not (absent := site.area.absent_submodules):
        return ""
    base = untouched_base(site, WorkItem(WHOLE_REPO, "", AllPass()))
    for gate in (gate for gate in site.lane.gates if gate.command and gate.scope is not Scope.ITEM):
        verdict = await site.judge.verdict(gate, base)
        if verdict.status is not GateStatus.PASS and (needed := _referred_to(absent, gate, verdict.output)):
            raise Refused(
                f'the gate "{gate.name}" fails on the base, where the submodule {some(needed)} is not checked out. '
                "Run `git submodule update --init --recursive` in the repo."
            )
    return f"the submodule {some(absent)} is not checked out, so it is empty in the sandbox"


def _referred_to(paths: Sequence[str], gate: Gate, output: str) -> list[str]:
    """By its folder, or by the name under which code would import it."""
    own = [lossy(file.data) for name, file in gate.files.items() if "/" not in name]
    texts = [commands.spell(gate.command or ()), *own]
    return [
        path
        for path in paths
        if any(f"{path}/" in text for text in texts) or re.search(rf"\b{re.escape(basename(path))}\b", output)
    ]
