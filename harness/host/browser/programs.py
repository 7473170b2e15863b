"""Where Playwright and Chromium are on this machine."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from harness.errors import Refused

_EXTRA = ("playwright", "cryptography", "h11")
_NAMES = ("chromium", "chromium-browser", "google-chrome")


class Programs(NamedTuple):
    driver: Path
    """Playwright's own folder, with its Node."""
    chromium: Path


def find() -> Programs:
    playwright, *others = map(find_spec, _EXTRA)
    if not (playwright and playwright.origin and all(others)):
        raise Refused('a lane with sites needs the browser extra. In the harness\'s source: pip install ".[browser]"')
    installed = (Path(path).resolve() for path in map(shutil.which, _NAMES) if path)
    downloads = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or user_cache_path("ms-playwright"))
    downloaded = sorted(downloads.glob("chromium-*/chrome-linux*/chrome"), key=os.path.getmtime, reverse=True)
    if not (chromium := next((path for path in (*installed, *downloaded) if not _is_a_snap(path)), None)):
        raise Refused(
            "a lane with sites needs Chromium. Install it: sudo apt install chromium. "
            "Ubuntu's is a snap, which cannot run in the sandbox, so there: playwright install --with-deps chromium"
        )
    return Programs(Path(playwright.origin).with_name("driver"), chromium)


def _is_a_snap(program: Path) -> bool:
    with program.open("rb") as file:
        return program.name == "snap" or b"/snap/bin/" in file.read(4096)
