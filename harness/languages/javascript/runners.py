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
_OTHER_RUNNERS = re.compile(r"\b(mocha|ava|tap|tape|jasmine|karma|uvu|playwright)\b")
_NODE_TAKES_A_VALUE = re.compile(
    r"-r|-C|--(require|import|(experimental-)?loader|env-file.*|conditions|disable-warning"
    r"|test-(reporter.*|.*pattern|timeout|concurrency|shard|coverage-.*|isolation|global-setup))"
)
_NODE_OWN_REPORTS = re.compile(r"--(test-reporter|watch)")


def _jest(words: list[str], selection: Selection) -> list[str]:
    own = {"reporters": "jest-reporter", "testRunner": "jest-runner"}
    own |= {} if selection.is_whole else {"filter": "jest-filter"}
    options = ["--ci", "--silent", "--bail=0", "--watchAll=false", "--watch=false"]
    options += [f'--{option}="$HARNESS_RUNNER/{name}.cjs"' for option, name in own.items()]
    return [*words, *options, *([] if selection.is_whole else ["--coverage=false", "--passWithNoTests"])]


def _vitest(words: list[str], selection: Selection) -> list[str]:
    # Vitest refuses an option that is given twice.
    ours = r"--(bail|silent|run|watch)\b" if selection.is_whole else r"--(bail|silent|run|watch|coverage)\b"
    pairs = zip(["", *words], words, strict=False)
    kept = [word for before, word in pairs if not re.match(ours, word) and before != "--bail"]
    options = ["--run", "--silent=true", "--bail=0", '--reporter="$HARNESS_RUNNER/vitest-reporter.mjs"']
    options += [] if selection.is_whole else ["--coverage.enabled=false"]
    return [*kept, *options, *map(quote, _as_arguments(selection))]


def _node_test(words: list[str], selection: Selection) -> list[str]:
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
    return [*program, *options, *(list(map(quote, _as_arguments(selection))) or paths)]


def _as_arguments(selection: Selection) -> list[str]:
    return [f"./{file}" if file.startswith("-") else file for file in sorted(selection.files)]


class _Tool(NamedTuple):
    named_by: str
    """A pattern for a command that starts it."""
    command: str
    """What starts it in a project whose script does not."""
    adapt: Callable[[list[str], Selection], list[str]]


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
        commands = self._commands()
        for tool, command in commands:
            if tool != "node:test":
                advice = f"{tool} is not in the sandbox. Run npm install, and add node_modules to the lane's mounts."
                lines.append(f"[ -e node_modules/{tool} ] || {{ echo {quote(advice)} >&2; exit 2; }}")
            words = _TOOLS[tool].adapt(re.findall(_WORD, _LAUNCHER.sub("", command)), selection)
            lines.append(f"{' '.join(words)} || status=$?")
        hooks = {_VITEST_HOOKS: (_PROGRAMS / "vitest-hooks.mjs").read_bytes()}
        return Launch("\n".join([*lines, "exit $status"]), hooks if "vitest" in dict(commands) else {})

    def _commands(self) -> list[tuple[str, str]]:
        """Return each tool to start, with its command."""
        manifest = self._manifest()
        script = list(_commands_of("test", manifest.get("scripts") or {}, ()))
        if named := [(tool, one) for one in script for tool in self._tools if re.search(_TOOLS[tool].named_by, one)]:
            return named
        packages = {**(manifest.get("dependencies") or {}), **(manifest.get("devDependencies") or {})}
        tool = next((tool for tool in self._tools if tool in packages), self._tools[-1])
        if tool == "node:test" and (other := _OTHER_RUNNERS.search(" ".join(script))):
            raise Unreadable(f"This gate cannot drive {other[0]}. Give it a command of your own that writes JUnit XML.")
        return [(tool, _TOOLS[tool].command)]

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
