"""The examples in doc comments. Rustdoc names each by its line, which moves, so they get names that last."""

import re
import textwrap
from collections import Counter
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from harness.languages.rust.syntax import RustSyntax, is_item, type_name
from harness.languages.trees import Node, is_comment, text_of, walk

_RUST_TAG = re.compile(r"rust|should_panic|no_run|compile_fail|test_harness|standalone_crate|ignore.*|edition\d+|E\d+")


class Example(NamedTuple):
    owner: str
    """The item whose docs hold it."""
    number: int
    """Its place among that item's examples, from 1."""
    line: int
    tags: tuple[str, ...]
    code: str

    @property
    def is_ignored(self) -> bool:
        return "ignore" in self.tags

    def name_in(self, path: str) -> str:
        return f"{path} - {self.owner} (example {self.number})"


@lru_cache(256)
def examples_in(path: str, text: str) -> tuple[Example, ...]:
    """Return the examples of a source, or of a document that a source includes as its docs."""
    from markdown_it import MarkdownIt

    parser, counts, found = MarkdownIt().disable("inline"), Counter[str](), []
    for owner, lines in _docs(text) if path.endswith(".rs") else [("docs", dict(enumerate(text.split("\n"), 1)))]:
        numbers = list(lines)
        for block in parser.parse(textwrap.dedent("\n".join(lines.values()))):
            tags = tuple(re.findall(r"[\w-]+", block.info))
            is_rust = not tags or "rust" in tags or bool(_RUST_TAG.fullmatch(tags[0]))
            if block.type in ("fence", "code_block") and block.map and is_rust:
                counts[owner] += 1
                found.append(Example(owner, counts[owner], numbers[block.map[0]], tags, block.content))
    return tuple(found)


def with_ignored(text: str, examples: Collection[Example]) -> str:
    """Tag some fenced examples `ignore`. Rustdoc splits a filter at its spaces, so none can name just one of them."""
    lines = text.split("\n")
    for one in examples:
        lines[one.line - 1] = re.sub(r"`{3,}|~{3,}", r"\g<0>ignore,", lines[one.line - 1], count=1)
    return "\n".join(lines)


def _docs(text: str) -> Iterator[tuple[str, dict[int, str]]]:
    """Yield the name of each item that has doc comments, and their lines by number."""
    by_item: dict[Node | None, dict[int, str]] = {}
    for node in walk(RustSyntax().parse(text.encode()), lambda node: not is_comment(node) and node.type != "block"):
        if is_comment(node) and (doc := node.child_by_field_name("doc")):
            lines = text_of(doc).replace("\r", "").removesuffix("\n").split("\n")
            if node.type == "block_comment":
                lines = [re.sub(r"^\s*\*( |$)", "", line) for line in lines]
            by_item.setdefault(_documented_by(node), {}).update(enumerate(lines, node.start_point.row + 1))
    return ((qualified_name(item) or "the module", lines) for item, lines in by_item.items())


def _documented_by(comment: Node) -> Node | None:
    if comment.child_by_field_name("inner"):
        return comment.parent
    below = comment.next_named_sibling
    while below and not is_item(below):
        below = below.next_named_sibling
    return below


def qualified_name(item: Node | None) -> str:
    """Return an item's path within its file, such as `Cart::total`."""
    names = []
    while item:
        is_impl = item.type == "impl_item"
        names.append(type_name(item) if is_impl else text_of(item.child_by_field_name("name")))
        item = item.parent
    return "::".join(filter(None, reversed(names)))
