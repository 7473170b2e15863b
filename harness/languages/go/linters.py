"""Run `go vet` and gofmt, and know what would keep them from looking."""

import re
from shlex import quote

from harness.errors import Unreadable
from harness.languages.linting import Formatter, Linter, Lints, Reported, Shell, require_success
from harness.languages.toolchain import Project

_ERROR = re.compile(r"(?m)^(vet: )?(\S+\.go):(\d+)(?::\d+)?: (.*)")


class Vet(Linter):
    name = "vet"
    program = "go"
    blind_spots = None

    def is_set_up(self, project: Project) -> bool:
        return True  # It comes with Go, and needs no settings.

    async def check(self, shell: Shell) -> list[Reported]:
        output = await shell('GOPROXY="${GOPROXY-off}" GOTOOLCHAIN="${GOTOOLCHAIN-local}" go vet ./...')
        errors = _ERROR.findall(output.text)
        lacks_a_module = "GOPROXY=off" in output.stderr
        if output.code != 0 and (not errors or lacks_a_module):
            raise Unreadable(output.text)
        return [
            Reported(
                path, int(line), "compile" if does_not_compile else "vet", message, is_fatal=bool(does_not_compile)
            )
            for does_not_compile, path, line, message in errors
        ]


class Gofmt(Formatter):
    name = program = "gofmt"
    suffixes = (".go",)
    least_file = b"package empty\n"

    def is_set_up(self, project: Project) -> bool:
        return True

    async def format(self, shell: Shell, path: str) -> None:
        require_success(await shell(f"gofmt -w {quote(f'./{path}')}"))


LINTS = Lints(
    linters=(Vet(),),
    formatters=(Gofmt(),),
    suffixes=(".go",),
    stub_suffixes=(),
    settings=("go.mod", "go.work"),
    silencer=re.compile(r"(?i)//\s*(nolint|go:build|\+build|lint:).*"),
    definition=re.compile(r"(?m)^\s*func(?: \([^)]*\))? (\w+)"),
)
