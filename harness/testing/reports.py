"""Read the reports of a person's own command. Few say which file a test is in, so its name or traceback must."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from harness.errors import Unreadable
from harness.formats import junit
from harness.formats.test_results import Result, Results, by_name, without_colour
from harness.formats.text import lossy, unix_lines
from harness.languages import RUNNERS, is_test_path, language_of
from harness.languages.runner import Tree

_PATH = re.compile(r"[\w@+./-]+\.\w+")
# unittest names what it could not load or set up after its module.
_UNLOADED = "unittest.loader._FailedTest."
_WRAPPED_MODULE = re.compile(rf"^{re.escape(_UNLOADED)}|^\w+ \((?=[\w.]+\)$)")


def read(reports: Iterable[bytes], errors: bytes, tree: Tree) -> Results:
    """Return the results in all the reports. `errors` is the command's standard error."""
    files = _Files(tree)
    found = (result for report in reports for result in _one_report(unix_lines(lossy(report)), lossy(errors), tree))
    return by_name(files.placed(replace(result, text=without_colour(result.text))) for result in found)


def _one_report(text: str, errors: str, tree: Tree) -> list[Result]:
    if (results := junit.read(text)) is not None:
        return results
    for runner in RUNNERS.values():
        if (results := runner(tree).read_report(text, errors)) is not None:
            return results
    raise Unreadable("it is neither JUnit XML nor the output of `go test -json`." if text.strip() else "it is empty.")


def unreported_methods(mended: Result, source: str, results: Results) -> list[str]:
    """Return the tests of a file that unittest could not load before, and that its report now leaves out as skipped."""
    declared = re.findall(r"(?m)^\s+(?:async )?def (test\w*)\(self\b", source)
    reported = {name.rpartition(".")[2] for name in results}
    return [name for name in declared if name not in reported] if mended.name.startswith(_UNLOADED) else []


class _Files:
    def __init__(self, tree: Tree) -> None:
        self._paths = tree.paths
        self._root = tree.root.rstrip("/") + "/"
        self._by_module: defaultdict[str, list[str]] = defaultdict(list)
        for path in sorted(filter(is_test_path, tree.paths)):
            parts = posixpath.splitext(path)[0].split("/")
            for start in range(len(parts)):
                self._by_module[".".join(parts[start:])].append(path)

    def placed(self, result: Result) -> Result:
        """Return a result with its file from the repo's root, or with none."""
        if result.unit:
            return result
        in_traceback = list(filter(is_test_path, self._named_in(result.text)))
        guesses = (self._tracked(result.file), self._leading_path(result.name), self._module(result.name, in_traceback))
        file = next(filter(None, (*guesses, *in_traceback)), "")
        language = language_of(file)
        serves_a_folder = result.is_stand_in and language and file in language.cases.fixture_files(file)
        folder = posixpath.join("/", posixpath.dirname(file), "")
        return replace(result, file=file, unit=folder if serves_a_folder else "")

    def _tracked(self, path: str) -> str:
        path = posixpath.normpath(path.removeprefix("file://").removeprefix(self._root))
        return path if path in self._paths else ""

    def _named_in(self, text: str) -> Iterator[str]:
        return filter(None, map(self._tracked, _PATH.findall(text[:100_000].replace(self._root, " "))))

    def _leading_path(self, name: str) -> str:
        """Find the file in a name such as `src/cart.test.ts.adds up`."""
        ends = [found.start() for found in re.finditer(r"[.: ]|$", name)]
        return next(filter(None, (self._tracked(name[:end]) for end in reversed(ends))), "")

    def _module(self, name: str, in_traceback: list[str]) -> str:
        """Find the file in a name such as `tests.test_cart.Cart.test_two`, which may lack its first folders."""
        parts = re.split(r"[^\w.-]", _WRAPPED_MODULE.sub("", name))[0].split(".")
        for end in range(len(parts), 0, -1):
            if paths := self._by_module.get(".".join(parts[:end])):
                return min([path for path in paths if path in in_traceback] or paths, key=len)
        return ""
