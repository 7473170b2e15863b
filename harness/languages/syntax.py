"""How a language is written, and what its grammar calls the parts."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum, auto
from re import Pattern
from typing import NamedTuple, Protocol

from harness.languages.trees import Grammar, Node, parser, walk


class Kind(Enum):
    FUNCTION = auto()
    CLASS = auto()
    """Any named type, such as a struct, an interface or an enum."""
    VALUE = auto()


class Declared(NamedTuple):
    """What one node gives a name to."""

    name: Node | None
    kind: Kind
    function: Node | None = None
    """The node that has the parameters and the body."""
    owner: str = ""
    """The type of a method that is written outside its type."""


class Syntax(Protocol):
    grammar: Grammar
    comment: str
    """What opens a comment of one line."""
    comment_marks: Pattern[str]
    """Matches what is not text in a line of any comment."""
    directives: Pattern[str]
    """Matches the words in a comment that a tool obeys, such as a linter."""
    indent: str
    """The indentation for a file that shows no habit of its own."""
    indent_is_fixed: bool
    gap: str
    """The line ends between two definitions at the top of a file."""
    opener: Pattern[str]
    """Matches a line that may open a definition or an import."""
    marks_ends: bool
    """Whether a definition that was cut off always fails to parse."""
    has_docstrings: bool
    word_for_class: str
    classes_hold_values: bool
    """Whether a class with no methods can be what is wrong, through its fields' defaults."""
    methods_stand_apart: bool
    """Whether a method is written outside its type, perhaps in another file."""

    self_names: Collection[str]
    constructors: Sequence[str]
    """The methods that run whenever a class is used, with the one that sets its fields first."""
    called_unseen: Pattern[str]
    """Matches the methods that the runtime or a library calls."""
    operator_uses: Mapping[str, str]
    """For a method that stands for an operator, a pattern for code that seems to use it."""
    given_names: Collection[str]
    """The keywords and built-in names."""
    truths: Collection[str]
    word_operators: Collection[str]
    negation: str

    # The rest of the attributes hold types of node.
    strings: Collection[str]
    blocks: Collection[str]
    branches: Collection[str]
    """Statements, and their parts, that bind names in the scope around them."""
    headers: Collection[str]
    """What opens a file and is no code of its own, such as the name of its package."""
    fragments: Collection[str]
    """Statements that parse at the top of a file, but belong only in a function."""
    literals: Collection[str]
    """Data, in which no definition is looked for."""
    holders: Collection[str]
    """Statements that count as part of a definition, if they hold only that one."""
    containers: Collection[str]
    """Nodes whose body holds definitions though they are none themselves, such as a block of methods for a type."""
    wrappers: Collection[str]
    """Nodes that put decorators or an export around a definition."""
    exports: Collection[str]
    """Nodes that make a definition public, from around it or as its first word."""
    decorators: Collection[str]
    interchangeable: Collection[str]
    """Forms of a definition of which any one can stand where another stood."""
    plain_names: Collection[str]
    accesses: Mapping[str, tuple[str, str]]
    """Nodes of the form `owner.member`, with the fields that hold the two."""
    unparsed: Mapping[str, Collection[str]]
    """Nodes that are only a row of tokens, as a macro's arguments are, with the marks that precede a member."""
    labels: Mapping[str, str]
    """Nodes with a field whose name is no variable's, such as a keyword argument's."""
    binders: Mapping[str, str]
    """Nodes that bind names, with the field that holds them."""
    parameter_lists: Collection[str]

    def parse(self, code: bytes) -> Node:
        return parser(self.grammar).parse(code).root_node

    @property
    def has_receivers(self) -> bool:
        """Whether a method names its own type, so that a function which names none cannot be a method."""
        return self.methods_stand_apart and not self.containers

    @abstractmethod
    def is_valid(self, code: bytes) -> bool: ...

    @abstractmethod
    def declared_encoding(self, data: bytes) -> str | None: ...

    @abstractmethod
    def declared_at(self, node: Node) -> Declared | None: ...

    @abstractmethod
    def role(self, definition: Node) -> str:
        """Return what makes a definition another thing than others of its name, as a setter is than a getter."""

    def is_test_code(self, node: Node) -> bool:
        """Return whether a node is compiled only for tests. A language that has such code says so."""
        return False

    def has_test_code(self, code: bytes) -> bool:
        return False

    @abstractmethod
    def bound_by(self, target: Node) -> list[str]:
        """Return the names in a target such as `a, (b, c)`. There is none in `a.b` or `a[0]`."""

    @abstractmethod
    def forms(self, code: str, owner: str) -> list[str]:
        """Return the ways in which a piece of a reply may parse. A lone method may need a class, named `owner`."""

    @abstractmethod
    def is_filler(self, node: Node) -> bool:
        """Return whether a node is a comment, docs, or punctuation that could be left out."""

    @abstractmethod
    def spelling(self, token: Node) -> str:
        """Return a token or a string in one spelling, whatever its quotation marks."""

    def normal_form(self, root: Node, keeps: Callable[[Node], bool] = lambda _: False) -> list[str]:
        """Return code without its layout, its choice of quotation marks, and any filler but what `keeps` picks."""

        def counts(node: Node) -> bool:
            return not self.is_filler(node) or keeps(node)

        def is_whole(node: Node) -> bool:
            return node.type in self.strings or not node.child_count

        words = []
        for node in filter(counts, walk(root, lambda node: counts(node) and not is_whole(node))):
            if is_whole(node) and node != root:
                words.append(self.spelling(node).replace("\r\n", "\n"))
            else:  # The count of parts tells which block a statement is in.
                words.append(f"{node.type}/{sum(map(counts, node.named_children))}")
        return words
