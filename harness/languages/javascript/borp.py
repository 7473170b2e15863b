"""Borp only chooses files for Node's own runner. So it is replaced by `node --test` on the same files."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

import yaml
from pathspec import GitIgnoreSpec

from harness.languages.runner import Tree

_CALL = re.compile(r"(?P<before>(?:.* )?)borp(?P<after> .*)?")
_TAKES_A_VALUE = re.compile(r"-[cprtXi]|--(concurrency|pattern|reporter|timeout|coverage-exclude|ignore)")
_ITS_DEFAULT = "**/*.test.{js,mjs,cjs,ts,mts,cts}"


def as_node_test(command: str, folder: str, tree: Tree) -> str:
    """Return a command of the package in `folder` as it is, unless it calls borp."""
    if not (call := _CALL.fullmatch(command)):
        return command
    globs, options = [], []
    with suppress(ValueError):
        for word in (words := iter(shlex.split(call["after"] or ""))):
            name, _, value = word.partition("=")
            value = value or (next(words, "") if _TAKES_A_VALUE.fullmatch(name) else "")
            if not word.startswith("-"):
                globs.append(word)
            else:
                options.append((name, value))
    patterns = [value for name, value in options if name in ("-p", "--pattern")]
    globs = globs or _configured(folder, tree) or patterns or [_ITS_DEFAULT]
    globs += [f"!{value}" for name, value in options if name in ("-i", "--ignore")]
    anchored = (re.sub(r"^(!?)(\./)?", r"\1/", one, count=1) for glob in globs for one in _without_braces(glob))
    prefix = posixpath.join(folder, "")
    own = (path.removeprefix(prefix) for path in tree.paths if path.startswith(prefix))
    files = sorted(f"./{path}" for path in GitIgnoreSpec.from_lines(anchored).match_files(own))
    return f"{call['before']}node --test {shlex.join(files)}".strip()


def _configured(folder: str, tree: Tree) -> list[str]:
    for name in (".borp.yaml", ".borp.yml"):
        with suppress(yaml.YAMLError):
            match yaml.safe_load(tree.read(posixpath.join(folder, name))):
                case {"files": [*files]}:
                    return list(map(str, files))
    return []


def _without_braces(glob: str) -> Iterator[str]:
    if not (found := re.search(r"\{([^{}]*)\}", glob)):
        yield glob
        return
    for choice in found[1].split(","):
        yield from _without_braces(glob[: found.start()] + choice + glob[found.end() :])
