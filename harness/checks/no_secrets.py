"""Neither the output nor the added lines hold a key or a token."""

import re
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


class _NewerKeys(RegexBasedDetector):
    secret_type = "API key or private key"
    denylist = (
        re.compile(r"\b(github_pat_\w{50,}|hf_[A-Za-z]{30,}|sk-(ant|proj)-[\w-]{30,}|AIza[\w-]{35})"),
        re.compile(r"BEGIN [A-Z ]*PRIVATE KEY"),
    )


def check(subject: Subject, gate: Gate) -> Iterator[str]:
    kinds: dict[str, type] = get_mapping_from_secret_type_to_class()
    detectors = [kind() for name, kind in kinds.items() if issubclass(kind, RegexBasedDetector) and name not in _NOISY]
    for place, data in (("The output", subject.output), ("The change", patch.added_text(subject.patch))):
        for line in set(lossy(data).split("\n")):
            for start in range(0, len(line), _WINDOW - _OVERLAP):
                for detector in (*detectors, _NewerKeys()):
                    # Matching only: the library's `verify` would send the value to its issuer.
                    if any(detector.analyze_string(line[start : start + _WINDOW])):
                        yield f"{place} holds what looks like a secret ({detector.secret_type}). Remove it."
