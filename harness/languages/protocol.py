"""What the harness must know of a language.

A home subclasses each protocol here but `Sources`, which it is handed. No member has a default that suits only some
languages, and mypy names each one that a home leaves out.
"""

from abc import abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from re import Pattern
from typing import NamedTuple, Protocol

from harness.languages.bug_tests import BugTests
from harness.languages.cheats import Cheats
from harness.languages.linting import Lints
from harness.languages.packages import Packages
from harness.languages.runner import Runner
from harness.languages.style import Style
from harness.languages.toolchain import Toolchain
from harness.languages.trees import Edit, Grammar, Node, parser, walk
from harness.languages.values import ValueLog
from harness.languages.watching import CallWatch, Deprecations

PLANTED = "harness_planted"
"""The name of each test that is planted to fail holds this."""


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
    """How code is written, and what its grammar calls the parts."""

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


class Import(NamedTuple):
    name: str
    """What the importing file calls it."""
    module: str
    original: str
    """What the module calls it. It is empty for the module as a whole."""
    text: str
    """What `Imports.add` needs in order to import only this."""
    node: Node | None = None
    provides: Collection[str] = ()
    """The methods that need it, though their callers never name it."""


class Sources(Protocol):
    """The files among which an import is resolved."""

    def in_folder(self, folder: str) -> list[str]: ...

    def ending_in(self, module: str) -> list[str]:
        """Return the files whose `module_of` is `module`, or ends in it after a slash."""

    def read(self, path: str) -> bytes | None:
        """Return any file of the repo, such as a manifest."""


class Imports(Protocol):
    """How a file names other files."""

    @abstractmethod
    def read(self, root: Node, *, in_functions: bool = False) -> Iterator[Import]: ...

    @abstractmethod
    def module_of(self, path: str) -> str:
        """Return a path as it is imported, with slashes."""

    @abstractmethod
    def resolve(self, one: Import, path: str, sources: Sources) -> list[str]:
        """Return the sources that an import in the file `path` may mean."""

    @abstractmethod
    def implicit(self, path: str, sources: Sources) -> list[str]:
        """Return the sources whose names a file can use with no import."""

    @abstractmethod
    def standard(self, name: str) -> Import | None:
        """Return the import that a model forgot, when it wrote `math.sqrt` or `strings.Join`."""

    @abstractmethod
    def is_of_itself(self, one: Import, path: str) -> bool:
        """Return whether an import names the very file, as one does in a test that a reply echoes."""

    @abstractmethod
    def add(self, root: Node, code: bytes, new: Import) -> Edit: ...

    @abstractmethod
    def drop(self, unused: Iterable[Import], code: bytes) -> list[Edit]:
        """Return edits that remove these imports, if the compiler refuses unused ones."""

    @abstractmethod
    def exported(self, definition: str, name: str, code: bytes) -> str:
        """Return a new definition for the file `code`, written so that other files can import it."""


class Place(NamedTuple):
    path: str
    line: int


class Cases(Protocol):
    """How tests are written, and how they fail."""

    check: Pattern[str]
    """Matches a statement that only checks something."""
    runner_names: Collection[str]
    """The variables through which a test reaches its runner."""
    contexts: Collection[str]
    """The types of node that give meaning to a statement inside them, such as a loop over a table."""
    set_up_methods: Collection[str]
    describers: Collection[str] = ()
    """The methods that a runner calls to show a value. Each has a pattern in `Syntax.operator_uses`."""
    affixes: Pattern[str]
    """Matches what a test file's name adds to that of its subject."""
    absences: Sequence[str]
    """Patterns for a missing `name` in a failure. They may also have the groups `module` and `owner`."""

    @abstractmethod
    def is_test_function(self, name: str, node: Node) -> bool: ...

    @abstractmethod
    def title_at(self, node: Node) -> str | None:
        """Return the title of the test that a node declares by a call, if it does."""

    @abstractmethod
    def likeness(self, reported: str, name: str, scope: Sequence[str]) -> int:
        """Return how well a name from the runner fits a test in the source. It is 0 if it does not."""

    @abstractmethod
    def fixture_files(self, test_path: str) -> list[str]:
        """Return the paths at which the runner looks for code to load before a test file."""

    @abstractmethod
    def is_fixture(self, decorators: str) -> bool: ...

    def hooks_around(self, test: Node) -> list[Node]:
        """Return the nameless code that sets a test up, in a language that has such code."""
        return []

    @abstractmethod
    def watch(self, check: Node, variables: Sequence[str], output: str, log: ValueLog) -> list[Edit]:
        """Return edits that make a check log the values that its failure's `output` does not give."""

    @abstractmethod
    def places(self, output: str) -> list[Place]:
        """Return the places in this language's files that a failure names, innermost first, but none in a library."""

    @abstractmethod
    def arguments(self, output: str) -> list[str]:
        """Return the lines that say what a test was given, and what its variables held."""

    def example(self, output: str) -> str:
        """Return the code of a failed example in the docs, if the runner's output has it whole."""
        return ""

    @abstractmethod
    def complaint(self, output: str) -> list[str]:
        """Return what went wrong, without the stack or the runner's own lines."""


class EmbeddedTest(NamedTuple):
    source: str
    want: str
    options: tuple[tuple[int, bool], ...]
    is_example: bool = True
    """An example is a test only if the suite runs it. Code that is compiled only for tests always is one."""


class Probed(NamedTuple):
    code: bytes
    lines: Mapping[str, Sequence[int]]
    """For each probe's token, without its newline, the changed lines that it stands for."""


class Language(Protocol):
    name: str
    suffixes: tuple[str, ...]
    test_globs: Sequence[str]
    """A glob with no slash is for a file's own name."""
    is_bundled: bool
    """Whether builds write files in this language, from many that people wrote."""
    syntax: Syntax
    imports: Imports
    cases: Cases
    bug_tests: BugTests
    cheats: Cheats
    toolchain: Toolchain
    runners: Mapping[str, type[Runner]]
    """By the name that a gate's `runner` gives."""
    lints: Lints | None
    deprecations: Deprecations | None
    """How to see its deprecation warnings, if it raises any as its code runs."""
    call_watch: CallWatch | None
    """How to log a function's calls, if its old and new versions can be compared."""
    packages: Packages | None
    """A language has none if its packages are not installed into the repo."""
    style: type[Style] | None
    """How its tests are written, if `add-tests` can write them."""

    @abstractmethod
    def dialect(self, suffix: str) -> "Language":
        """Return the language with the grammar for one of its suffixes."""

    @abstractmethod
    def planted_failures(self, source: bytes) -> bytes:
        """Return tests to append to a test file. They fail unless the code under test has disarmed its assertions."""

    @abstractmethod
    def names_a_test_library(self, code: bytes) -> bool:
        """Return whether some lines mention a library whose assertions they could disarm."""

    @abstractmethod
    def meaning(self, code: bytes) -> Hashable:
        """Return a value that is equal for versions of a file that differ only in comments, docs and layout.

        A comment that the toolchain obeys counts as meaning. Code that does not parse has its bytes as its meaning.
        """

    @abstractmethod
    def embedded_tests(self, code: bytes) -> Mapping[str, Sequence[EmbeddedTest]]:
        """Return the tests that lie inside a source file, in order, by the qualified name of what holds them."""

    @abstractmethod
    def with_probes(
        self, code: bytes, changed_lines: Collection[int], log: str, label: str, any_part: bool = False
    ) -> Probed:
        """Return the file with a probe for each statement that holds one of `changed_lines`, which count from 1.

        A line that opens a function has run only if that function has, unless `any_part` of it is to count.
        When a probe first runs, it appends the line `label:number` to `log`. Each file needs a label of its own.
        A line is left out if it holds only comments, docs, types or brackets, or cannot be probed safely.
        """
