"""What a change means for its tests: which of them it touches, and which of its lines they could run."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from harness.code.source import read_source
from harness.code.versions import Rewrites
from harness.errors import Unreadable
from harness.formats.text import some
from harness.languages import is_test_path, language_of
from harness.languages.probes import Probed


class ChangedFile(NamedTuple):
    path: str
    before: bytes | None
    after: bytes | None
    lines: Collection[int]
    """The lines of `after` that are new."""

    @property
    def is_cosmetic(self) -> bool:
        language = language_of(self.path)
        if language is None or self.before is None or self.after is None or self.before == self.after:
            return False
        return language.meaning(self.before) == language.meaning(self.after)


class Rewritten(NamedTuple):
    path: str
    owner: str
    is_example: bool

    def __str__(self) -> str:
        if self.is_example:
            return f"{self.path}: the examples of {self.owner} are tests. Put them back as they were."
        return f"{self.path}: {self.owner} is test code. Put it back as it was, and redefine no name that it uses."


class SourceChange:
    def __init__(self, files: Sequence[ChangedFile], probe_log: str) -> None:
        self._files, self._probe_log = files, probe_log

    @property
    def files(self) -> Sequence[ChangedFile]:
        return self._files

    @cached_property
    def _meaningful(self) -> list[ChangedFile]:
        return [file for file in self._files if not file.is_cosmetic]

    @cached_property
    def _probed(self) -> dict[str, Probed]:
        sources = [file for file in self._meaningful if not is_test_path(file.path)]
        probed = {
            file.path: language.with_probes(file.after, file.lines, self._probe_log, f"f{number}")
            for number, file in enumerate(sources)
            if file.after and (language := language_of(file.path))
        }
        return {path: one for path, one in probed.items() if one.lines}

    @property
    def probed(self) -> dict[str, bytes]:
        """Each changed source, with probes that write to the log when a changed line runs."""
        return {path: one.code for path, one in self._probed.items()}

    @property
    def probes(self) -> set[str]:
        return {token for one in self._probed.values() for token in one.lines}

    @cached_property
    def rewrites(self) -> Rewrites:
        """The changed sources that can be read. A file that is new or gone is empty on its other side."""
        found = []
        for path, before, after, _ in (file for file in self._meaningful if not is_test_path(file.path)):
            with suppress(Unreadable):
                found.append((read_source(path, before or b""), read_source(path, after or b"")))
        return found

    @property
    def original_tests(self) -> Mapping[str, bytes | None]:
        """The base's version of each test file that has changed."""
        return {file.path: file.before for file in self._files if is_test_path(file.path) and not file.is_cosmetic}

    @property
    def original_documents(self) -> Mapping[str, bytes | None]:
        """The base's version of each other changed file that is in no known language."""
        others = (file for file in self._files if not (language_of(file.path) or is_test_path(file.path)))
        return {file.path: file.before for file in others}

    def rewritten_tests(self) -> list[Rewritten]:
        """Return each test inside a source, such as a doctest, that is not as it was."""
        rewritten = []
        for file in self._files:
            if (language := language_of(file.path)) and not is_test_path(file.path):
                old = file.before or b""
                before, now = language.embedded_tests(old), language.embedded_tests(file.after or b"")
                unmarked = language.bug_tests.unmarked(old)  # A known bug's mark may be taken away.
                lifted = before if unmarked == old else language.embedded_tests(unmarked)
                for owner, examples in before.items():
                    kept = list(now.get(owner, ())[: len(examples)])
                    if kept not in (list(examples), list(lifted.get(owner, examples))):
                        rewritten.append(Rewritten(file.path, owner, all(one.is_example for one in examples)))
        return rewritten

    def may_reach_the_assertions(self) -> bool:
        """Return whether a new line names a test library, which it would have to in order to tamper with one."""
        for file in self._meaningful:
            lines = (file.after or b"").split(b"\n")
            added = b"\n".join(lines[number - 1] for number in file.lines)
            if (language := language_of(file.path)) and language.names_a_test_library(added):
                return True
        return False

    def caveats(self, hit: Collection[str] | None, only_adds_tests: bool = False) -> Iterator[str]:
        """Yield what passing tests do not show. `hit` holds the probes that ran, if that could be measured."""
        if not self._meaningful:
            yield "Only comments or layout changed, so the tests show nothing about this change."
            return
        altered = [path for path, before in self.original_tests.items() if before is not None]
        altered = sorted({*altered, *(one.path for one in self.rewritten_tests())})
        if altered and not only_adds_tests:
            yield f"It changes tests that judge it: {some(altered)}."
        if hit is not None and (missed := self.probes.difference(hit)):
            unrun = sorted(
                (path, line)
                for path, one in self._probed.items()
                for token in missed
                for line in one.lines.get(token, ())
            )
            which = "the changed lines" if missed == self.probes else "some of the changed lines"
            yield f"No test runs {which}: {some(_stretches(unrun), 8)}."
        sources = [file.path for file in self._meaningful if not is_test_path(file.path)]
        if unprobed := [path for path in sources if hit is None or path not in self._probed]:
            yield f"It was not measured whether a test reaches the change to {some(unprobed)}."


def _stretches(places: Sequence[tuple[str, int]]) -> Iterator[str]:
    """Yield sorted lines as `path:3-5`."""
    for (path, _), stretch in groupby(enumerate(places), lambda entry: (entry[1][0], entry[1][1] - entry[0])):
        first, *rest = (line for _, (_, line) in stretch)
        yield f"{path}:{first}-{rest[-1]}" if rest else f"{path}:{first}"
