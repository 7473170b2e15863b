"""What a lane mounts was made for one state of the repo. No gate may judge another state with it."""

import asyncio

from harness.gates.area import WorkArea
from harness.gates.pins import MountedPins
from harness.gates.products import MountedProducts
from harness.gates.verdict import SetupFault
from harness.policy.fence import Diff


class Mounted:
    def __init__(self, area: WorkArea) -> None:
        self.pins = MountedPins(area)
        self._products = MountedProducts(area)
        self._fault: str | None = None
        self._lock = asyncio.Lock()

    async def require_fit_for_the_base(self) -> None:
        async with self._lock:
            if self._fault is None:
                self._fault = await self.pins.fault() or await self._products.fault() or ""
        if self._fault:
            raise SetupFault(self._fault)

    async def objections(self, diff: Diff) -> list[str]:
        """Say why a change to the base cannot be judged with these mounts, if it cannot."""
        await self.require_fit_for_the_base()
        return [*await self.pins.objections(diff), *await self._products.objections(diff)]
