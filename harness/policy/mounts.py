"""What may be mounted into the sandbox."""

from collections.abc import Mapping
from pathlib import Path

_KERNEL = (Path("/proc"), Path("/sys"), Path("/dev"), Path("/run"))


def mount_fault(mount: Path, private: Mapping[Path, str], sealed: Mapping[Path, str]) -> str | None:
    """No mount may hold a `private` or `sealed` path, nor lie inside a `sealed` one. All paths are resolved."""
    sealed = {**dict.fromkeys(_KERNEL, "the system's live state"), **sealed}
    for path, name in {**private, **sealed}.items():
        if path.is_relative_to(mount):
            return f"it holds {name}"
    return next((f"it lies in {name}" for path, name in sealed.items() if mount.is_relative_to(path)), None)
