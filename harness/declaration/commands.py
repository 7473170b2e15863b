"""Declared commands, and the files that they name."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath
from shlex import quote

Command = str | Sequence[str]

_WORD = re.compile(r"""[^\s;&|()<>'"`=]+""")
_PLAIN_WORD = re.compile(r"[\w./-]+")
_INTERPRETER = re.compile(r"(ba|da|z)?sh|python[0-9.]*|node|perl|ruby|exec|env|source|\.")


def argv(command: Command) -> list[str]:
    return ["/bin/sh", "-c", command] if isinstance(command, str) else list(command)


def spell(command: Command) -> str:
    return command if isinstance(command, str) else " ".join(map(quote, command))


def expand_home(path: str, home: Path) -> str:
    return str(home) + path[1:] if path == "~" or path.startswith("~/") else path


def locate(path: str, start: Path, home: Path) -> Path:
    return start / expand_home(path, home)


def _shell_words(script: str) -> Iterator[tuple[re.Match[str], bool]]:
    """Each word, and whether the shell or an interpreter would run it."""
    previous, end = "", 0
    for word in _WORD.finditer(script):
        starts_command = not end or any(mark in script[end : word.start()] for mark in ";&|(`\n")
        yield word, starts_command or _is_interpreter(previous)
        previous, end = (previous if word[0].startswith("-") else word[0]), word.end()


def _is_interpreter(word: str) -> bool:
    return bool(_INTERPRETER.fullmatch(word.rpartition("/")[2]))


def in_scripts(word: str) -> bool:
    parts = PurePosixPath(word).parts
    return len(parts) > 1 and parts[0] == "scripts" and ".." not in parts


def programs(command: Command) -> list[str]:
    """The words that may name a program: whatever is run, and anything under `scripts/`."""
    if isinstance(command, str):
        return [word[0] for word, is_run in _shell_words(command) if is_run or in_scripts(word[0])]
    scripts = [word for word in command[1:] if not word.startswith("-")][:1] if _is_interpreter(command[0]) else []
    nested = programs(scripts[0]) if scripts and "-c" in command else []
    return [command[0], *scripts, *nested, *filter(in_scripts, command[1:])]


def own_script(command: Command) -> str | None:
    """Return the file under `scripts/` with which a command starts, directly or through an interpreter."""
    words = list(takewhile(_PLAIN_WORD.fullmatch, command.split()) if isinstance(command, str) else command)
    if words and _is_interpreter(words[0]):
        words = words[1:]
    return words[0] if words and in_scripts(words[0]) else None


def relocate(command: Command, place: Callable[[str], str | None]) -> Command:
    """Swap words for the paths that `place` gives. In a shell string, only programs are swapped."""
    if not isinstance(command, str):
        return [place(word) or word for word in command]
    for word, is_run in reversed(list(_shell_words(command))):
        if (is_run or in_scripts(word[0])) and (path := place(word[0])):
            command = command[: word.start()] + quote(path) + command[word.end() :]
    return command
