"""Run clippy and rustfmt, and know what would keep them from looking."""

import posixpath
import re
from shlex import quote

from harness.errors import Unreadable
from harness.formats.text import lossy
from harness.languages.linting import Checker, Formatter, Linter, Lints, Reported, Shell, require_success, task_files
from harness.languages.rust import cargo
from harness.languages.rust.cargo import Diagnostic, Span
from harness.languages.rust.manifest import MANIFEST, Read, manifest_in, package_folder
from harness.languages.toolchain import Project
from harness.languages.trees import Edit

# A lint that the project denies would stop the build, and hide the findings of each crate that waits for this one.
_CLIPPY = "cargo clippy $packages $CARGO_FLAGS --quiet --message-format=json -- --cap-lints=warn"


class _Component(Checker):
    """A part of the toolchain. On the person's PATH, rustup has a program of its name even if it is not installed."""

    async def provide(self, project: Project) -> bool:
        return bool(await project.ask(self.program, "--version", **cargo.NO_DOWNLOADS))


def _is_named(project: Project, settings: str, words: str) -> bool:
    """Return whether the project has a checker's own settings, or names it in its manifest or its CI."""
    has_settings = not {settings, f".{settings}"}.isdisjoint(project.files)
    return has_settings or bool(re.search(words, project.read(MANIFEST) + task_files(project)))


def _reader(shell: Shell) -> Read:
    return lambda path: lossy(shell.read(path))


class Clippy(_Component, Linter):
    """It checks libraries and programs. A finding in test code could not be mended, since that is protected."""

    name = "clippy"
    program = "cargo-clippy"
    blind_spots = re.compile(r"\bcfg(_attr)?!?\s*\(")

    def is_set_up(self, project: Project) -> bool:
        return _is_named(project, "clippy.toml", r"\bclippy\b")

    async def check(self, shell: Shell) -> list[Reported]:
        output = await shell(cargo.set_up("cargo-clippy", _reader(shell)) + _CLIPPY)
        said = [one.message for line in output.stdout.split("\n") if (one := cargo.compiler_message(line))]
        found = [(one, place) for one in said if (place := one.place) and not place.file_name.startswith(("/", "<"))]
        if output.code != 0 and not any(one.is_error for one, _ in found):
            raise Unreadable("".join(one.rendered or "" for one in said if one.is_error) + output.stderr)
        return [_reported(one, place) for one, place in found]

    async def check_file(self, shell: Shell, path: str) -> list[Reported]:
        return [one for one in await self.check(shell) if posixpath.normpath(one.path) == path]


def _reported(finding: Diagnostic, place: Span) -> Reported:
    rule = "compile" if finding.is_error else finding.code.code if finding.code else finding.level
    fix = _safe_fix(finding, place.file_name)
    return Reported(place.file_name, place.line_start, rule, _message(finding), fix, is_fatal=finding.is_error)


def _message(finding: Diagnostic) -> str:
    """Add the first piece of advice, which for many a lint says more than the message does."""
    advice = [one.message for one in finding.children if one.level == "help" and one.spans]
    return ": ".join([finding.message, *advice[:1]])


def _safe_fix(finding: Diagnostic, path: str) -> tuple[Edit, ...]:
    """Return the first suggestion that `cargo clippy --fix` would apply."""
    for spans in (one.spans for one in finding.children if one.spans):
        if all(span.suggestion_applicability == "MachineApplicable" and span.file_name == path for span in spans):
            return tuple(Edit(span.byte_start, span.byte_end, span.suggested_replacement or "") for span in spans)
    return ()


class Rustfmt(_Component, Formatter):
    name = "rustfmt"
    program = "rustfmt"
    suffixes = (".rs",)

    def is_set_up(self, project: Project) -> bool:
        return _is_named(project, "rustfmt.toml", r"\brustfmt\b|\bcargo (\+\S+ )?fmt\b")

    async def is_followed(self, project: Project) -> bool:
        check = "cargo fmt --all --check >/dev/null && echo formatted"
        return bool(await project.ask("sh", "-c", check, **cargo.NO_DOWNLOADS))

    async def format(self, shell: Shell, path: str) -> None:
        """Format the file's whole package, since only cargo knows its edition and which modules it skips."""
        folder = package_folder(path, read := _reader(shell))
        members = "" if manifest_in(folder, read).package else "--all"
        require_success(await shell(f"cargo fmt {members} --manifest-path {quote(posixpath.join(folder, MANIFEST))}"))


LINTS = Lints(
    linters=(Clippy(),),
    formatters=(Rustfmt(),),
    suffixes=(".rs",),
    stub_suffixes=(),
    settings=(MANIFEST, "clippy.toml", ".clippy.toml", "rustfmt.toml", ".rustfmt.toml", "rust-toolchain*"),
    silencer=re.compile(r"#\s*!?\s*\[[^\]]*?\b((allow|expect)\s*\(|rustfmt\s*::\s*skip|automatically_derived)[^\]]*\]"),
    definition=re.compile(r"\b(?:fn|struct|enum|trait) (\w+)"),
)
