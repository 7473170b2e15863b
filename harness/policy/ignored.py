"""Tell what a path that git ignores is: litter, a secret, or something built from the tracked files."""

import posixpath
import re
from collections.abc import Collection, Iterable

from harness.formats import keys
from harness.languages import is_test_path, language_of

_LITTER = re.compile(
    r"__pycache__|\.?[\w.-]*cache|\.(tox|nox|eggs|hypothesis|idea|vscode|nyc_output|turbo|DS_Store)|\.?coverage.*"
    r"|htmlcov|target|.*\.(pyc|log|sw[op]|orig|rej|bak|tmp|tsbuildinfo)|.*~"
)
# These patterns are slow to compile, and most runs never need them.
_SECRET_NAME = (
    r"(?i)\.env.*|.*\.env(\..*)?|\.(netrc|npmrc|pypirc|pgpass|ssh|aws|gnupg|docker|kube|terraform|direnv|git-credentials)"
    r"|id_[a-z]*sa.*|id_ed25519.*|.*\.(pem|key|p12|pfx|jks|keystore|kdbx|tfvars|tfstate|sqlite3?|db)"
    r"|(.*[._-])?(secret|credential)s?([._-].*)?|([._]|.*[._-])?(password|token|(api|private)[_-]?key)s?(\.\w+)?"
    r"|(local[._-]\w+|local|.*[._-]local)\.(py|[jt]s|json|ya?ml|toml|ini|cfg|conf|properties)"
)
_SETS_A_SECRET = r"(?i)(secret|passw(or)?d|token|(api|access|private)[_-]?key|credential)\w*[\"']?[ \t]*[=:][ \t]*"
_IN_CODE = _SETS_A_SECRET + r"b?[\"'][^\s\"']{6,}[\"']"
_IN_SETTINGS = _SETS_A_SECRET + r"[\"']?[^\s\"']{6,}"
_MAY_SET_A_SECRET = (
    r"(?i)(secret|pass(w(or)?d|phrase)?|pwd|token|_key|apikey|credential|dsn)s?(_\w+)?\b[\"'\]]*\s*[=:,]"
    r".*[\"'][^\"'\n]{6,}[\"']"
)
_NAMED_AS_SETTINGS = re.compile(r"(?i)(.*[._-])?(config|conf|settings|env)([._-].*)?")
_WRITTEN_BY_HAND = ("", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".properties", ".sh")
_SCANNED_FOR_KEYS = 4000

_VERSION_FILE = re.compile(r"_*(\w+_)?version_*\.\w+")
_SAYS_SO = re.compile(r"(?i)\b(auto-?)?generated\b|do not edit|don't change")
_BUILD_FOLDER = re.compile(r"_?(dist|build|lib|out|esm|cjs|es|compiled)([-_.]\w+)?")
_COMPILED = (".so", ".node", ".wasm", ".a")
NATIVE_SOURCES = (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".pyx", ".pxd", ".pxi", ".rs", ".f", ".f90", ".cu", ".zig")
_GENERATORS_INPUTS = (".po", ".proto", ".ui", ".qrc", ".y", ".g4", ".pegjs", ".peggy", ".jison", ".coffee", ".graphql")
_HEADER = 600


def is_litter(path: str) -> bool:
    return bool(_LITTER.fullmatch(posixpath.basename(path)))


def is_named_as_a_secret(path: str) -> bool:
    return any(re.fullmatch(_SECRET_NAME, name) for name in path.split("/"))


def holds_a_secret(path: str, text: str) -> bool:
    """Code that a person wrote gets less benefit of the doubt than a bundle or a parser does."""
    is_by_hand = _NAMED_AS_SETTINGS.fullmatch(posixpath.basename(path)) or not _SAYS_SO.search(text[:_HEADER])
    if is_by_hand and any(re.search(_MAY_SET_A_SECRET, line) for line in _statements(text)):
        return True
    assignment = _IN_CODE if language_of(path) else _IN_SETTINGS
    return bool(re.search(assignment, text)) or any(map(any, map(keys.in_line, text[:_SCANNED_FOR_KEYS].splitlines())))


def _statements(text: str) -> list[str]:
    """Return the starts of a text's lines. What a bracket at the end of one opens is joined to it."""
    return [line[:_HEADER] for line in re.sub(r"([(\[])\s*\n\s*", r"\1", text).split("\n")]


def may_be_settings(path: str) -> bool:
    """Return whether a file in a folder is worth a search for secrets. A bundle speaks of tokens all the time."""
    if _NAMED_AS_SETTINGS.fullmatch(posixpath.basename(path)):
        return True
    language = language_of(path)
    return not language.is_bundled if language else posixpath.splitext(path)[1] in _WRITTEN_BY_HAND


def is_compiled(path: str) -> bool:
    return path.endswith(_COMPILED)


def is_generated(path: str, text: str, tracked: Collection[str]) -> bool:
    """Return whether a file is plainly a part of the program that a build or an installation wrote."""
    if is_compiled(path) or path.endswith(".mo"):
        return True
    is_a_version = _VERSION_FILE.fullmatch(posixpath.basename(path))
    if is_test_path(path) or not language_of(path):
        return False
    return bool(is_a_version or _SAYS_SO.search(text[:_HEADER]) or _namesakes(path, tracked))


def _stem(path: str) -> str:
    return re.sub(r"_pb2(_grpc)?$", "", posixpath.basename(path).partition(".")[0]).strip("_")


def _namesakes(path: str, tracked: Iterable[str]) -> set[str]:
    """Return the files that a product is named after: code beside it, or a generator's input anywhere."""
    if not (language_of(path) or is_compiled(path) or path.endswith(".mo")):
        return set()
    start, stem = posixpath.join(posixpath.dirname(path), ""), _stem(path)
    alike = [other for other in tracked if stem in other and _stem(other) == stem]
    is_beside = re.compile(rf"{re.escape(start)}[^./]+\.\w+").fullmatch
    inputs = {other for other in alike if other.endswith(_GENERATORS_INPUTS)}
    return {other for other in alike if is_beside(other) and (language_of(other) or other in inputs)} or inputs


def sources_of_file(path: str, text: str, tracked: Collection[str]) -> set[str]:
    """Return the tracked files that an ignored one seems to be built from."""
    if is_compiled(path):
        return _namesakes(path, tracked) | {other for other in tracked if other.endswith(NATIVE_SOURCES)}
    if _VERSION_FILE.fullmatch(posixpath.basename(path)):
        return set()
    credits = "\n".join(filter(_SAYS_SO.search, text[:_HEADER].splitlines()))
    named = tuple(f"/{name}" for name in re.findall(r"[\w/-]+\.\w+", credits))
    beside = f"{posixpath.splitext(path)[0]}."
    is_named = (other for other in tracked if f"/{other}".endswith(named) or (credits and other.startswith(beside)))
    return _namesakes(path, tracked).union(is_named)


def sources_of_folder(folder: str, contents: Collection[str], tracked: Collection[str]) -> set[str]:
    """Return the tracked files that an ignored folder seems to be built from, given the paths in it."""
    package = posixpath.join(posixpath.dirname(folder), "")
    stems, endings = set(map(_stem, contents)), set(map(_ending, contents))
    is_native = any(map(is_compiled, contents))
    is_a_build = _BUILD_FOLDER.fullmatch(posixpath.basename(folder)) and any(map(language_of, contents))

    def is_source(path: str) -> bool:
        if is_native and path.endswith(NATIVE_SOURCES):
            return True
        if is_a_build and language_of(path) and path.startswith(package):
            return True
        return _ending(path) in endings or (path.endswith(_GENERATORS_INPUTS) and _stem(path) in stems)

    return {path for path in tracked if is_source(path) and not is_test_path(path)}


def _ending(path: str) -> str:
    """Return a file's folder and name, by which a copy of it can be told."""
    return "/".join(path.split("/")[-2:])
