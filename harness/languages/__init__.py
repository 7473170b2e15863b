"""The table of languages. Each has a home here, and no module outside a home asks which language it has."""

import posixpath
from fnmatch import fnmatchcase

from harness.languages.go import Go
from harness.languages.javascript import JavaScript
from harness.languages.language import Language
from harness.languages.python import Python
from harness.languages.rust import Rust

LANGUAGES: tuple[Language, ...] = (Python(), Go(), JavaScript(), Rust())
BY_SUFFIX = {suffix: language.dialect(suffix) for language in LANGUAGES for suffix in language.suffixes}
RUNNERS = {name: runner for language in LANGUAGES for name, runner in language.runners.items()}
LINTS = [language.lints for language in LANGUAGES if language.lints]
LINTERS = {linter.name: linter for lints in LINTS for linter in lints.linters}
FORMATTERS = {formatter.name: formatter for lints in LINTS for formatter in lints.formatters}

# The common conventions, for a test's data and for tests in a language that has no home.
_OTHER_TEST_GLOBS = (
    *("test_*", "*[._-]test.*", "*[._-]spec.*", "*Test.*", "*Tests.*"),
    *("**/test/**", "**/tests/**", "**/__tests__/**", "**/testdata/**"),
)


def language_of(path: str) -> Language | None:
    return next((language for suffix, language in BY_SUFFIX.items() if path.endswith(suffix)), None)


def is_test_path(path: str) -> bool:
    """Return whether a path from the repo's root belongs to the tests, and not to the code that they test."""
    language = language_of(path)
    globs = language.test_globs if language else _OTHER_TEST_GLOBS
    return any(fnmatchcase(f"/{path}" if "/" in glob else posixpath.basename(path), glob) for glob in globs)


def has_test_code(path: str, code: bytes) -> bool:
    """Return whether a source has tests of its own, as Rust's often do."""
    language = language_of(path)
    return language is not None and language.syntax.has_test_code(code)
