"""What a test runner says that it ran: JUnit XML, or the events of `go test -json`."""

import json
import re
from dataclasses import dataclass, field

from harness.errors import Unreadable
from harness.formats.text import lossy

_JUNIT = re.compile(r"^(?!\{).*?(<testsuite)", re.MULTILINE)


@dataclass
class Tally:
    passed: int = 0
    failed: dict[str, str] = field(default_factory=dict)
    """What each failed test printed, by name."""

    @property
    def ran(self) -> int:
        return self.passed + len(self.failed)


def read(report: bytes) -> Tally:
    text = lossy(report)
    if not (root := _JUNIT.search(text)):
        if not any(line.startswith("{") and '"Action"' in line for line in text.split("\n")):
            raise Unreadable("it is neither JUnit XML nor the output of `go test -json`.")
        return _go_events(text)
    start = root.start(1)
    # Starting at the root element leaves out any DOCTYPE, and so any entity.
    last = text.rfind("</testsuite")
    return _junit(text[start : text.find(">", last) + 1] if last > start else text[start:])


def _junit(xml: str) -> Tally:
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(xml)
    except ElementTree.ParseError as error:
        raise Unreadable(f"it is not valid JUnit XML: {error}.") from None
    tally = Tally()
    for case in root.iter("testcase"):
        fault = next((child for child in case if child.tag in ("failure", "error")), None)
        if fault is not None:
            name = ".".join(filter(None, (case.get("classname"), case.get("name"))))
            tally.failed[name] = (fault.text or fault.get("message", "")).strip()
        elif case.find("skipped") is None:
            tally.passed += 1
    return tally


def _go_events(text: str) -> Tally:
    tally = Tally()
    printed: dict[str, list[str]] = {}
    failed_packages = set()
    for line in text.split("\n"):
        try:
            event = json.loads(line)
            action, package, test = event["Action"], str(event.get("Package")), event.get("Test")
        except (ValueError, KeyError, TypeError):
            continue  # The go command prints build errors as plain lines between events.
        name = f"{package}.{test}" if test else package
        if action == "output":
            printed.setdefault(name, []).append(str(event.get("Output", "")))
        elif action == "pass" and test:
            tally.passed += 1
        elif action == "fail" and (test or package not in failed_packages):
            failed_packages.add(package)
            tally.failed[name] = "".join(printed.get(name, ())).strip()
    return tally
