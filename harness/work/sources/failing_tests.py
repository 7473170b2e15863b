"""The base's failing tests, grouped by their file."""

from collections.abc import Sequence

from harness.formats.test_results import Result
from harness.formats.text import clip, count, one_line, some
from harness.policy.digest import digest
from harness.policy.goals import Mend
from harness.policy.items import Recurs, WorkItem
from harness.work.site import Site
from harness.work.sources.listing import Listing

_SHOWN_IN_FULL = 3


async def list_items(site: Site) -> Listing:
    suite = await site.judge.ready_suite(site.listing_gate)
    failures = await suite.failures()
    sources = await site.area.files()
    items = [
        WorkItem(
            id=file,
            version=digest([sources[file].blob if file in sources else "", sorted(test.name for test in tests)]),
            goal=Mend(file, tuple(test.name for test in tests)),
            text=_text(file, tests, site.lane.budget.command_output),
            files=(file,) if file in sources else (),
            title=f"Make {file} pass",
            failures={test.name: test.text for test in tests},
            recurs=Recurs.WHILE_LISTED,
        )
        for file, tests in failures.items()
    ]
    base = await suite.base(site.area.base.commit)
    flaky = sorted(base.record.flaky)
    return Listing(
        items,
        unlisted={one_line(name): lack.reason for name, lack in base.lacks.items()},
        remark=f"left out {count(len(flaky), 'flaky test')}: {some(flaky)}" if flaky else "",
    )


def _text(file: str, tests: Sequence[Result], limit: int) -> str:
    """Short enough for a small model's window."""
    shown, rest = tests[:_SHOWN_IN_FULL], tests[_SHOWN_IN_FULL:]
    parts = [f"{test.name} fails:\n{clip(test.text, limit // 2 // len(shown))}" for test in shown]
    return "\n\n".join([*parts, *([f"These fail too: {some((test.name for test in rest), 10)}"] if rest else [])])
