"""What a collection of notes already has: its templates and its tags. Notes are read only once one needs a model."""

import re
import unicodedata
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from posixpath import join, normpath

from harness.checks.subject import MARKDOWN_SUFFIXES
from harness.errors import Unreadable
from harness.formats import frontmatter, tags
from harness.formats.frontmatter import ParsedNote
from harness.formats.schema import parse_json
from harness.formats.text import as_utf8, decode, lossy, unix_lines
from harness.gates.area import WorkArea
from harness.host import files
from harness.policy.items import parents
from harness.work.site import MAX_INPUT_BYTES

# Obsidian's settings that name a folder of templates, or one template.
_SETTINGS = {
    ".obsidian/templates.json": "folder",
    ".obsidian/plugins/templater-obsidian/data.json": "templates_folder",
    ".obsidian/daily-notes.json": "template",
}
_USUAL_FOLDER = re.compile(r"(^|/)([\d._ -]*templates|archetypes)/")
_READ_AT_ONCE = 1000


class NoteVault:
    def __init__(self, area: WorkArea, encoding: str | None) -> None:
        self._area, self._encoding = area, encoding
        self._templates_under: dict[str, list[str]] = {}
        self._template_bodies: set[str] | None = None
        self._tags: Counter[str] | None = None

    async def is_template(self, path: str) -> bool:
        """Return whether the note is a template. A repo may hold several vaults, so each folder above is asked."""
        named = [one for folder in (*parents(path), "") for one in await self._named_templates(folder)]
        path = _folded(path)
        return bool(_USUAL_FOLDER.search(path)) or any(
            path.startswith(f"{one}/") or path in (one, f"{one}.md") for one in named
        )

    async def is_untouched_template(self, note: ParsedNote) -> bool:
        """Return whether the note was made from a template, and has nothing written in it yet."""
        if self._template_bodies is None:
            paths = [path for path in await self._note_paths() if await self.is_template(path)]
            bodies = {frontmatter.split(unix_lines(lossy(data)))[1].strip() async for data in self._read(paths)}
            self._template_bodies = bodies - {""}
        return note.body.strip() in self._template_bodies

    async def tags(self) -> Counter[str]:
        """Count the notes and templates that have each tag."""
        if self._tags is None:
            found = Counter[str]()
            async for data in self._read(await self._note_paths()):
                with suppress(Unreadable):
                    found.update(sorted(tags.of(as_utf8(data, self._encoding))))
            self._tags = found
        return self._tags

    async def _named_templates(self, folder: str) -> list[str]:
        if folder not in self._templates_under:
            values = [await self._setting(join(folder, name), key) for name, key in _SETTINGS.items()]
            named = (value.replace("\\", "/").strip("/ ") for value in values)
            self._templates_under[folder] = [_folded(normpath(join(folder, one))) for one in named if one]
        return self._templates_under[folder]

    async def _setting(self, path: str, key: str) -> str:
        """Read an editor's setting, from the disk first: it is seldom committed, and only keeps notes out of a run."""
        repo = self._area.repo
        data = files.read(repo.path / path, MAX_INPUT_BYTES).data if repo else b""
        if not data and path in await self._area.files():
            data = (await self._area.read([path])).get(path, b"")
        try:
            settings = parse_json(decode(data)) if data.strip() else {}
        except Unreadable as error:
            raise Unreadable(f"{path}, which may name it as a template, cannot be read: {error}") from None
        value = settings.get(key) if isinstance(settings, dict) else None
        return value if isinstance(value, str) else ""

    async def _note_paths(self) -> list[str]:
        """List the notes, but for those in hidden folders, which hold an editor's own files such as its trash."""
        tree = await self._area.files()
        return [path for path in tree if path.lower().endswith(MARKDOWN_SUFFIXES) and "/." not in f"/{path}"]

    async def _read(self, paths: Sequence[str]) -> AsyncIterator[bytes]:
        for start in range(0, len(paths), _READ_AT_ONCE):
            sizes = await self._area.sizes(paths[start : start + _READ_AT_ONCE])
            small = [path for path, size in sizes.items() if size <= MAX_INPUT_BYTES]
            for data in (await self._area.read(small)).values():
                yield data


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()
