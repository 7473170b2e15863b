"""Find the person's own programs that a command may run, for an approval to cover."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from harness.declaration import commands
from harness.declaration.commands import Command
from harness.declaration.sources import File
from harness.host.mounts import SYSTEM_FOLDERS

_CODE = (".py", ".sh", ".js", ".rb", ".pl")
_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def search_path(home: Path) -> str:
    return f"{home}/.local/bin:{_SYSTEM_PATH}"


def is_own(path: Path, root: Path) -> bool:
    """A file, and not one that the system's packages replace."""
    is_system = any(path.is_relative_to(folder) for folder in SYSTEM_FOLDERS) and not path.is_relative_to("/usr/local")
    return os.path.isfile(path) and (path.is_relative_to(root) or not is_system)


def _words(command: Command) -> Iterator[str]:
    for part in [command] if isinstance(command, str) else command:
        yield part
        with suppress(ValueError):
            lexer = shlex.shlex(part, posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            yield from lexer


def executables(command: Command, root: Path, home: Path, env: Mapping[str, str]) -> Iterator[str]:
    """Any word that leads to an executable, by its path, a variable or the run's PATH."""
    variables = {"HOME": str(home), "PWD": str(root), "HARNESS_WORKSPACE": str(root), **env}
    folders = (commands.locate(folder, root, home) for folder in env.get("PATH", search_path(home)).split(":"))
    path_variable = ":".join(map(str, folders))
    for word in _words(command):
        word = re.sub(r"\$\{?(\w+)\}?", lambda found: variables.get(found[1], found[0]), word)
        found = shutil.which(commands.locate(word, root, home) if "/" in word else word, path=path_variable)
        if found and is_own(path := Path(os.path.normpath(found)), root):
            yield str(path.relative_to(root) if path.is_relative_to(root) else path)


def mentioned(texts: list[bytes], scripts: Mapping[str, File]) -> Iterator[str]:
    """The code in `scripts/` that any of `texts` names or imports, and so on from there."""
    unseen = {name: file for name, file in scripts.items() if file.executable or name.endswith(_CODE)}
    while texts:
        text = texts.pop()
        for name in list(unseen):
            path = Path(name)
            module = (
                rb"|(?:import|from)\s[\w., ]*\b" + re.escape(os.fsencode(path.stem)) if path.suffix == ".py" else b""
            )
            if re.search(rb"(?:(?<![\w.-])" + re.escape(os.fsencode(path.name)) + module + rb")(?![\w-])", text):
                texts.append(unseen.pop(name).data)
                yield name
