"""Spell the links of translated pages for the tree that they are about to join."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from harness.checks.subject import Subject
from harness.declaration.lane import Gate, GatedLane
from harness.errors import Unreadable
from harness.formats.text import as_saved, as_utf8, decode_exactly, encode_exactly, lossy
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate
from harness.gates.tidy import with_files

if TYPE_CHECKING:
    from harness.formats.markdown.pages import Pages


def rewrites_pages(lane: GatedLane | None) -> bool:
    """Return whether the lane makes each Markdown page anew, part for part."""
    if not (lane and lane.output and lane.makes_changes):
        return False
    return lane.format == "markdown" or any(gate.check == "translation" for gate in lane.gates)


async def pages_for(gate: Gate, area: WorkArea, candidate: Candidate) -> "Pages | None":
    """Return the base's pages with the candidate's among them, if the gate has a use for them."""
    if not (gate.check == "translation" or (gate.check == "preserves" and rewrites_pages(area.lane))):
        return None
    written = {one.output_name: lossy(one.output) for _, one in candidate.works if one.is_a_page}
    is_whole = bool(candidate.diff.files) and not any(one.is_out_of_its_tree for _, one in candidate.works)
    return (await area.pages()).having(written, is_whole=is_whole) if written else None


async def linked(area: WorkArea, candidate: Candidate) -> Candidate:
    """Return the candidate with its pages' links spelled for its tree. It is the same object if they already are.

    Which pages have a translation depends on what is proposed, and accepted, together. So this is done for each new
    tree, before that is judged.
    """
    if not rewrites_pages(area.lane):
        return candidate
    base, changed = await area.files(), {file.path: file.after for file in candidate.diff.files}

    def is_in_the_tree(page: Subject) -> bool:
        if page.output_name in changed:
            return bool(changed[page.output_name])
        return page.output_name in base and base[page.output_name].blob == area.private.blob_id(page.output)

    subjects = [one for _, one in candidate.works if one.is_a_page and is_in_the_tree(one)]
    placed = _placed(await area.pages(), subjects) if subjects else {}
    return await with_files(area, candidate, placed) if placed else candidate


def relinked(pages: "Pages", source_path: str, source: str, output_path: str, text: str) -> str:
    """Return a translation with the links and ids that it would get in the base as it is now."""
    from harness.formats.markdown.placing import Placement

    with suppress(Unreadable):
        placement = Placement(pages, source_path, source, output_path)
        return placement.linked(placement.pinned(text))
    return text


def _placed(base: "Pages", subjects: Iterable[Subject]) -> Mapping[str, bytes]:
    """Return the outputs that must change. All headings get their ids first, since a link needs to find one."""
    from harness.formats.markdown.placing import Placement

    readable: dict[str, tuple[Subject, str, bytes]] = {}
    pinned: dict[str, str] = {}
    for one in subjects:
        with suppress(Unreadable):  # A gate will say why.
            source, output = decode_exactly(as_utf8(one.input, one.encoding)), as_utf8(one.output, one.encoding)
            pinned[one.output_name] = Placement(base, one.input_name, source, one.output_name).pinned(
                decode_exactly(output)
            )
            readable[one.output_name] = one, source, output
    pages, placed = base.having(pinned), {}
    for path, (one, source, output) in readable.items():
        with suppress(Unreadable):
            text = Placement(pages, one.input_name, source, path).linked(pinned[path])
            if (data := as_saved(encode_exactly(text, output), one.output, one.encoding)) != one.output:
                placed[path] = data
    return placed
