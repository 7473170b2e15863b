"""A package's targets, and the files of each. A test's name gives only its module."""

import posixpath
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from harness.languages.rust.manifest import Read, manifest_in
from harness.languages.rust.syntax import RustSyntax, attributes_of
from harness.languages.trees import Node, text_of

_FOLDERS = {"bin": "src/bin", "test": "tests", "example": "examples", "bench": "benches"}


class Target(NamedTuple):
    root: str
    """The file at which the compiler starts."""
    flags: tuple[str, ...]
    """The arguments that select it for cargo."""
    has_own_main: bool = False
    """Its manifest says `harness = false`, so it is one test, which passes if it exits with 0."""


def targets_in(folder: str, paths: Collection[str], read: Read) -> list[Target]:
    manifest = manifest_in(folder, read)
    found: dict[str, Target] = {}

    def add(path: str, *flags: str, has_own_main: bool = False) -> None:
        if (root := posixpath.normpath(posixpath.join(folder, path))) in paths:
            found.setdefault(root, Target(root, flags, has_own_main))

    add(manifest.lib.path or "src/lib.rs", "--lib", has_own_main=not manifest.lib.harness)
    for kind, usual in _FOLDERS.items():
        for one in getattr(manifest, kind):
            for path in [one.path] if one.path else [f"{usual}/{one.name}.rs", f"{usual}/{one.name}/main.rs"]:
                add(path, f"--{kind}", one.name, has_own_main=not one.harness)
        by_convention = re.compile(rf"{re.escape(posixpath.join(folder, usual))}/(([^/]+?)(/main)?\.rs)")
        for match in filter(None, map(by_convention.fullmatch, paths)):
            add(f"{usual}/{match[1]}", f"--{kind}", match[2])
    add("src/main.rs", "--bins")
    return sorted(found.values())


class _Declared(NamedTuple):
    """A `mod name;`, which loads a file."""

    names: tuple[str, ...]
    """Its own name, after those of the inline modules around it."""
    path: str = ""
    """What a `#[path]` gives."""


def modules_of(root: str, read: Read) -> dict[str, str]:
    """Return a target's files, by the prefix that their tests' names have, such as `shop::cart::`."""
    files: dict[str, str] = {}
    pending: list[tuple[str, tuple[str, ...], str]] = [("", (root,), posixpath.dirname(root))]
    while pending:
        prefix, chain, folder = pending.pop()
        files.setdefault(prefix, file := chain[-1])
        for names, given in _declared_in(read(file)):
            stem = posixpath.join(folder, *(name.removeprefix("r#") for name in names))
            start = posixpath.dirname(stem if names[1:] else file)
            choices = [posixpath.normpath(posixpath.join(start, given))] if given else [f"{stem}.rs", f"{stem}/mod.rs"]
            if (path := next(filter(read, choices), None)) and path not in chain:
                inner = prefix + "".join(f"{name}::" for name in names)
                pending.append((inner, (*chain, path), posixpath.dirname(path) if given else stem))
    return files


@lru_cache(1024)
def _declared_in(text: str) -> tuple[_Declared, ...]:
    return tuple(_declared_under(RustSyntax().parse(text.encode()), ())) if re.search(r"\bmod [\w#]+;", text) else ()


def _declared_under(module: Node, outer: tuple[str, ...]) -> Iterator[_Declared]:
    for node in module.named_children:
        if node.type == "mod_item":
            names = (*outer, text_of(node.child_by_field_name("name")))
            given = re.search(r'#\[path\s*=\s*"(.*?)"', " ".join(map(text_of, attributes_of(node))))
            body = node.child_by_field_name("body")
            yield from _declared_under(body, names) if body else [_Declared(names, given[1] if given else "")]
        elif node.type == "macro_invocation":  # Such as `cfg_if!`.
            yield from (_Declared((*outer, name)) for name in re.findall(r"\bmod (\w+);", text_of(node)))
