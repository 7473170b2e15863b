"""Whether the NVIDIA driver can run vLLM's wheel. nvidia-smi lists the cards all the same if it cannot."""

import re
from contextlib import suppress

from harness.formats.text import lossy
from harness.host import process
from harness.host.process import CannotStart
from harness.setup.server_faults import OLDEST_DRIVER, UPGRADE_THE_DRIVER


async def too_old() -> str | None:
    """Return what is wrong with the driver's version, if that can be read."""
    with suppress(CannotStart):
        finished = await process.system("nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader")
        found = re.search(r"(?<![\w.])(\d{3})\.\d{2,}[.\d]*", lossy(finished.stdout))
        if found and int(found[1]) < OLDEST_DRIVER:
            return f"the NVIDIA driver is {found[0]}. {UPGRADE_THE_DRIVER}"
    return None
