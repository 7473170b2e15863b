"""Link conda-forge's bubblewrap to the given path, for a machine that has none."""

import asyncio
import sys
from pathlib import Path

from harness.setup import downloads

Path(sys.argv[1]).unlink(missing_ok=True)
Path(sys.argv[1]).symlink_to(asyncio.run(downloads.program("bwrap", print)))
