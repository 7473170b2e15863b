"""Each link of a translated page leads, from where that lies, to what the source's link does or to its translation."""

from collections.abc import Iterator

from harness.checks.subject import MARKDOWN_SUFFIXES, Problem
from harness.checks.translation.rendered import render
from harness.formats.markdown import MarkdownDocument
from harness.formats.markdown.links import Link
from harness.formats.markdown.placing import Placement
from harness.formats.text import one_line


def problems(placement: Placement, output: MarkdownDocument) -> Iterator[Problem]:
    numbers = {part.start: number for number, part in enumerate(output.parts, 1)}
    for block, old, new in placement.paired(output):
        if fault := _fault(placement, old, new):
            part = output.blocks[block - 1] if block else None
            if part and not (new and new.start >= part.stop):
                yield Problem(f"part {numbers[part.start]}: {fault}", (numbers[part.start],))
            else:
                yield Problem(fault[0].upper() + fault[1:])
    for old, new in placement.matched(_overlooked(placement.source), _overlooked(output)):
        if old and new and (fault := _fault(placement, old, new)):
            yield Problem(fault[0].upper() + fault[1:])


def _overlooked(document: MarkdownDocument) -> list[Link]:
    """Return the links that the rendered page has, and that the splitter did not find."""
    found = {link.path for link in document.links}
    return [link for link in render(document).links if link.is_local and link.path and link.path not in found]


def _fault(placement: Placement, old: Link | None, new: Link | None) -> str | None:
    if old and new:
        return _dead_end(placement, old, new)
    [link] = filter(None, (old, new))
    return f"it has {'lost' if old else 'gained'} the link {one_line(link.target)}. Keep each link as it is."


def _dead_end(placement: Placement, old: Link, new: Link) -> str | None:
    pages, name, ways = placement.pages, one_line(new.target), placement.ways(old)
    if old.path and not pages.is_whole:
        return None
    source, way = ways[0].source, next((way for way in ways if placement.is_spelled(new, way.address)), None)
    if source and (pages.has(source) or source == placement.source_path):
        leads_there = bool(way and way.path and pages.has(way.path))
    else:  # The tree cannot show where it ends. A page that is not written yet may be translated later.
        leads_there = bool(way) or new.path.lower().endswith(MARKDOWN_SUFFIXES)
    if not leads_there:
        return f"the link {name} does not lead from {placement.output_path} to {source}, or to its translation."
    if way and placement.reached_in_the_source(old, source):
        return None if placement.reaches(new, way.path, source) else f"the link {name} leads to no heading."
    return None if new.fragment == old.fragment else f"the link {one_line(old.target)} has become {name}."
