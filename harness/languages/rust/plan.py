"""Turn a selection of tests into arguments for cargo, and into the shell functions that the hooks in `sandbox/` ask."""

import posixpath
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from shlex import quote

from harness.languages.runner import Selection, Tree
from harness.languages.rust.doctests import Example, examples_in, with_ignored
from harness.languages.rust.manifest import MANIFEST, manifest_in, package_folder
from harness.languages.rust.targets import Target, modules_of, targets_in

# Only as JSON does libtest say when a test starts, and why it failed before all have ended. It allows that if
# RUSTC_BOOTSTRAP is set. The compiler reads the value as a crate's name, and so stays stable for every real crate.
# With one thread, a test that hangs or aborts can be told from its neighbours.
_SETTINGS = """\
no_crate=no_such_crate
libtest_flags='-Z unstable-options --format json --report-time --test-threads 1'
"""


def tests_of(root: str) -> str:
    return f"{root} (tests)"


def docs_of(manifest: str) -> str:
    return f"{manifest} (doc tests)"


class Plan:
    def __init__(self, tree: Tree, selection: Selection) -> None:
        self._paths, self._read, self._leave_out = tree.paths, cache(tree.read), selection.leave_out
        self._files = selection.files
        self._given_up = self._leave_out.intersection(self._paths)
        self._modules = {
            target: modules_of(target.root, self._read)
            for folder in sorted({package_folder(file, self._read) for file in self._files | self._given_up})
            for target in targets_in(folder, self._paths, self._read)
        }
        # Where a wanted file belongs cannot always be told, as for a README. Then every target is run.
        if not self._files.issubset(file for modules in self._modules.values() for file in modules.values()):
            self._files = frozenset()

    @cached_property
    def _targets(self) -> list[Target]:
        """The targets that hold the wanted files. With none, all are wanted."""
        return [target for target, modules in self._modules.items() if not self._files.isdisjoint(modules.values())]

    @property
    def arguments(self) -> list[str]:
        return [word for flags in dict.fromkeys(target.flags for target in self._targets) for word in flags]

    @property
    def script(self) -> str:
        docs = list(self._wanted_docs())
        own_mains = [
            target.root
            for folder in (posixpath.dirname(path) for path in self._paths if posixpath.basename(path) == MANIFEST)
            if "harness" in self._read(posixpath.join(folder, MANIFEST))
            for target in targets_in(folder, self._paths, self._read)
            if target.has_own_main
        ]
        narrowed = {name.partition("::")[0] for name in self._leave_out}.union(one.root for one in self._modules)
        return "".join(
            [
                _SETTINGS,
                f"wants_docs={'yes' if docs or not self._files else ''}\n",
                _function("is_wanted", self._rules(docs), "false" if self._files else "true"),
                _function("is_whole", ((quote(root), "false") for root in sorted(narrowed)), "true"),
                _function("has_own_main", ((quote(root), "true") for root in own_mains), "false"),
                _function("doc_filters", self._doc_filters(docs), "true"),
            ]
        )

    @property
    def edited_files(self) -> dict[str, bytes]:
        """The files with examples that are left out, with those marked so."""
        return {
            file: with_ignored(self._read(file), examples).encode()
            for file in self._given_up.union(self._left_out_docs)
            if (examples := list(self._left_out_examples(file)))
        }

    def _rules(self, docs: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Yield patterns for the names of units and tests, with whether each is wanted. The first that fits decides."""
        yield from ((quote(name), "false") for name in sorted(self._leave_out))
        yield from ((quote(docs_of(manifest)), "true") for manifest in docs)
        yield from ((quote(tests_of(target.root)), "true") for target in self._targets)
        for target, modules in self._modules.items():
            for prefix, file in sorted(modules.items(), reverse=True):
                is_wanted = file in (self._files or [file]) and file not in self._given_up
                yield quote(f"{target.root}::{prefix}") + "*", "true" if is_wanted else "false"

    def _wanted_docs(self) -> Iterator[str]:
        """Yield the manifests of the libraries that have a wanted file."""
        for target in self._targets:
            folder = package_folder(target.root, self._read)
            if target.flags == ("--lib",) and manifest_in(folder, self._read).lib.doctest:
                yield posixpath.join(folder, MANIFEST)

    @cached_property
    def _left_out_docs(self) -> dict[str, list[str]]:
        """The names of the doc tests that are left out, by their file, unless their whole package is."""
        by_file: dict[str, list[str]] = {}
        for name in sorted(self._leave_out):
            file, is_a_doc_test, _ = name.partition(" - ")
            if is_a_doc_test and file in self._paths and docs_of(self._manifest_of(file)) not in self._leave_out:
                by_file.setdefault(file, []).append(name)
        return by_file

    def _doc_filters(self, docs: Iterable[str]) -> Iterator[tuple[str, str]]:
        names = [posixpath.basename(file) for file in sorted(self._files)]
        words = {manifest: list(names) for manifest in docs}
        for file, left_out in self._left_out_docs.items():
            # An example that a macro writes has no line to mark, and is skipped by the name of its item.
            items = [name.partition(" - ")[2] for name in left_out if " (example " not in name]
            words.setdefault(self._manifest_of(file), []).extend(f"--skip={item}" for item in items if item)
        return ((quote(manifest), f"printf %s {quote(' '.join(its))}") for manifest, its in words.items())

    def _left_out_examples(self, file: str) -> Iterable[Example]:
        running = (one for one in examples_in(file, self._read(file)) if not one.is_ignored)
        return (one for one in running if not self._leave_out.isdisjoint((file, one.name_in(file))))

    def _manifest_of(self, file: str) -> str:
        return posixpath.join(package_folder(file, self._read), MANIFEST)


def _function(name: str, rules: Iterable[tuple[str, str]], otherwise: str) -> str:
    cases = "".join(f"    {pattern}) {command} ;;\n" for pattern, command in (*rules, ("*", otherwise)))
    return f"{name}() {{ case $1 in\n{cases}esac; }}\n"
