"""Run ESLint, Biome, tsc, Prettier and Oxfmt, and know what would keep them from looking."""

import codecs
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import accumulate, pairwise
from shlex import quote
from typing import Any
from urllib.parse import unquote

from msgspec import DecodeError, Struct, json

from harness.errors import Unreadable
from harness.formats import line_changes
from harness.languages.linting import Checker, Formatter, Linter, Lints, Reported, Shell, require_success
from harness.languages.toolchain import Project
from harness.languages.trees import Edit

_SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_ANY = re.compile(r"(?:[:<|,]|\bas)\s*any\b|\bas unknown as\b")
_ESLINT_CONFIGS = ("eslint.config.*", ".eslintrc*")
_ESLINT_OWN_OUTPUT = re.compile(r"--(fix|cache|quiet|max-warnings|format|output-file|color)|-[fo]$")
_ESLINT_TAKES_A_VALUE = re.compile(r"--(fix-type|cache-\w+|max-warnings|format|output-file)|-[fo]")
_BIOME_CONFIGS = ("biome.json", "biome.jsonc")
_BIOME_FINDING = re.compile(r"(?m)^::(?:error|warning) title=([^,]+),file=(.*?),line=(\d+),.*?::(.*)")
_BIOME_FAILED = re.compile(r"title=(internalError|configuration|deserialize)")
_PRETTIER_CONFIGS = (".prettierrc*", "prettier.config.*")
_PRETTIER_LAYOUT = re.compile(
    r"(?<!\S)--(?:(?:config|print-width|tab-width|trailing-comma|arrow-parens|quote-props|end-of-line)[= ][\w@./-]+"
    r"|(?:no-)?(?:semi|use-tabs|(?:jsx-)?single-quote|bracket-spacing|bracket-same-line)(?:[= ](?:true|false))?)(?!\S)"
)
_OXFMT_CONFIGS = (".oxfmtrc*", "oxfmt.config.*")
_TSC_ERROR = re.compile(r"(?m)^(?:(\S.*?)\((\d+),\d+\): )?error (TS\d+): (.*)")
_TSC_SYNTAX = re.compile(r"TS1(0\d|1[0-6])\d")
# Before 5.6, tsc refuses `noEmit` beside a config's `emitDeclarationOnly`.
_TSC_NO_OUTPUT = ("--noEmit", "--emitDeclarationOnly", "false")
_TSC_PACKAGES = "git ls-files ':(glob)**/package.json'"


class _Manifest(Struct):
    scripts: dict[str, Any] = {}
    prettier: Any = None
    eslintConfig: Any = None


def _manifest(text: str | bytes) -> _Manifest:
    try:
        return json.decode(text, type=_Manifest)
    except DecodeError:
        return _Manifest()


def _uses_in_scripts(manifest: _Manifest, program: str) -> list[list[str]]:
    """Return the arguments of each command in the project's scripts that starts a program."""
    uses = []
    for script in map(str, manifest.scripts.values()):
        for arguments in re.findall(rf"(?:^|[;&|] *|npx |exec ){program}(?=$|[ ;&|])([^;&|<>]*)", script):
            with suppress(ValueError):
                uses.append(shlex.split(arguments))
    return uses


class _NodeChecker(Checker):
    configs: Sequence[str]

    def is_set_up(self, project: Project) -> bool:
        has_config = any(fnmatchcase(name, glob) for name in project.files for glob in self.configs)
        return has_config or bool(_uses_in_scripts(_manifest(project.read("package.json")), self.program))

    async def provide(self, project: Project) -> bool:
        """Only the project's own copy will do, since its settings load its own plugins."""
        return bool(project.which(self.program, ["node_modules/.bin"]))


class _Replacement(Struct):
    range: tuple[int, int]
    text: str


class _Message(Struct, rename="camel"):
    message: str
    rule_id: str | None = None
    line: int = 0
    fatal: bool = False
    fix: _Replacement | None = None


class _Linted(Struct, rename="camel"):
    file_path: str
    messages: list[_Message]


class Eslint(_NodeChecker, Linter):
    name = program = "eslint"
    configs = _ESLINT_CONFIGS
    blind_spots = _ANY

    def is_set_up(self, project: Project) -> bool:
        return super().is_set_up(project) or bool(_manifest(project.read("package.json")).eslintConfig)

    async def check(self, shell: Shell) -> list[Reported]:
        words = next(iter(_uses_in_scripts(_manifest(shell.read("package.json")), self.program)), [])
        kept = [
            word
            for before, word in zip(["", *words], words, strict=False)
            if not (_ESLINT_OWN_OUTPUT.match(word) or _ESLINT_TAKES_A_VALUE.fullmatch(before))
        ]
        return [reported for reported, _ in await self._run(shell, kept or ["."])]

    async def check_file(self, shell: Shell, path: str) -> list[Reported]:
        code = shell.read(path)
        mark = codecs.BOM_UTF8 if code.startswith(codecs.BOM_UTF8) else b""
        units = code.removeprefix(mark).decode(errors="replace").encode("utf-16-le")

        def offset(index: int) -> int:
            return len(mark) + len(units[: 2 * index].decode("utf-16-le", "replace").encode()) if index >= 0 else 0

        return [
            reported._replace(fix=[Edit(offset(fix.range[0]), offset(fix.range[1]), fix.text)] if fix else ())
            for reported, fix in await self._run(shell, [f"./{path}"])
        ]

    async def _run(self, shell: Shell, arguments: list[str]) -> list[tuple[Reported, _Replacement | None]]:
        output = await shell(f"eslint --format=json --output-file=.harness-eslint {shlex.join(arguments)}")
        try:
            files = json.decode(shell.read(".harness-eslint") if output.code in (0, 1) else b"", type=list[_Linted])
        except DecodeError:
            raise Unreadable(output.text) from None
        return [
            (Reported(file.file_path, one.line, one.rule_id or "eslint", one.message, is_fatal=one.fatal), one.fix)
            for file in files
            for one in file.messages
            if one.line or one.fatal  # The others say that a file is ignored.
        ]


class Biome(_NodeChecker, Linter):
    name = program = "biome"
    configs = _BIOME_CONFIGS
    blind_spots = _ANY

    def is_set_up(self, project: Project) -> bool:
        return super().is_set_up(project) and not _biome_turns_off(project, "linter")

    async def check(self, shell: Shell) -> list[Reported]:
        return await self._run(shell, ".")

    async def check_file(self, shell: Shell, path: str) -> list[Reported]:
        """Biome does not print its fixes. So it fixes a rule at a time, and the nearest finding gets each edit."""
        code, file = shell.read(path), quote(f"./{path}")
        found = await self._run(shell, f"--no-errors-on-unmatched {file}")
        starts = list(accumulate(map(len, code.splitlines(keepends=True)), initial=0))
        fixes: dict[Reported, list[Edit]] = {one: [] for one in found}
        for rule in {one.rule for one in found if not one.is_fatal}:
            only = f"lint --only={quote(rule.removeprefix('lint/'))}"
            command = only if rule.startswith("lint/") else "check --formatter-enabled=false --linter-enabled=false"
            await shell(
                f"cp {file} /tmp/old; biome {command} --write {file}; cp {file} .harness-fixed; cp /tmp/old {file}"
            )
            lines = (fixed := shell.read(".harness-fixed")).splitlines(keepends=True)
            for old, new in line_changes.hunks(code, fixed):
                nearest = min((abs(one.line - old.start), one) for one in found if one.rule == rule)[1]
                text = b"".join(lines[new.start - 1 : new.stop - 1]).decode(errors="replace")
                fixes[nearest].append(Edit(starts[old.start - 1], starts[old.stop - 1], text))
        return [one._replace(fix=fix) for one, fix in fixes.items()]

    async def _run(self, shell: Shell, target: str) -> list[Reported]:
        uses = _uses_in_scripts(_manifest(shell.read("package.json")), self.program)
        only_lints = any("lint" in use for use in uses) and not any({"check", "ci"} & set(use) for use in uses)
        command = "lint" if only_lints else "check --formatter-enabled=false"
        output = await shell(f"biome {command} --reporter=github --max-diagnostics=none --colors=off {target}")
        found = _BIOME_FINDING.findall(output.stdout)
        if output.code > bool(found) or _BIOME_FAILED.search(output.stdout):
            raise Unreadable(output.text)
        return [
            Reported(unquote(path), int(line), rule, unquote(message), is_fatal=rule == "parse")
            for rule, path, line, message in found
        ]


def _biome_turns_off(project: Project, part: str) -> bool:
    at_the_top = rf'(?m)^(\{{| {{0,2}}|\t)"{part}"\s*:\s*\{{\s*"enabled"\s*:\s*false'
    return any(re.search(at_the_top, project.read(name)) for name in _BIOME_CONFIGS)


class Tsc(_NodeChecker, Linter):
    name = program = "tsc"
    configs = ("tsconfig.json",)
    unresolved_imports = ("TS2307", "TS7016")
    blind_spots = _ANY

    async def check(self, shell: Shell) -> list[Reported]:
        found = Counter[Reported]()
        for arguments in await self._runs(shell):
            output = await shell(f"tsc {shlex.join(arguments)} --pretty false")
            errors = _TSC_ERROR.findall(output.stdout)
            # After an error in its settings, it checks no code.
            if (output.code != 0 and not errors) or any(not path or path.endswith(".json") for path, *_ in errors):
                raise Unreadable(output.text)
            # A file may be in several projects.
            found |= Counter(
                Reported(path, int(line), rule, message, is_fatal=bool(_TSC_SYNTAX.fullmatch(rule)))
                for path, line, rule, message in errors
            )
        return list(found.elements())

    async def _runs(self, shell: Shell) -> list[list[str]]:
        """Return the arguments for each project that the scripts check, or else for each package's own."""
        configs = []
        for words in _uses_in_scripts(_manifest(shell.read("package.json")), self.program):
            named = [word for before, word in pairwise(words) if before in ("-p", "--project")]
            configs += [one if one.endswith(".json") else f"{one}/tsconfig.json" for one in named or ["."]]
        if not (configs := list(filter(shell.read, configs or ["tsconfig.json"]))):
            manifests = (await shell(_TSC_PACKAGES)).stdout.splitlines()
            configs = list(filter(shell.read, (name.replace("package.json", "tsconfig.json") for name in manifests)))
        if not configs:
            raise Unreadable("there is no tsconfig.json.")
        # By itself, a project that only refers to others checks nothing.
        return [
            ["--build", config, "--force"] if b'"references"' in shell.read(config) else ["-p", config, *_TSC_NO_OUTPUT]
            for config in dict.fromkeys(configs)
        ]


class Prettier(_NodeChecker, Formatter):
    name = program = "prettier"
    configs = _PRETTIER_CONFIGS
    suffixes = (*_SUFFIXES, ".md", ".json", ".css", ".yml", ".yaml")

    def is_set_up(self, project: Project) -> bool:
        return super().is_set_up(project) or _manifest(project.read("package.json")).prettier is not None

    async def format(self, shell: Shell, path: str) -> None:
        uses = _uses_in_scripts(_manifest(shell.read("package.json")), self.program)
        options = next(filter(None, (_PRETTIER_LAYOUT.findall(shlex.join(words)) for words in uses)), [])
        require_success(await shell(" ".join(["prettier", *options, "--write", quote(f"./{path}")])))


class BiomeFormat(_NodeChecker, Formatter):
    name = "biome-format"
    program = "biome"
    configs = _BIOME_CONFIGS
    suffixes = _SUFFIXES

    def is_set_up(self, project: Project) -> bool:
        return super().is_set_up(project) and not _biome_turns_off(project, "formatter")

    async def format(self, shell: Shell, path: str) -> None:
        require_success(await shell(f"biome format --write --no-errors-on-unmatched {quote(f'./{path}')}"))


class Oxfmt(_NodeChecker, Formatter):
    name = program = "oxfmt"
    configs = _OXFMT_CONFIGS
    suffixes = _SUFFIXES

    async def format(self, shell: Shell, path: str) -> None:
        require_success(await shell(f"oxfmt --write --no-error-on-unmatched-pattern {quote(f'./{path}')}"))


LINTS = Lints(
    linters=(Eslint(), Biome(), Tsc()),  # What tsc builds must not be linted, so it comes last.
    formatters=(Prettier(), BiomeFormat(), Oxfmt()),
    suffixes=_SUFFIXES,
    stub_suffixes=(".d.ts", ".d.mts", ".d.cts"),
    settings=(
        *(*_ESLINT_CONFIGS, *_BIOME_CONFIGS, *_PRETTIER_CONFIGS, *_OXFMT_CONFIGS),
        *(".eslintignore", "eslint-suppressions.json", ".prettierignore", "tsconfig*.json", "package.json"),
    ),
    silencer=re.compile(
        r"(//|/\*)[\s*]*(eslint\b|globals? \w|(biome|prettier|oxfmt)-ignore|@ts-(ignore|expect|noch)).*"
    ),
    definition=re.compile(r"(?m)^\s*(?:export )?(?:default )?(?:abstract |async )?(?:function\*?|class) (\w+)"),
)
