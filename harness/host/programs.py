"""Find the person's own programs that a command may run, for an approval to cover."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from harness.declaration import commands
from harness.declaration.commands import Command
from harness.declaration.sources import File
from harness.host.mounts import is_system

_CODE = (".py", ".sh", ".js", ".rb", ".pl")
_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def search_path(home: Path) -> str:
    return f"{home}/.local/bin:{_SYSTEM_PATH}:{Path(sys.executable).parent}"


def is_own(path: Path, root: Path) -> bool:
    """A file, and not one that the system's packages replace."""
    is_packaged = is_system(path) and not path.is_relative_to("/usr/local")
    return os.path.isfile(path) and (path.is_relative_to(root) or not is_packaged)


def _words(command: Command) -> Iterator[str]:
    for part in [command] if isinstance(command, str) else command:
        yield part
        with suppress(ValueError):
            lexer = shlex.shlex(part, posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            yield from lexer


def named_by(command: Command, root: Path, home: Path, env: Mapping[str, str]) -> Iterator[str]:
    """Any word that leads to code: by its path, a variable, a folder that the command names, or the run's PATH."""
    variables = {"HOME": str(home), "PWD": str(root), "HARNESS_WORKSPACE": str(root), **env}
    words = [
        re.sub(r"\$\{?(\w+)\}?", lambda found: variables.get(found[1], found[0]), word) for word in _words(command)
    ]
    starts = [root, *filter(os.path.isdir, (commands.locate(word, root, home) for word in words))]
    on_path = ":".join(str(commands.locate(one, root, home)) for one in env.get("PATH", search_path(home)).split(":"))
    for word in words:
        places = [
            *(commands.locate(word, start, home) for start in starts),
            "/" not in word and shutil.which(word, path=on_path),
        ]
        for path in (Path(os.path.abspath(place)) for place in places if place):
            if is_own(path, root) and (path.suffix in _CODE or os.access(path, os.X_OK)):
                yield str(path.relative_to(root) if path.is_relative_to(root) else path)


def mentioned(texts: list[bytes], scripts: Mapping[str, File]) -> Iterator[str]:
    """The code in `scripts/` whose name, or whose package's, occurs in any of `texts`, and so on from there."""
    unseen = {name: file for name, file in scripts.items() if file.executable or Path(name).suffix in ("", *_CODE)}
    while texts:
        text = texts.pop()
        for name in list(unseen):
            stem = Path(name.split("/")[1]).stem
            if re.search(rb"(?<![\w-])%b(?![\w-])" % re.escape(os.fsencode(stem)), text):
                texts.append(unseen.pop(name).data)
                yield name
