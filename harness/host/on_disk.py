"""Read a folder of the person's, such as a checkout or an environment, as it is now."""

from dataclasses import dataclass
from pathlib import Path

from harness.formats.text import lossy
from harness.host import files
from harness.languages.dependencies import Files

_LARGEST_FILE = 50_000_000


@dataclass
class OnDisk(Files):
    root: Path

    def data(self, name: str) -> bytes:
        return files.read(self.root / name, _LARGEST_FILE).data

    def read(self, name: str) -> str:
        return lossy(self.data(name))

    def glob(self, pattern: str) -> list[str]:
        return sorted(str(path.relative_to(self.root)) for path in self.root.glob(pattern))

    def is_folder(self, path: str) -> bool:
        return (self.root / path).is_dir()

    def written(self, name: str) -> float:
        """Return when a path was last written, or 0 if there is none."""
        try:
            return (self.root / name).lstat().st_mtime
        except OSError:
            return 0
