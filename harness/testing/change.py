"""What a change means for its tests: which of them it touches, and which of its lines they could run."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from harness.formats.text import some
from harness.languages import is_test_path, language_of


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


class SourceChange:
    def __init__(self, files: Sequence[ChangedFile], probe_log: str) -> None:
        self.files = files
        self.probed: dict[str, bytes] = {}
        """Each changed source, with probes that write to the log when a changed line runs."""
        self._lines: dict[str, tuple[str, Sequence[int]]] = {}
        self._meaningful = [file for file in files if not file.is_cosmetic]
        for number, file in enumerate(self._meaningful):
            if (language := language_of(file.path)) and file.after and not is_test_path(file.path):
                probed = language.with_probes(file.after, file.lines, probe_log, f"f{number}")
                self.probed |= {file.path: probed.code} if probed.lines else {}
                self._lines |= {token: (file.path, lines) for token, lines in probed.lines.items()}

    @property
    def probes(self) -> set[str]:
        return set(self._lines)

    @property
    def original_tests(self) -> Mapping[str, bytes | None]:
        """The base's version of each test file that has changed."""
        return {file.path: file.before for file in self._meaningful if is_test_path(file.path)}

    @property
    def original_documents(self) -> Mapping[str, bytes | None]:
        """The base's version of each other changed file that is in no known language."""
        others = (file for file in self.files if not (language_of(file.path) or is_test_path(file.path)))
        return {file.path: file.before for file in others}

    def rewritten_examples(self) -> list[tuple[str, str]]:
        """Return the file and the owner of each test inside a source, such as a doctest, that is not as it was."""
        rewritten = []
        for file in self._meaningful:
            if (language := language_of(file.path)) and file.before and not is_test_path(file.path):
                now = language.embedded_tests(file.after or b"")
                for owner, examples in language.embedded_tests(file.before).items():
                    if list(now.get(owner, ())[: len(examples)]) != list(examples):
                        rewritten.append((file.path, owner))
        return rewritten

    def may_reach_the_assertions(self) -> bool:
        """Return whether a new line names a test library, which it would have to in order to tamper with one."""
        for file in self._meaningful:
            lines = (file.after or b"").split(b"\n")
            added = b"\n".join(lines[number - 1] for number in file.lines)
            if (language := language_of(file.path)) and language.names_a_test_library(added):
                return True
        return False

    def caveats(self, hit: Collection[str] | None) -> Iterator[str]:
        """Yield what passing tests do not show. `hit` holds the probes that ran, if that could be measured."""
        if not self._meaningful:
            yield "Only comments or layout changed, so the tests show nothing about this change."
            return
        altered = [path for path, before in self.original_tests.items() if before is not None]
        if altered := sorted({*altered, *(path for path, _ in self.rewritten_examples())}):
            yield f"It changes tests that judge it: {some(altered)}."
        if hit is not None and (missed := self.probes.difference(hit)):
            unrun = sorted((path, line) for path, lines in map(self._lines.__getitem__, missed) for line in lines)
            which = "the changed lines" if missed == self.probes else "some of the changed lines"
            yield f"No test runs {which}: {some(_stretches(unrun), 8)}."
        sources = [file.path for file in self._meaningful if not is_test_path(file.path)]
        if unprobed := [path for path in sources if hit is None or path not in self.probed]:
            yield f"It was not measured whether a test reaches the change to {some(unprobed)}."


def _stretches(places: Sequence[tuple[str, int]]) -> Iterator[str]:
    """Yield sorted lines as `path:3-5`."""
    for (path, _), stretch in groupby(enumerate(places), lambda entry: (entry[1][0], entry[1][1] - entry[0])):
        first, *rest = (line for _, (_, line) in stretch)
        yield f"{path}:{first}-{rest[-1]}" if rest else f"{path}:{first}"
