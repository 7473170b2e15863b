"""Vitest, Jest and `node --test`. Each is started as the `test` script starts it, with the hooks in `sandbox/`."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from shlex import quote
from typing import Any, ClassVar, NamedTuple

from harness.errors import Unreadable
from harness.languages.runner import Launch, Runner, Selection

_PROGRAMS = Path(__file__).with_name("sandbox")
# Inside the project, this file finds Vitest's own modules.
_VITEST_HOOKS = ".harness-vitest-hooks.mjs"
_WORD = r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|>&|[^\s;&|"'\\])+"""
_COMMAND = re.compile(rf"(?:{_WORD}[ \t]*)+")
_ANOTHER_SCRIPT = re.compile(r"(?:npm|pnpm|yarn) (?:run(?:-script)? )?([\w:.-]+)(?: --(?= |$))?(.*)")
_LAUNCHER = re.compile(r"^(?:npx|(?:pnpm|yarn)(?: exec)?) ")
_OTHER_RUNNERS = re.compile(r"(?:^|[\s/])_?(mocha|ava|tap|tape|jasmine|karma|uvu|playwright)(?:\s|$)")
_PLAIN_TEST_FILE = re.compile(r"^node (?=(\./)?(test|spec)\S*$|\S*[._-](test|spec)\.\w+$)")
_SETS_UP_THE_SHELL = re.compile(r"(cd|export) ")
_NODE_TAKES_A_VALUE = re.compile(
    r"-r|-C|--(require|import|(experimental-)?loader|env-file.*|conditions|disable-warning"
    r"|test-(reporter.*|.*pattern|timeout|concurrency|shard|coverage-.*|isolation|global-setup))"
)
_NODE_OWN_REPORTS = re.compile(r"--(test-reporter|watch)")


def _jest(words: list[str], files: list[str], is_whole: bool) -> list[str]:
    own = {"reporters": "jest-reporter", "testRunner": "jest-runner"}
    own |= {} if is_whole else {"filter": "jest-filter"}
    options = ["--ci", "--silent", "--bail=0", "--watchAll=false", "--watch=false"]
    options += [f'--{option}="$HARNESS_RUNNER/{name}.cjs"' for option, name in own.items()]
    return [*words, *options, *([] if is_whole else ["--coverage=false", "--passWithNoTests"])]


def _vitest(words: list[str], files: list[str], is_whole: bool) -> list[str]:
    # Vitest refuses an option that is given twice.
    ours = r"--(bail|silent|run|watch)\b" if is_whole else r"--(bail|silent|run|watch|coverage)\b"
    pairs = zip(["", *words], words, strict=False)
    kept = [word for before, word in pairs if not re.match(ours, word) and before != "--bail"]
    options = ["--run", "--silent=true", "--bail=0", '--reporter="$HARNESS_RUNNER/vitest-reporter.mjs"']
    options += [] if is_whole else ["--coverage.enabled=false"]
    return [*kept, *options, *files]


def _node_test(words: list[str], files: list[str], is_whole: bool) -> list[str]:
    start = next(number for number, word in enumerate(words) if re.search(r"\b(node|tsx)$|^--test$", word))
    options, paths = [], []
    rest = iter(words[start:] if words[start] == "--test" else words[start + 1 :])
    for word in rest:
        option = [word, next(rest, "")] if _NODE_TAKES_A_VALUE.fullmatch(word) else [word]
        if not word.startswith("-"):
            paths.append(word)
        elif not _NODE_OWN_REPORTS.match(word):
            options += option
    options += ['--import="$HARNESS_RUNNER/node-hooks.mjs"', '--test-reporter="$HARNESS_RUNNER/node-reporter.mjs"']
    program = words[:start] if words[start] == "--test" else words[: start + 1]
    return [*program, *options, *(files or paths)]


class _Tool(NamedTuple):
    named_by: str
    """A pattern for a command that starts it."""
    command: str
    """What starts it in a project whose script does not."""
    adapt: Callable[[list[str], list[str], bool], list[str]]
    """Takes the words of a command, the files to run, and whether all tests are wanted."""


_TOOLS = {
    "vitest": _Tool(r"(^|[\s/])vitest(\.mjs)?(\s|$)", "vitest", _vitest),
    "jest": _Tool(r"(^|[\s/])jest(\.js)?(\s|$)", "jest", _jest),
    "node:test": _Tool(r"\s--test(\s|$)", "node --test", _node_test),
}


class NodeProject(Runner):
    """Runs what the `test` script names, or else the runner that the project depends on, or else `node --test`."""

    programs = _PROGRAMS
    _tools: ClassVar[tuple[str, ...]] = tuple(_TOOLS)

    def launch(self, selection: Selection) -> Launch:
        lines = ['export CI=1 HARNESS_ROOT="$PWD" PATH="$PWD/node_modules/.bin:$PATH"', "status=0"]
        commands, passed_over = self._commands()
        # With several commands, each keeps its own paths. The hooks pass over the files that are not wanted.
        files = [f"./{file}" if file[0] == "-" else file for file in sorted(selection.files) if len(commands) == 1]
        for tool, command in commands:
            if tool is None:
                lines.append(f"{command} || exit")
                continue
            if tool != "node:test":
                advice = f"{tool} is not in the sandbox. Run npm install, and add node_modules to the lane's mounts."
                lines.append(f"command -v {tool} >/dev/null || {{ echo {quote(advice)} >&2; exit 2; }}")
            words = re.findall(_WORD, _LAUNCHER.sub("", command))
            adapted = _TOOLS[tool].adapt(words, list(map(quote, files)), selection.is_whole)
            lines.append(f"{' '.join(adapted)} || status=$?")
        hooks = {_VITEST_HOOKS: (_PROGRAMS / "vitest-hooks.mjs").read_bytes()}
        return Launch("\n".join([*lines, "exit $status"]), hooks if "vitest" in dict(commands) else {}, passed_over)

    def by_hand(self) -> str:
        commands = " && ".join(_LAUNCHER.sub("", command) for _, command in self._commands()[0])
        return f'export CI=1 PATH="$PWD/node_modules/.bin:$PATH"; {commands}  # A test file\'s path may follow.'

    def _commands(self) -> tuple[list[tuple[str | None, str]], list[str]]:
        """Return the commands to run, each with the tool that it starts if any, and the script's other steps."""
        manifest, commands = self._manifest(), list[tuple[str | None, str]]()
        passed_over = []
        for step in _commands_of("test", manifest.get("scripts") or {}, ()):
            command = _PLAIN_TEST_FILE.sub("node --test ", step)
            tool = next((tool for tool in self._tools if re.search(_TOOLS[tool].named_by, command)), None)
            if tool or _SETS_UP_THE_SHELL.match(command):
                commands.append((tool, command))
            elif len(self._tools) > 1 and (other := _OTHER_RUNNERS.search(command)):
                raise Unreadable(
                    f"this gate cannot drive {other[1]}. Give it a command of your own that writes JUnit XML, "
                    "or name the one runner that it is to run."
                )
            else:
                passed_over.append(step)
        if any(tool for tool, _ in commands):
            return commands, passed_over
        packages = {**(manifest.get("dependencies") or {}), **(manifest.get("devDependencies") or {})}
        tool = next((tool for tool in self._tools if tool in packages), self._tools[-1])
        return [(tool, _TOOLS[tool].command)], passed_over

    def _manifest(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.tree.read("package.json").strip() or "{}"))
        except (ValueError, TypeError) as error:
            raise Unreadable(f"package.json cannot be read: {error}.") from None


class Jest(NodeProject):
    _tools = ("jest",)


class Vitest(NodeProject):
    _tools = ("vitest",)


def _commands_of(name: str, scripts: Mapping[str, str], callers: tuple[str, ...]) -> Iterator[str]:
    """Yield the simple commands of a script, and of the scripts that it runs."""
    for command in (command.strip() for command in _COMMAND.findall(scripts.get(name, ""))):
        other = _ANOTHER_SCRIPT.fullmatch(command)
        if other and other[1] in scripts and other[1] not in (name, *callers):
            yield from _commands_of(other[1], {**scripts, other[1]: scripts[other[1]] + other[2]}, (name, *callers))
        else:
            yield command
