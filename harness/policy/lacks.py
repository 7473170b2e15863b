"""Read from a test's failure what it may have lacked in the sandbox."""

import re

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
_VARIABLE = re.compile(r"(?m)^(?:export +)?([A-Z][A-Z0-9_]{2,}) *=")
_CONCLUSION = 400


def needs_the_network(failure: str) -> bool:
    return bool(_NETWORK.search(failure) or _SERVER.search(failure))


def not_found(failure: str) -> list[str]:
    """Return the files and programs that a failure says are missing."""
    return [name for pattern in _NOT_FOUND for name in re.findall(pattern, failure)]


def variables_in(env_file: str) -> list[str]:
    return _VARIABLE.findall(env_file)


def names(failure: str, word: str) -> bool:
    """Return whether a word is in the error itself. Runners put that first or last, with the frames between."""
    ends = f"{failure[:_CONCLUSION].partition(chr(10))[0]}\n{failure[-_CONCLUSION:]}"
    return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", ends))
