"""What a gate is shown."""

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct

from harness.formats import frontmatter, strict_yaml
from harness.formats.schema import parse_json
from harness.formats.text import decode

if TYPE_CHECKING:
    from harness.formats.markdown.pages import Pages
    from harness.formats.markdown.placing import Placement

MARKDOWN_SUFFIXES = (".md", ".mdx", ".markdown")


class Problem(NamedTuple):
    """One thing that a check found wrong."""

    text: str
    places: tuple[int, ...] = ()
    """It concerns these cues or parts, counted from 1. With none, it concerns the whole."""


class Subject(Struct, frozen=True):
    output: bytes
    """An item's finished file, or an agent's final reply."""
    output_name: str = "output.txt"
    input: bytes = b""
    """An item's source, or what an agent was shown."""
    input_name: str = "input.txt"
    patch: bytes = b""
    encoding: str | None = None
    """An input or output that is not Unicode is read in this encoding."""
    context: Mapping[str, bytes] = {}
    """The lane's context files, by path."""
    known_tags: Collection[str] = ()
    """Tags that other notes of the vault use."""
    pages: "Pages | None" = None
    """The other pages of the tree that the output joins."""
    is_out_of_its_tree: bool = False
    """It was made among other pages than it is judged with, so its links to them cannot be followed."""
    predates_page_rules: bool = False
    """An earlier release made it, and is not held to the titles and links that it never touched."""

    @property
    def is_a_page(self) -> bool:
        return all(name.lower().endswith(MARKDOWN_SUFFIXES) for name in (self.input_name, self.output_name))

    def placement(self) -> "Placement":
        """Return the input as a page, with the place of its output."""
        # Imported late: they load the Markdown parser.
        from harness.formats.markdown.pages import Pages
        from harness.formats.markdown.placing import Placement

        pages = self.pages or Pages.unknown().having({self.output_name: decode(self.output)}, is_whole=False)
        return Placement(pages, self.input_name, decode(self.input), self.output_name)

    def value(self, layout: str | None) -> Any:
        """Return the output as data: JSON, YAML, or the fields of its front matter."""
        text = decode(self.output)
        layout = layout or self._layout(text)
        if layout == "json":
            return parse_json(text)
        return strict_yaml.parse(text).value if layout == "yaml" else frontmatter.read(self.output).fields

    def _layout(self, text: str) -> str:
        name = self.output_name.lower()
        if name.endswith((".yaml", ".yml")):
            return "yaml"
        is_note = name.endswith(MARKDOWN_SUFFIXES)
        if name.endswith(".json") or text.lstrip().startswith("[" if is_note else ("{", "[")):
            return "json"
        return "frontmatter" if is_note or text.startswith(("---", "+++", ";;;")) else "yaml"


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from leaves(inner)
    else:
        yield value
