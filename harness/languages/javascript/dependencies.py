"""Read package.json and the lockfiles of npm, pnpm and Yarn, and list what a node_modules holds."""

import json
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from harness.languages.dependencies import Dependencies, Files, Package, Pin, from_semver, lines_as_pins

_NAME = r"(?:@[\w.-]+/)?[\w.-]+"
_IN_PNPM_LOCK = re.compile(rf"(?m)^  '?/?({_NAME})@([^(':\s]+)")
_DIRECT_IN_PNPM_LOCK = re.compile(rf"(?m)^ +'?({_NAME})'?:\n +specifier: (.*)\n +version: (.*)")
_IN_YARN_LOCK = re.compile(rf'(?m)^"?({_NAME})@(?!workspace:)(.*):\n  version:? "?([^"\n]+)')
_NOT_FOUND = re.compile(rf"(?:Cannot find (?:module|package)|Failed to (?:resolve import|load url)) ['\"]?({_NAME})")
_REQUIRED = ("dependencies", "devDependencies")
_OPTIONAL = ("optionalDependencies", "peerDependencies")
# pnpm keeps here what the project depends on only indirectly.
_FOLDERS = ("*", "@*/*", ".pnpm/node_modules/*", ".pnpm/node_modules/@*/*")


def _declared(manifest: Mapping[str, Any]) -> Iterator[Pin]:
    pnpm = manifest.get("pnpm") or {}
    tables = (manifest.get("overrides"), manifest.get("resolutions"), pnpm.get("overrides"))
    if overrides := "".join(json.dumps(table, sort_keys=True) for table in tables if table):
        yield Pin("", overrides)
    for key in (*_REQUIRED, *_OPTIONAL):
        for name, wanted in (manifest.get(key) or {}).items():
            is_plain = key in _REQUIRED and name not in overrides
            versions = from_semver(wanted) if is_plain else ""
            yield Pin(name, wanted, versions, is_required=bool(versions))


def _locked(name: str, version: str, source: str = "") -> Pin:
    return Pin(name, f"{version} {source}", f"=={version}" if version[:1].isdigit() else "")


def _npm_lock(lock: Mapping[str, Any]) -> Iterator[Pin]:
    entries = lock.get("packages") or {f"node_modules/{name}": one for name, one in lock["dependencies"].items()}
    for path, entry in entries.items():
        if "node_modules/" in path and not entry.get("link"):
            commit = entry.get("resolved", "").partition("#")[2]
            yield _locked(path.rpartition("node_modules/")[2], entry.get("version", ""), f"{path} {commit}")


def _pnpm_lock(text: str) -> Iterator[Pin]:
    yield from (_locked(name, version) for name, version in _IN_PNPM_LOCK.findall(text))
    for name, specifier, version in _DIRECT_IN_PNPM_LOCK.findall(text):
        yield _locked(name, version.partition("(")[0], specifier)


class NodeDependencies(Dependencies):
    pin_files = (
        *("package.json", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "bun.lock", "bun.lockb"),
        *("pnpm-lock.yaml", "pnpm-workspace.yaml"),
    )

    def pins(self, path: str, text: str) -> Iterable[Pin]:
        match posixpath.basename(path):
            case "package.json":
                return _declared(json.loads(text))
            case "package-lock.json" | "npm-shrinkwrap.json":
                return _npm_lock(json.loads(text))
            case "pnpm-lock.yaml":
                return list(_pnpm_lock(text)) or lines_as_pins(text)
            case "yarn.lock":
                found = _IN_YARN_LOCK.findall(text)
                return [_locked(name, version, ranges) for name, ranges, version in found] or lines_as_pins(text)
            case "pnpm-workspace.yaml":
                return lines_as_pins("".join(re.findall(r"(?m)^(?:catalogs?|overrides):.*\n(?:[ \n].*\n?)*", text)))
        return lines_as_pins(text)

    def is_environment(self, folder: Files, name: str) -> bool:
        return posixpath.basename(name) == "node_modules"

    def installed(self, environment: Files) -> Iterator[Package]:
        for manifest in (path for pattern in _FOLDERS for path in environment.glob(f"{pattern}/package.json")):
            path = posixpath.dirname(manifest)
            with suppress(ValueError, AttributeError):
                facts, name = json.loads(environment.read(manifest)), path.rpartition("node_modules/")[2]
                is_an_alias = facts.get("name", name) != name
                yield Package(name, "" if is_an_alias else str(facts.get("version", "")), path)

    def missing(self, failure: str, declared: Collection[str]) -> str | None:
        return next((name for name in _NOT_FOUND.findall(failure) if name in declared), None)
