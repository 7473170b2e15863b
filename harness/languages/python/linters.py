"""Run ruff, mypy and Black, and know what would keep them from looking."""

import codecs
import re
from itertools import accumulate
from pathlib import Path
from shlex import quote

from msgspec import DecodeError, Struct, json

from harness.errors import Unreadable
from harness.languages.linting import Checker, Formatter, Linter, Lints, Reported, Shell, require_success, task_files
from harness.languages.python.annotations import PythonAnnotations
from harness.languages.python.insertions import Docstring, Signature
from harness.languages.toolchain import Project
from harness.languages.trees import Edit

# The flags undo those of a project's settings that would change the output's form.
_RUFF = "ruff check --no-cache --no-fix --no-fix-only --exit-zero --force-exclude --output-format=json $RUFF_ARGS"
_MYPY = 'mypy --cache-dir="$HARNESS_CACHE/mypy" --no-pretty --show-error-codes --error-summary $MYPY_ARGS'
_MYPY_ERROR = re.compile(r"(?m)^(.+?):(\d+)(?::\d+)*: error: (.*?)(?:  \[([\w-]+)\])?$")
_MYPY_SUMMARY = re.compile(r"(?m)^(?:Success: no issues found|Found (\d+) errors? in \d+ files? \((\w+))")
_PACKAGES = "$(dirname */__init__.py | grep -vxE 'tests?|docs?|examples?')"
_MYPY_TARGETS = ("", "src", ".", _PACKAGES)
"""The project's settings may name the files. Its whole tree may hold two modules of one name."""
_SETTINGS = ("pyproject.toml", "ruff.toml", ".ruff.toml", "mypy.ini", ".mypy.ini", "setup.cfg")
_SUFFIXES = (".py", ".pyi")


class _Location(Struct):
    row: int
    column: int


class _Replacement(Struct):
    content: str | None
    location: _Location
    end_location: _Location


class _Fix(Struct):
    edits: list[_Replacement]
    applicability: str = ""


class _Violation(Struct):
    filename: str
    location: _Location
    code: str | None
    message: str
    fix: _Fix | None = None

    @property
    def reported(self) -> Reported:
        rule = self.code or "invalid-syntax"
        return Reported(self.filename, self.location.row, rule, self.message, is_fatal=rule == "invalid-syntax")


class _PythonChecker(Checker):
    """It may be in the project's environment, or in one of its own as pipx and uv make them."""

    sign: str
    """A pattern for the name of a file of settings, for a section of one, or for a command that runs it."""

    invocation: str = ""
    """A pattern for a command that runs it, up to its arguments."""
    kept_arguments: str = ""
    """A pattern for those of the arguments that decide what it finds."""

    def is_set_up(self, project: Project) -> bool:
        names = [name for name in _SETTINGS if name in project.files]
        return bool(re.search(self.sign, "\n".join([*names, *map(project.read, names), task_files(project)]), re.M))

    def _arguments(self, project: Project) -> str:
        """Return the arguments of the fullest command in the project's tasks. Each is a plain word."""
        commands = (
            re.findall(rf"(?m){self.invocation}((?: +[-\w./=,]+)+) *$", task_files(project)) if self.invocation else []
        )
        return max(
            (" ".join(re.findall(rf"(?<= )(?:{self.kept_arguments})(?= |$)", one)) for one in commands),
            key=len,
            default="",
        )

    async def provide(self, project: Project) -> bool:
        if arguments := self._arguments(project):
            project.env[f"{self.program.upper()}_ARGS"] = arguments
        if project.which(self.program, project.path):
            return True
        if not (found := project.which(self.program)):
            return False
        behind_shim = await project.ask("pyenv", "which", self.program) if "shims" in found.parts else []
        program = Path(next(iter(behind_shim), found)).resolve()
        project.use(program, None if self.program == "ruff" else program.parent.parent)
        return True


class Ruff(_PythonChecker, Linter):
    name = program = "ruff"
    sign = r"""^\.?ruff\.toml$|^\[tool\.ruff\b|\bruff[-"', ]+check\b|\bid: ruff\s*$|/ruff-action\b"""
    invocation = r"\bruff check"
    kept_arguments = r"--(?:(?:extend-)?(?:select|ignore|exclude)|config|line-length|target-version)[= ]\S+|--preview"
    blind_spots = None

    async def check(self, shell: Shell) -> list[Reported]:
        return [one.reported for one in await self._violations(shell, _RUFF)]

    async def check_file(self, shell: Shell, path: str) -> list[Reported]:
        code = shell.read(path)
        lines = [*code.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True), b""]
        starts = list(accumulate(map(len, lines), initial=len(code) - sum(map(len, lines))))

        def offset(at: _Location) -> int:
            characters = lines[at.row - 1].decode(errors="replace")[: at.column - 1]
            return starts[at.row - 1] + len(characters.encode())

        def edits(fix: _Fix | None) -> list[Edit]:
            replacements = fix.edits if fix and fix.applicability == "safe" else []
            return [Edit(offset(one.location), offset(one.end_location), one.content or "") for one in replacements]

        found = await self._violations(shell, f"{_RUFF} -- {quote(path)}")
        return [one.reported._replace(fix=edits(one.fix)) for one in found]

    async def _violations(self, shell: Shell, command: str) -> list[_Violation]:
        output = require_success(await shell(command))
        try:
            return json.decode(output.stdout, type=list[_Violation])
        except DecodeError:
            raise Unreadable(output.text) from None


class Mypy(_PythonChecker, Linter):
    name = program = "mypy"
    unresolved_imports = ("import-not-found", "import-untyped")
    sign = r"""^\.?mypy\.ini$|^\[(tool\.)?mypy\]|\bid: mypy\b|(^\s*|run:? |-m |= )mypy( [-\w.]|$)|run\(\s*["']mypy"""
    invocation = r"(?:^\s*@?|run:? |-m |= )mypy"
    kept_arguments = r"(?!--(?:install-types|non-interactive|pretty)\b)\S+"
    blind_spots = re.compile(r"\bAny\b|\bcast\(|\bdef \w+\((?:[^():]|\([^()]*\))*\)\s*:")

    async def check(self, shell: Shell) -> list[Reported]:
        for target in _MYPY_TARGETS:
            output = await shell(f"{_MYPY} {target}")
            if not re.search("Missing target|[Cc]an.*t read file|no .py.i. files|Duplicate module|twice", output.text):
                break
        errors = _MYPY_ERROR.findall(output.stdout)
        summary = _MYPY_SUMMARY.search(output.stdout)
        if not summary or int(summary[1] or 0) != len(errors) or (output.code == 0) == bool(errors):
            raise Unreadable(output.text)
        # After an error that stops it, its summary does not say "checked". Only the project's syntax can be mended.
        was_stopped = summary[2] not in (None, "checked")
        if was_stopped and not any(rule == "syntax" and "site-packages" not in path for path, _, _, rule in errors):
            raise Unreadable(output.text)
        return [
            Reported(path, int(line), rule or "mypy", message, is_fatal=was_stopped)
            for path, line, message, rule in errors
        ]


class RuffFormat(_PythonChecker, Formatter):
    name = "ruff-format"
    program = "ruff"
    sign = r"""^\[(tool\.ruff\.)?format\]|\bruff[-"', ]+format\b"""
    suffixes = _SUFFIXES

    async def is_followed(self, project: Project) -> bool:
        program = project.which(self.program, project.path) or project.which(self.program)
        if not (program and Ruff().is_set_up(project)):
            return False
        return bool(await project.ask(str(program), "format", "--check", "--no-cache"))

    async def format(self, shell: Shell, path: str) -> None:
        require_success(await shell(f"ruff format --no-cache --force-exclude -- {quote(path)}"))


class Black(_PythonChecker, Formatter):
    name = program = "black"
    sign = r"^\[tool\.black\]|\bid: black\b|\bblack (--check|--diff|\.)|psf/black\b"
    invocation = r"\bblack"
    kept_arguments = r"(?:-l|--line-length|-t|--target-version)[= ]\S+|-[SC]|--skip-[-\w]+|--preview"
    suffixes = _SUFFIXES

    async def format(self, shell: Shell, path: str) -> None:
        # Black applies the project's exclusions only to files that it finds for itself.
        require_success(
            await shell(f"black --quiet --workers=1 $BLACK_ARGS --include={quote(f'^/{re.escape(path)}$')} .")
        )


LINTS = Lints(
    linters=(Ruff(), Mypy()),
    formatters=(RuffFormat(), Black()),
    suffixes=_SUFFIXES,
    stub_suffixes=(".pyi",),
    settings=(*_SETTINGS, ".gitignore", ".ignore"),
    silencer=re.compile(r"(?i)#.*?\b(noqa|type: *ignore|(mypy|ruff|flake8|isort|fmt|pyright):).*|\bno_type_check\b"),
    definition=re.compile(r"(?m)^\s*(?:async def|def|class) (\w+)"),
    insertions=(Docstring(), Signature()),
    annotations=PythonAnnotations(),
)
