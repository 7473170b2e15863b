"""What will render a page. The same bytes can be code to one generator, and prose to another."""

from enum import Enum, auto


class Dialect(Enum):
    COMMON = auto()
    """CommonMark, with whatever the others add that cannot be mistaken."""
    MDX = auto()
    DOCUSAURUS = auto()
    MKDOCS = auto()
    OBSIDIAN = auto()

    @classmethod
    def of_name(cls, path: str) -> "Dialect":
        return cls.MDX if path.lower().endswith(".mdx") else cls.COMMON

    @property
    def is_mdx(self) -> bool:
        return self in (Dialect.MDX, Dialect.DOCUSAURUS)

    @property
    def has_wiki_links(self) -> bool:
        return self in (Dialect.COMMON, Dialect.OBSIDIAN)
