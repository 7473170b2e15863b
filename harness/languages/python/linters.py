"""Run ruff and mypy, and know what would keep them from looking."""

import re
from pathlib import Path

from msgspec import DecodeError, Struct, json

from harness.errors import Unreadable
from harness.languages.linting import Checker, Linter, Lints, Reported, Shell
from harness.languages.toolchain import Project

# The flags undo those of a project's settings that would change the output's form.
_MYPY = 'mypy --cache-dir="$HARNESS_CACHE/mypy" --no-pretty --show-error-codes --error-summary'
_MYPY_ERROR = re.compile(r"(?m)^(.+?):(\d+)(?::\d+)*: error: (.*?)(?:  \[([\w-]+)\])?$")
_MYPY_SUMMARY = re.compile(r"(?m)^(?:Success: no issues found|Found (\d+) errors? in \d+ files? \(checked)")


class _Location(Struct):
    row: int


class _Violation(Struct):
    filename: str
    location: _Location
    code: str | None
    message: str


class _Installed(Checker):
    """A checker that may be in the project's environment, or in one of its own as pipx and uv make them."""

    def is_set_up(self, project: Project) -> bool:
        settings = " ".join([*project.files, project.read("pyproject.toml"), project.read("setup.cfg")])
        return bool(re.search(rf"\[(tool\.)?{self.name}\b|\b{self.name}\.(toml|ini)\b", settings))

    async def provide(self, project: Project) -> bool:
        if project.which(self.program, project.path):
            return True
        if not (found := project.which(self.program)):
            return False
        behind_shim = await project.ask("pyenv", "which", self.program) if "shims" in found.parts else []
        program = Path(next(iter(behind_shim), found)).resolve()
        project.use(program, None if self.program == "ruff" else program.parent.parent)
        return True


class Ruff(_Installed, Linter):
    name = program = "ruff"
    blind_spots = None

    async def check(self, shell: Shell) -> list[Reported]:
        output = await shell("ruff check --no-cache --no-fix --no-fix-only --exit-zero --output-format=json")
        if output.code != 0:
            raise Unreadable(output.text)
        try:
            found = json.decode(output.stdout, type=list[_Violation])
        except DecodeError:
            raise Unreadable(output.text) from None
        return [Reported(one.filename, one.location.row, one.code or "invalid-syntax", one.message) for one in found]


class Mypy(_Installed, Linter):
    name = program = "mypy"
    blind_spots = re.compile(r"\bAny\b|\bcast\(|\bdef \w+\((?:[^():]|\([^()]*\))*\)\s*:")

    async def check(self, shell: Shell) -> list[Reported]:
        output = await shell(_MYPY)  # The project's settings may name the files.
        if "Missing target" in output.stderr:
            output = await shell(f"if [ -d src ]; then {_MYPY} src; else {_MYPY} .; fi")
        errors = _MYPY_ERROR.findall(output.stdout)
        # After an error that stops it, such as one of syntax, its summary does not say "checked".
        summary = _MYPY_SUMMARY.search(output.stdout)
        if not summary or int(summary[1] or 0) != len(errors) or output.code != bool(errors):
            raise Unreadable(output.text)
        return [Reported(path, int(line), rule or "mypy", message) for path, line, message, rule in errors]


LINTS = Lints(
    linters=(Ruff(), Mypy()),
    formatters=(),
    suffixes=(".py", ".pyi"),
    stub_suffixes=(".pyi",),
    settings=(
        "pyproject.toml",
        "ruff.toml",
        ".ruff.toml",
        "mypy.ini",
        ".mypy.ini",
        "setup.cfg",
        ".gitignore",
        ".ignore",
    ),
    silencer=re.compile(r"(?i)#.*?\b(noqa|type: *ignore|(mypy|ruff|flake8|isort|fmt|pyright):).*|\bno_type_check\b"),
    definition=re.compile(r"(?m)^\s*(?:async def|def|class) (\w+)"),
)
