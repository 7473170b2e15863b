"""Read secrets, and keep their values out of all that is stored, shown or sent to a model."""

import json
import os
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, quote_plus

from harness.declaration.commands import locate
from harness.errors import Refused, Unreadable
from harness.formats.text import decode_exactly
from harness.host import files
from harness.host.capture import MASK

# Local servers take stand-in keys such as "EMPTY". Masking those everywhere would mangle ordinary text.
_SHORTEST_UNUSED = 8


class Vault:
    def __init__(self, sources: Mapping[str, Mapping[str, str]], workspace: Path) -> None:
        self._sources = sources
        self._workspace = workspace
        self.spellings: list[str] = []
        """Every form in which a known value may be printed, longest first."""
        for name in sources:
            with suppress(Refused):
                if len(value := self._read(name)) >= _SHORTEST_UNUSED:
                    self._learn(value)

    @property
    def paths(self) -> list[Path]:
        return [path.resolve() for name in self._sources if (path := self._path(name))]

    def reveal(self, name: str) -> str:
        self._learn(value := self._read(name))
        return value

    def mask(self, text: str) -> str:
        for spelling in self.spellings:
            text = text.replace(spelling, MASK)
        return text

    def masked(self, data: bytes) -> bytes:
        return self.mask(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def finds(self, data: bytes) -> bool:
        return any(spelling.encode() in data for spelling in self.spellings if len(spelling) >= _SHORTEST_UNUSED)

    def _learn(self, value: str) -> None:
        lines = (line.strip() for line in value.splitlines() if len(line.strip()) >= _SHORTEST_UNUSED)
        forms = {value, " ".join(value.split()), *lines, repr(value)[1:-1], value.replace("'", "'\"'\"'")}
        forms |= {json.dumps(value, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)}
        forms |= {quote(value), quote(value, safe=""), quote_plus(value)}
        if len(value) >= _SHORTEST_UNUSED:
            # In base64, a value reads in one of three ways, by what comes before it, as in `user:VALUE`.
            data = value.encode()
            forms |= {b64encode(rest[: len(rest) // 3 * 3]).decode() for rest in (data, data[1:], data[2:])}
        self.spellings[:] = sorted(forms.union(self.spellings), key=len, reverse=True)

    def _path(self, name: str) -> Path | None:
        source = self._sources[name]
        if "credential" in source and (folder := os.environ.get("CREDENTIALS_DIRECTORY")):
            return Path(folder, source["credential"])
        return locate(source["file"], self._workspace, Path.home()) if "file" in source else None

    def _read(self, name: str) -> str:
        source = self._sources[name]
        place = self._path(name) or source.get("env") or f"the systemd credential {source['credential']}"
        try:
            if isinstance(place, Path):
                if (file := files.read(place, 1_000_000)).fault:
                    raise Unreadable(file.fault)
                value = decode_exactly(file.data).removesuffix("\n").removesuffix("\r")
            else:
                value = decode_exactly(os.fsencode(os.environ.get(source.get("env", ""), "")))
            if not value.strip():
                raise Unreadable("it is empty or not set.")
        except Unreadable as error:
            raise Refused(f'the secret "{name}" is read from {place}, but {error}') from None
        return value
