"""Read from a test's failure what it may have lacked in the sandbox."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from harness.languages import language_of

_NETWORK = re.compile(
    r"Temporary failure in name resolution|Name or service not known|[Nn]etwork is unreachable|ENETUNREACH|EAI_AGAIN"
    r"|getaddrinfo ENOTFOUND|dial tcp: lookup|Could not resolve host|failed to lookup address"
)
_SERVER = re.compile(
    r"connection to server .* failed|Can't connect to (local )?(MySQL )?server|Error 111 connecting to"
    r"|(ECONNREFUSED|dial tcp) \S*:(5432|3306|6379|27017|5672|9200)\b|:27017: \[Errno 111\]"
)
_NOT_FOUND = (
    r"No such file or directory: '([^'\n]+)'",
    r"ENOENT: no such file or directory, \w+ '([^'\n]+)'",
    r"\bspawn(?:Sync)? (\S+) ENOENT",
    r"\b(?:open|stat) (\S+): no such file or directory",
    r'exec: "([^"\n]+)": executable file not found',
    r"sh: (?:line )?\d+: (\S+): (?:command )?not found",
)
_NOT_IMPORTED = re.compile(
    r"(?:No module named|cannot import name|Cannot find module|Failed to resolve import|Failed to load url) (\S+)"
)
_VARIABLE = re.compile(r"(?m)^(?:export +)?([A-Z][A-Z0-9_]{2,}) *=")
_CONCLUSION = 400


def needs_the_network(failure: str) -> bool:
    return bool(_NETWORK.search(failure) or _SERVER.search(failure))


def not_found(failure: str) -> list[str]:
    """Return the files and programs that a failure says are missing."""
    return [name for pattern in _NOT_FOUND for name in re.findall(pattern, failure)]


def among(paths: Iterable[str], failure: str) -> Iterator[str]:
    """Yield those of some files and folders that a failure says it could not open or import."""
    files = [f"/{name}/" for name in not_found(failure)]
    modules = {word for name in _NOT_IMPORTED.findall(failure) for word in _last_words(name.strip("'\"`,."))}
    for path in paths if files or modules else ():
        name = PurePosixPath(path.removesuffix("/__init__.py"))
        is_a_module = not name.suffix or language_of(path)
        if (is_a_module and name.stem in modules) or any(f"/{path}/" in file for file in files):
            yield path


def _last_words(module: str) -> tuple[str, str]:
    """Return what a module's file may be called, whether it was imported by a dotted name or by a path."""
    name = PurePosixPath(module)
    return (name.name, name.stem) if "/" in module else (module, module.rpartition(".")[2])


def variables_in(env_file: str) -> list[str]:
    return _VARIABLE.findall(env_file)


def names(failure: str, word: str) -> bool:
    """Return whether a word is in the error itself. Runners put that first or last, with the frames between."""
    ends = " ".join([*failure[:_CONCLUSION].splitlines()[:1], failure[-_CONCLUSION:]])
    return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", ends))
