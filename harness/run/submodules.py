"""Name the submodules that the person has not checked out, before any model call."""

from posixpath import normpath

from harness.declaration.lane import Scope
from harness.errors import Refused
from harness.formats.text import some
from harness.policy.goals import AllPass
from harness.policy.items import WHOLE_REPO, WorkItem
from harness.policy.states import GateStatus
from harness.work.site import Site
from harness.work.workers.protocol import untouched_base


async def absence(site: Site) -> str:
    """Return a remark on the absent submodules, or refuse the run if a gate may need one.

    Nothing shows why a gate fails on the base, so an absent submodule is blamed unless the lane calls it optional.
    """
    absent, optional = site.area.absent_submodules, set(map(normpath, site.lane.optional_submodules))
    if needed := [path for path in absent if path not in optional]:
        base = untouched_base(site, WorkItem(WHOLE_REPO, "", AllPass()))
        for gate in site.lane.gates:
            may_read_the_tree = gate.runs_in_sandbox and gate.scope is not Scope.ITEM
            if may_read_the_tree and (await site.judge.verdict(gate, base)).status is not GateStatus.PASS:
                raise Refused(
                    f'the gate "{gate.name}" fails on the base, where the submodule {some(needed)} is not checked out. '
                    "Run `git submodule update --init --recursive` in the repo. "
                    "If no gate needs it, add its path to the lane's optional_submodules."
                )
    return f"the submodule {some(absent)} is not checked out, so it is empty in the sandbox" if absent else ""
