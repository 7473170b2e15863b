"""The findings of a `lint` gate's linters, and the warnings of a `tests_ran` gate's tests, in the base's own files."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from harness.formats.text import count, inert, one_line
from harness.languages import LINTERS
from harness.policy import globs, lint_rules
from harness.policy.digest import digest
from harness.policy.goals import Clear, StopWarning
from harness.policy.items import Recurs, WorkItem
from harness.policy.lint_rules import LintFinding
from harness.work.site import Site
from harness.work.sources.listing import Listing

_MOST_SHOWN = 20
_UNRESOLVED_IMPORTS = {rule for linter in LINTERS.values() for rule in linter.unresolved_imports}
_BRING_IT_IN = "Install that, or add it to the lane's mounts."


async def of_linters(site: Site) -> Listing:
    """A format that can work through a file gets all its findings of one rule. Any other worker gets one finding."""
    found, mask = await site.judge.lint_findings(site.listing_gate), site.judge.mask
    in_groups = site.lane.format == "code"
    # A type checker that lacks a module misjudges the rest of the file too.
    lacking = {one.path: one.message for one in found if one.rule in _UNRESOLVED_IMPORTS}
    found = [one for one in found if one.path not in lacking]
    listing = await _listing(site, _by_rule(found, Clear, mask) if in_groups else _one_by_one(found, mask))
    unlisted = {one_line(path): f"{one_line(mask(message))} {_BRING_IT_IN}" for path, message in lacking.items()}
    return listing._replace(unlisted={**listing.unlisted, **unlisted})


async def of_tests(site: Site) -> Listing:
    is_input = globs.matcher(site.lane.inputs or ["*"])
    found = [one for one in await site.judge.warnings(site.listing_gate) if is_input(one.path)]
    return await _listing(site, _by_rule(found, StopWarning, site.judge.mask))


def _one_by_one(found: Sequence[LintFinding], mask: Callable[[str], str]) -> Iterator[WorkItem]:
    for one in lint_rules.as_tasks(found):
        text = mask(one.text)
        yield WorkItem(one.id, digest([text, one.files]), Clear(one.id), text, one.files, line=one.line)


def _by_rule(
    found: Sequence[LintFinding], goal: type[Clear | StopWarning], mask: Callable[[str], str]
) -> Iterator[WorkItem]:
    groups: defaultdict[tuple[str, str], list[LintFinding]] = defaultdict(list)
    for one in found:
        groups[one.path, one.rule].append(one)
    for (path, rule), group in groups.items():
        first, *others = dict.fromkeys(one.id for one in group)
        texts = [task.text for task in lint_rules.as_tasks(group)]
        rest = [f"And {count(len(texts) - _MOST_SHOWN, 'other')}."] if len(texts) > _MOST_SHOWN else []
        yield WorkItem(
            f"{path}:{rule}",
            digest(sorted(one.id for one in group)),
            goal(first, tuple(others)),
            mask("\n\n".join([*texts[:_MOST_SHOWN], *rest])),
            (path,),
            title=f"Clear {rule} in {path}",
            line=group[0].line,
            findings=tuple(group),
            recurs=Recurs.WHILE_LISTED,
        )


async def _listing(site: Site, items: Iterable[WorkItem]) -> Listing:
    tracked = await site.area.files()
    listed, unlisted = [], {}
    for item in (item for item in items if item.files[0] in tracked):
        if inert(item.id) != item.id or "\n" in item.id:
            unlisted[ascii(item.files[0])] = "its name holds a control character. Rename it."
        else:
            listed.append(item)
    return Listing(listed, unlisted=unlisted)
