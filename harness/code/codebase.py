"""The files that may be mended, parsed only as a test is found to reach them."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from harness.code.source import SourceFile, read_source
from harness.errors import Unreadable
from harness.languages import is_test_path, language_of
from harness.languages.imports import Import
from harness.languages.language import Language

MOST_FILES = 150
"""How many files are parsed for one test. The nearest come first."""
_LARGEST_FILE = 1_000_000


class Modules:
    """Some of a repo's files, among which imports and printed paths are resolved."""

    def __init__(self, paths: Iterable[str], read: Callable[[str], bytes | None]) -> None:
        self.paths, self.read = set(paths), read
        self._by_stem: dict[str, list[str]] = {}
        self._by_folder: dict[str, list[str]] = {}
        for path in sorted(self.paths):
            self._by_stem.setdefault(posixpath.basename(module_of(path)), []).append(path)
            self._by_folder.setdefault(posixpath.dirname(path), []).append(path)

    def named(self, stem: str) -> list[str]:
        return self._by_stem.get(stem, [])

    def locate(self, printed: str, near: str) -> str | None:
        """Return the file that a traceback means. It gives a path from the sandbox's root or the test's folder."""
        if (beside := posixpath.normpath(posixpath.join(posixpath.dirname(near), printed))) in self.paths:
            return beside
        parts = printed.split("/")
        return next((path for skip in range(len(parts)) if (path := "/".join(parts[skip:])) in self.paths), None)

    def imported(self, file: SourceFile, one: Import) -> list[str]:
        """Return the files that an import may mean."""
        return file.language.imports.resolve(one, file.path, self)

    def in_folder(self, folder: str) -> list[str]:
        return self._by_folder.get(folder, [])

    def ending_in(self, module: str) -> list[str]:
        return [path for path in self.named(posixpath.basename(module)) if f"/{module_of(path)}".endswith(f"/{module}")]

    def neighbours(self, file: SourceFile) -> Iterator[str]:
        yield from file.language.imports.implicit(file.path, self)
        for one in file.imports:
            yield from self.imported(file, one)


class Codebase(Modules):
    def __init__(self, sources: Iterable[str], read: Callable[[str], bytes | None], others: Iterable[str] = ()) -> None:
        """`read` gives any file of the repo, or None. Only `sources` are suspected. The tests are among `others`."""
        super().__init__((path for path in sources if language_of(path) and not is_test_path(path)), cache(read))
        self.sources = self.paths
        self.tests = Modules((path for path in others if language_of(path) and is_test_path(path)), self.read)
        self._parsed: dict[str, SourceFile | None] = {}

    def file(self, path: str) -> SourceFile | None:
        if path not in self._parsed:
            data = self.read(path)
            try:
                file = None if data is None or len(data) > _LARGEST_FILE else read_source(path, data)
            except Unreadable:
                file = None
            self._parsed.setdefault(path, file)  # Another thread may have come first.
        return self._parsed[path]

    def holding(self, text: str) -> Iterator[SourceFile]:
        """Yield the sources in which a text stands, and parse no others."""
        wanted = text.encode(errors="replace")
        return filter(None, (self.file(path) for path in sorted(self.sources) if wanted in (self.read(path) or b"")))

    def main_language(self) -> Language | None:
        counts = Counter(map(language_of, sorted(self.sources)))
        return max(counts, key=counts.__getitem__, default=None)

    def reached(self, test: SourceFile | None, seeds: Iterable[str] = ()) -> list[SourceFile]:
        """Return `seeds`, the sources that a test imports, those that they import, and so on."""
        paths = list(dict.fromkeys([*seeds, *(self.neighbours(test) if test else ())]))
        seen, found = set(paths), []
        for path in paths:  # It grows meanwhile.
            if file := self.file(path):
                found.append(file)
                if len(found) == MOST_FILES:
                    break
                paths += (fresh := [one for one in dict.fromkeys(self.neighbours(file)) if one not in seen])
                seen.update(fresh)
        return found


def module_of(path: str) -> str:
    return language.imports.module_of(path) if (language := language_of(path)) else posixpath.splitext(path)[0]
