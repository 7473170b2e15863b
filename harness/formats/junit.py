"""JUnit XML, as test runners really write it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from harness.errors import Unreadable
from harness.formats.test_results import Result, Status, without_colour

_JUNIT = re.compile(r"^(?!\{).*?(<testsuite)", re.MULTILINE)
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|<\?xml[^<>]*\?>")
_REFERENCE = re.compile(r"&#(?:x([0-9a-fA-F]{1,8})|([0-9]{1,8}));")
# How unittest, Node, Vitest, Jest and Surefire name what stands in for the tests that they could not run.
_STAND_IN = re.compile(
    r"unittest\.loader\._FailedTest\..*|(setUp|tearDown)(Class|Module) \(.*\)|\S+\.[cm]?[jt]sx?"
    r"|Test suite failed to run.*|initializationError|"
)


def read(text: str) -> list[Result] | None:
    """Return the results in a report, which may stand among other output, or None if there is no report."""
    root = _JUNIT.search(text)
    return list(_cases(_parse_xml(text[root.start(1) :]), ())) if root else None


def _parse_xml(text: str) -> Element:
    """Parse from the root element on, which leaves out any DOCTYPE, and so any entity."""
    if (last := text.rfind("</testsuite")) < 0:
        last = text.rfind("<testsuite")
    text = text[: text.find(">", last) + 1]
    # Runners copy what a test printed into the report, though XML allows no control character.
    text = _REFERENCE.sub(_legal_reference, _NOT_XML.sub("", without_colour(text)))
    try:
        return ElementTree.fromstring(f"<testsuites>{text}</testsuites>")
    except ElementTree.ParseError as error:
        raise Unreadable(f"it is not valid JUnit XML: {error}.") from None


def _legal_reference(found: re.Match[str]) -> str:
    code = int(found[1], 16) if found[1] else int(found[2])
    is_legal = code in (9, 10, 13) or 0x20 <= code < 0xD800 or 0xE000 <= code < 0xFFFE or 0xFFFF < code <= 0x10FFFF
    return found[0] if is_legal else ""


def _cases(element: Element, suites: tuple[Element, ...]) -> Iterator[Result]:
    for child in element:
        if child.tag == "testcase":
            yield _case(child, suites)
        elif child.tag in ("testsuite", "testsuites"):
            yield from _cases(child, (*suites, child) if child.tag == "testsuite" else suites)


def _case(element: Element, suites: tuple[Element, ...]) -> Result:
    from junitparser import Error, Skipped, TestCase

    case: Any = TestCase.fromelem(element)  # type: ignore[no-untyped-call]
    skips = [entry for entry in case.result if isinstance(entry, Skipped)]
    faults = [entry for entry in case.result if not isinstance(entry, Skipped)]
    if any(skip.type == "todo" for skip in skips):
        status = Status.SET_ASIDE
    elif faults:
        status = Status.FAILED
    elif skips or element.get("status") in ("notrun", "disabled", "skipped"):
        status = Status.SKIPPED
    else:
        status = Status.PASSED
    # Node gives every test the class "test", and tells them apart by their suites.
    groups = [suite.get("name") for suite in suites] if case.classname == "test" else [case.classname]
    seconds = 0.0
    with suppress(ValueError):
        seconds = case.time or 0.0
    is_uncollected = any(isinstance(fault, Error) and fault.message == "collection failure" for fault in faults)
    return Result(
        name=".".join(filter(None, (*groups, case.name))),
        status=status,
        file=next(filter(None, (one.get("file") for one in (element, *reversed(suites)))), ""),
        text="\n\n".join(_explanation(entry.message or "", entry.text or "") for entry in faults or skips),
        seconds=seconds,
        faults=(len(faults) if status is Status.FAILED else 0,),
        is_stand_in=status is Status.FAILED and (is_uncollected or bool(_STAND_IN.fullmatch(case.name or ""))),
    )


def _explanation(message: str, body: str) -> str:
    """Join a failure's message and body. Most runners repeat the message in the body, and some do not."""
    is_repeated = message.partition("\n")[0][:40].strip() in body or (body and message == "collection failure")
    return (body if is_repeated else f"{message}\n{body}").strip("\n").rstrip()
