"""Neither the output nor the added lines hold a key or a token."""

from collections.abc import Iterator

from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.plugins.base import RegexBasedDetector

from harness.checks.subject import Subject
from harness.declaration.lane import Gate
from harness.formats import patch
from harness.formats.text import lossy

# These match ordinary text too often for a gate, as do the library's entropy and keyword detectors.
_NOISY = ("Public IP (ipv4)", "Artifactory Credentials")
# Its patterns were written for lines of source, and slow down on longer ones.
_WINDOW, _OVERLAP = 2000, 500


def check(subject: Subject, gate: Gate) -> Iterator[str]:
    kinds: dict[str, type] = get_mapping_from_secret_type_to_class()
    detectors = {
        name: kind() for name, kind in kinds.items() if issubclass(kind, RegexBasedDetector) and name not in _NOISY
    }
    added = b"\n".join(line[1:] for line in patch.edited_lines(subject.patch) if line.startswith(b"+"))
    for place, data in (("The output", subject.output), ("The change", added)):
        for line in set(lossy(data).split("\n")):
            for start in range(0, len(line), _WINDOW - _OVERLAP):
                for name, detector in detectors.items():
                    # Matching only: the library's `verify` would send the value to its issuer.
                    if any(detector.analyze_string(line[start : start + _WINDOW])):
                        yield f"{place} holds what looks like a secret ({name}). Remove it."
