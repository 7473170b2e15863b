"""The packages of a project: which ones a command means, and which must be built before their tests can run."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import yaml

from harness.errors import Unreadable
from harness.languages.runner import Tree

_MANIFEST = "package.json"
_FOR_EACH = re.compile(
    r"^(npx |(pnpm|yarn) (exec )?)?(turbo|lerna run|nx run-many)\b|^yarn workspaces?\b"
    r"|^(npm|pnpm)\b.* (-r|--recursive|-ws?|--workspaces?|-F|--filter|--prefix|-C|--dir)\b"
)
_FILTER = re.compile(
    r"""(?:^yarn workspace| -w| --workspace| -F| --filter| --scope| --prefix| -C| --dir)[ =]["']?([^\s"']+)"""
)
_IMPORTED = re.compile(r"""(?:\bfrom|\brequire\s*\(|\bimport\s*\(?)\s*["']([^"'\n]+)["']""")
_TESTS = re.compile(r"(^|[/._-])(tests?|spec|__tests__)[/._-].*\.[cm]?[jt]sx?$|(^|[/._-])(test|spec)\.[cm]?[jt]sx?$")
_RUNNERS_SETTINGS = re.compile(r"(vite(st)?|jest)\.(config|workspace)\.\w+")
_MAPS_NAMES_TO_SOURCES = re.compile(r"alias|moduleNameMapper|tsconfigPaths")
_MAY_RUN_A_BUILD = re.compile(r"""child_process|execa|spawn|[wW]orker[_(]|\bzx\b|shelljs|["'/](dist|build|out)["'/]""")
_BUILT = re.compile(r"(?:\./)?(dist|build|lib|out|esm|cjs)(?:/|$)")


class NodePackage(NamedTuple):
    folder: str
    """It is empty for the project's root."""
    manifest: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.manifest.get("name", ""))

    @property
    def scripts(self) -> dict[str, str]:
        return {name: script for name, script in self._table("scripts").items() if isinstance(script, str)}

    @property
    def dependencies(self) -> list[str]:
        return [name for key in ("dependencies", "devDependencies", "peerDependencies") for name in self._table(key)]

    def holds(self, path: str) -> bool:
        return path.startswith(posixpath.join(self.folder, ""))

    def _table(self, key: str) -> dict[str, Any]:
        return table if isinstance(table := self.manifest.get(key), dict) else {}


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def _matches(folder: str, pattern: str) -> bool:
    parts = (".*" if part == "**" else re.escape(part).replace(r"\*", "[^/]*") for part in pattern.split("/"))
    return bool(re.fullmatch("/".join(parts), folder))


class Monorepo:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.root = self._package("")

    @cached_property
    def members(self) -> list[NodePackage]:
        listed = self.root.manifest.get("workspaces") or []
        patterns = list(_strings(listed.get("packages") if isinstance(listed, dict) else listed))
        try:
            patterns += _strings(dict(yaml.safe_load(self._tree.read("pnpm-workspace.yaml")) or {}).get("packages"))
        except (yaml.YAMLError, ValueError, TypeError) as error:
            raise Unreadable(f"pnpm-workspace.yaml cannot be read: {error}.") from None
        return [self._package(folder) for folder in self._folders if _is_chosen(patterns, folder)]

    def meant_by(self, command: str) -> list[tuple[NodePackage, str]]:
        """Return each package in which a command such as `pnpm -r test` runs a script, with the script's name."""
        if not _FOR_EACH.search(command):
            return []
        filters = [name.strip("{}").removesuffix("...") for name in _FILTER.findall(command)]
        by_path = [self._package(folder) for folder in self._folders if folder in map(posixpath.normpath, filters)]
        packages = {package.folder: package for package in (*self.members, *by_path)}.values()
        if filters:
            filters = ["**", *filters] if all(name.startswith("!") for name in filters) else filters
            packages = {one.folder: one for one in packages if _is_chosen(filters, one.folder, one.name)}.values()
        words = re.split(r"[\s=,]+", _FILTER.sub("", command).partition(" -- ")[0])
        return [(package, word) for word in words for package in packages if word in package.scripts]

    def ships_a_build(self, package: NodePackage) -> bool:
        """Return whether importing a package leads to files that git does not hold."""
        entries = _strings([package.manifest.get(key) for key in ("exports", "main", "module", "bin")])
        code = [entry for entry in entries if not re.search(r"\.d\.[cm]?ts$|\.json$", entry)]
        return bool(code) and not any(self._is_tracked(package, entry.partition("*")[0]) for entry in code)

    def tests_its_build(self, package: NodePackage, commands: Sequence[str]) -> bool:
        """Return whether a package's tests, or the commands that run them, name what its build writes."""
        named = [word.strip("\"'") for command in commands for word in command.split() if word != "."]
        for path in (path for path in self._tree.paths if package.holds(path) and _TESTS.search(path)):
            for target in _IMPORTED.findall(self._tree.read(path)):
                if target.startswith("."):
                    named.append(posixpath.relpath(f"/{posixpath.dirname(path)}/{target}", f"/{package.folder}"))
                elif package.name and f"{target}/".startswith(f"{package.name}/"):
                    named += [] if self._is_mapped(package, package) else ["."]
        folders = {found[1] for name in named if (found := _BUILT.match(name))}
        is_untracked = (not self._is_tracked(package, f"{folder}/") for folder in folders)
        return any(is_untracked) or ("." in named and self.ships_a_build(package))

    def tests_only_its_sources(self, package: NodePackage) -> bool:
        """Return whether a package's tests are TypeScript that imports from `src`, and nothing may run a built file."""
        own = [path for path in self._tree.paths if package.holds(path)]
        tests = list(filter(_TESTS.search, own))
        if not all(re.search(r"\.[cm]?tsx?$", path) for path in tests):
            return False
        texts = list(map(self._tree.read, tests))
        sources = (self._tree.read(path) for path in own if re.search(r"(^|/)src/.*\.[cm]?tsx?$", path))
        imported = (target for text in texts for target in _IMPORTED.findall(text))
        takes_sources = any(re.match(r"(\.\./)+src(/|$)", target) for target in imported)
        return takes_sources and not any(map(_MAY_RUN_A_BUILD.search, chain(texts, sources)))

    def built_for(self, package: NodePackage) -> list[NodePackage]:
        """Return the other packages whose builds a package imports, each after those that it needs itself."""
        by_name, seen = {member.name: member for member in self.members}, {package.folder}

        def with_their_needs(names: Iterable[str]) -> Iterator[NodePackage]:
            for other in filter(None, map(by_name.get, names)):
                if other.folder not in seen and not self._is_mapped(other, package):
                    seen.add(other.folder)
                    yield from with_their_needs(other.dependencies)
                    yield other

        imported = package.dependencies
        for member in () if package.folder else self.members:  # A runner at the root runs the members' tests too.
            imported += [*member.dependencies, *([member.name] if self.tests_its_build(member, ()) else [])]
        return list(filter(self.ships_a_build, with_their_needs(imported)))

    def _is_mapped(self, imported: NodePackage, tested: NodePackage) -> bool:
        """Return whether the runner's settings lead from a package's name to its sources."""
        folders = {tested.folder, ""}
        parts = map(posixpath.split, self._tree.paths)
        files = [posixpath.join(*part) for part in parts if part[0] in folders and _RUNNERS_SETTINGS.fullmatch(part[1])]
        settings = " ".join([*map(self._tree.read, files), json.dumps(tested.manifest.get("jest"))])
        if "tsconfigPaths" in settings:
            settings += " ".join(self._tree.read(posixpath.join(folder, "tsconfig.json")) for folder in folders)
        return bool(_MAPS_NAMES_TO_SOURCES.search(settings)) and imported.name.partition("/")[0] in settings

    def _is_tracked(self, package: NodePackage, start: str) -> bool:
        prefix = posixpath.normpath(posixpath.join(package.folder, start)) + "/" * start.endswith("/")
        return any(f"./{path}".startswith((prefix, f"./{prefix}")) for path in self._tree.paths)

    @cached_property
    def _folders(self) -> list[str]:
        return sorted(posixpath.dirname(path) for path in self._tree.paths if path.endswith(f"/{_MANIFEST}"))

    def _package(self, folder: str) -> NodePackage:
        path = posixpath.join(folder, _MANIFEST)
        try:
            return NodePackage(folder, dict(json.loads(self._tree.read(path).strip() or "{}")))
        except (ValueError, TypeError) as error:
            raise Unreadable(f"{path} cannot be read: {error}.") from None


def _is_chosen(patterns: Sequence[str], folder: str, name: str = "") -> bool:
    """Return whether a package is among those that some patterns choose. One with a `!` takes packages away."""

    def names_it(pattern: str) -> bool:
        return _matches(folder, posixpath.normpath(pattern)) or (bool(name) and fnmatchcase(name, pattern))

    barred = (pattern[1:] for pattern in patterns if pattern.startswith("!"))
    return any(map(names_it, patterns)) and not any(map(names_it, barred))
