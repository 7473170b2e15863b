"""Name the submodules that the person has not checked out, before any model call."""

import re
from posixpath import basename

from harness.declaration import commands
from harness.declaration.lane import Scope
from harness.errors import Refused
from harness.formats.text import some
from harness.policy.goals import AllPass
from harness.policy.items import WHOLE_REPO, WorkItem
from harness.policy.states import GateStatus
from harness.work.site import Site
from harness.work.workers.protocol import untouched_base


async def absence(site: Site) -> str:
    """Return a remark on the absent submodules. Refuse the run if a gate fails on the base, and names one."""
    if not (absent := site.area.absent_submodules):
        return ""
    base = untouched_base(site, WorkItem(WHOLE_REPO, "", AllPass()))
    for gate in (gate for gate in site.lane.gates if gate.runs_in_sandbox and gate.scope is not Scope.ITEM):
        verdict = await site.judge.verdict(gate, base)
        said = f"{commands.spell(gate.command or ())} {verdict.output}"
        needed = [path for path in absent if re.search(rf"\b{re.escape(basename(path))}\b", said)]
        if needed and verdict.status is not GateStatus.PASS:
            raise Refused(
                f'the gate "{gate.name}" fails on the base, where the submodule {some(needed)} is not checked out. '
                "Run `git submodule update --init --recursive` in the repo."
            )
    return f"the submodule {some(absent)} is not checked out, so it is empty in the sandbox"
