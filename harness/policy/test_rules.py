"""Compare a candidate's tests with its base's. Whatever the base does not account for counts against the candidate."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from msgspec.structs import replace

from harness.formats.test_results import EVERY_FILE, Result, Results, Status
from harness.formats.text import clip

NO_FILE = "(other tests)"
"""The item of the failures whose file cannot be told."""


class Shortfall(NamedTuple):
    test: Result
    """As the candidate left it or, if it did not run there, as it was on the base."""
    did_run: bool = True

    def __str__(self) -> str:
        name, text = self.test.name, clip(self.test.text, 1500)
        if not self.did_run:
            return f"{name} did not run. Do not remove, rename or skip tests."
        if self.test.status is Status.FAILED:
            return f"{name} failed:\n{text}"
        return f"{name} was skipped, and a skip is no pass. {text}".strip()


class Excuse(StrEnum):
    """What the base has shown of a test, for which its failure does not count."""

    FAILS = "failing on the base too"
    HANGS = "not run, since it does not finish on the base"
    HIDDEN = "failing, and kept from running on the base by a failure there"
    FLAKY = "flaky on the base, and seen to pass with the change"


class Expected(NamedTuple):
    """What a run of a candidate is held to."""

    base: Results
    to_mend: Collection[str]
    changed: Collection[str]
    """The candidate's paths."""
    left_out: Collection[str] = ()
    may_rename: bool = False
    inherited: Collection[str] = ()
    """These do not pass on the default branch, so they need not once the base's failure no longer hides them."""


class Differences(NamedTuple):
    shortfalls: list[Shortfall]
    """Failures come first, since they explain the tests that did not run."""
    excused: dict[str, Excuse]


def item_of(result: Result) -> str:
    return result.file or NO_FILE


def line_up(expected: Expected, after: Results) -> Results:
    """Give a test whose id has changed, as one with a uuid or a mended constant in it does, its name on the base.

    Tests are lined up only among the cases of one test, or by their place in a file that has not changed.
    """
    base, old_names = expected.base, dict[str, str]()
    families_before = _families(one for one in base.values() if one.name not in expected.left_out)
    for family, now in _families(after.values()).items():
        before = families_before[family]
        gone, new = [one for one in before if one.name not in after], [one for one in now if one.name not in base]
        is_a_file = family == now[0].file
        in_any_order = not is_a_file and all(one.status is Status.PASSED for one in new)
        pairs = zip(gone, new, strict=False) if in_any_order else zip(before, now, strict=False)
        if family and family not in expected.changed:
            old_names |= {one.name: old.name for old, one in pairs if old.name not in after and one.name not in base}
    return {old_names.get(name, name): replace(one, name=old_names.get(name, name)) for name, one in after.items()}


def _families(results: Iterable[Result]) -> defaultdict[str, list[Result]]:
    families = defaultdict(list)
    for one in (one for one in results if not one.is_stand_in):
        stem, has_parameters, _ = one.name.partition("[")
        is_a_case = has_parameters and one.name.endswith("]") and not stem.endswith(("::", " "))
        families[one.parent or (stem if is_a_case else one.file)].append(one)
    return families


def compare(expected: Expected, after: Results) -> Differences:
    """`after` is a run of all the tests that are not left out, and has been lined up."""
    base, excused = expected.base, dict[str, Excuse]()
    found = list(unmended(expected, after))
    for name, before in base.items():
        now = after.get(name)
        if name in expected.to_mend:
            continue
        if name in expected.left_out or before.parent in expected.left_out:
            excused |= {name: Excuse.HANGS} if before.timed_out else {}
        elif shortfall := _setback(before, now):
            found.append(shortfall)
        elif now and now.failures:
            excused[name] = Excuse.FAILS
    resolved = [one for one in base.values() if one.failures and one.is_stand_in and _is_gone(one, after)]
    for now in (now for name, now in after.items() if now.failures and name not in base):
        is_revealed = not now.is_stand_in and any(one.could_hide(now) for one in resolved)
        if is_revealed and now.file not in expected.changed:
            excused[now.name] = Excuse.HIDDEN
        else:
            found.append(Shortfall(now))
    if expected.may_rename and _were_renamed(expected, found, after):
        found = []
    return Differences(sorted(dict.fromkeys(found), key=lambda one: not one.did_run), excused)


def _is_gone(stand_in: Result, after: Results) -> bool:
    return stand_in.name not in after or after[stand_in.name].status is Status.PASSED


def _setback(before: Result, now: Result | None) -> Shortfall | None:
    """Return how a test is worse off. One that failed may go on failing, but may not vanish or be skipped."""
    ran_before = before.passes + (0 if before.is_stand_in else before.failures)
    if now is None:
        return Shortfall(before, did_run=False) if ran_before else None
    is_newly_skipped = now.status is Status.SKIPPED and before.status is Status.PASSED
    has_a_new_fault = any(later > earlier for later, earlier in zip(now.faults, before.faults, strict=False))
    if now.failures > before.failures or has_a_new_fault or now.timed_out > before.timed_out or is_newly_skipped:
        return Shortfall(now)
    if now.passes < before.passes or now.passes + now.failures < ran_before:
        return Shortfall(before, did_run=False) if now.status is Status.PASSED else Shortfall(now)
    return None


def unmended(expected: Expected, after: Results) -> Iterator[Shortfall]:
    """Yield the tests that were to be mended and do not pass, with those that their failure hid on the base."""
    wanted = [expected.base[name] for name in expected.to_mend]
    for before in wanted:
        if now := after.get(before.name):
            if shortfall := _setback(before, now) if now.status is Status.PASSED else Shortfall(now):
                yield shortfall
        elif not (before.is_stand_in and _ran_in_place_of(before, after)):
            yield Shortfall(before, did_run=False)
    for now in (now for name, now in after.items() if name not in expected.base and name not in expected.inherited):
        if now.status in (Status.SKIPPED, Status.FAILED) and any(before.could_hide(now) for before in wanted):
            yield Shortfall(now)


def _ran_in_place_of(stand_in: Result, after: Results) -> bool:
    # It is a failure after the tests, or a package with no tests.
    has_no_tests = stand_in.unit not in ("", EVERY_FILE) and not stand_in.file
    return has_no_tests or any(
        one.status is not Status.SET_ASIDE for one in filter(stand_in.could_hide, after.values())
    )


def _were_renamed(expected: Expected, found: list[Shortfall], after: Results) -> bool:
    """Return whether all that is amiss is that tests have left changed files, and as many new ones pass."""
    if any(one.did_run or one.test.is_stand_in or one.test.file not in (*expected.changed, "") for one in found):
        return False
    gone = sum(
        test.passes + test.failures - (after[test.name].passes if test.name in after else 0) for test, _ in found
    )
    hiding = [one for one in expected.base.values() if one.failures and one.is_stand_in]
    new = [one for name, one in after.items() if name not in expected.base]
    return gone <= sum(one.passes for one in new if not any(failure.could_hide(one) for failure in hiding))
