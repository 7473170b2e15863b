"""Vitest, Jest, Mocha and `node --test`, each as the `test` script starts it, with the hooks in `sandbox/`."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from shlex import quote
from typing import ClassVar, NamedTuple

from harness.errors import Unreadable
from harness.languages.javascript import borp
from harness.languages.javascript.monorepo import Monorepo, NodePackage
from harness.languages.javascript.scripts import WORD, only_checks, steps_of, without_pipe
from harness.languages.runner import Launch, Runner, Selection

_PROGRAMS = Path(__file__).with_name("sandbox")
_BROKEN = 70
"""An exit code that no failing test accounts for."""
# A runner that fails before it has reported anything must not hide behind another's failing tests.
_PREAMBLE = f"""\
export CI=1 HARNESS_ROOT="$PWD"
status=0 tools="$PWD/node_modules/.bin:$PATH"
enter() {{ cd "$HARNESS_ROOT/$1" || exit; export HARNESS_PACKAGE="$PWD" PATH="$PWD/node_modules/.bin:$tools"; }}
logged() {{ wc -c <"$HARNESS_EVENTS"; }}
failed() {{ [ "$(logged)" != "$before" ] || set -- {_BROKEN}; [ "$status" -ge "$1" ] || status=$1; }}"""
_BUILD_SCRIPTS = ("build", "compile", "prepare")
_LAUNCHER = re.compile(r"^(?:npx|(?:pnpm|yarn)(?: exec)?) ")
_OTHER_RUNNERS = re.compile(r"(?:^|[\s/])(ava|tap|tape|jasmine|karma|uvu|playwright)(?:\s|$)")
_PLAIN_TEST_FILE = re.compile(r"(?<!\S)node (?=(-\S+ (\S+ )?)*((\./)?(test|spec)\S*|\S*[._-](test|spec)\.\w+)$)")
_MEASURES_COVERAGE = re.compile(r"(?<!\S)(c8|nyc) .*?(?=(?<![\w=.-])(node|tsx|jest|vitest|_?mocha)\s)")
_ONLY_COMPILES = re.compile(r"(npx )?(tsc|rimraf|rm|del-cli)\b")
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


def _mocha(words: list[str], files: list[str], is_whole: bool) -> list[str]:
    # Files that are named here would only be added to those of the project's settings, so the hooks choose them.
    own = ['--require="$HARNESS_RUNNER/mocha-hooks.cjs"', '--reporter="$HARNESS_RUNNER/mocha-reporter.cjs"']
    return [*words, *own, "--no-parallel", "--no-watch"]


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
    "mocha": _Tool(r"(^|[\s/])(_|ts-)?mocha(\.js)?(\s|$)", "mocha", _mocha),
    "node:test": _Tool(r"\s--test(\s|$)", "node --test", _node_test),
}


class _Step(NamedTuple):
    command: str
    tool: str | None = None
    """The test runner that it starts, if any. A step with none prepares for those that follow."""
    is_a_check: bool = False
    """It builds what no test uses, so only a run of all the tests takes the time."""


class _Job(NamedTuple):
    """What tests one package."""

    package: NodePackage
    steps: list[_Step]


class NodeProject(Runner):
    """Runs what the `test` script names, or else the runner that the project depends on, or else `node --test`."""

    programs = _PROGRAMS
    _tools: ClassVar[tuple[str, ...]] = tuple(_TOOLS)

    def launch(self, selection: Selection) -> Launch:
        monorepo = Monorepo(self.tree)
        jobs, passed_over = self._jobs(monorepo)
        files_by_folder = _shared_out(sorted(selection.files), jobs)
        jobs = [job for job in jobs if job.package.folder in files_by_folder] or jobs
        lines = [_PREAMBLE]
        # A build that was mounted would not hold the change, so each run makes its own.
        needed = {other.folder: other for job in jobs for other in monorepo.built_for(job.package)}
        for package in needed.values():
            lines += [_enter(package), *(f"{step} || exit {_BROKEN}" for step in _build_of(monorepo, package))]
        for package, steps in jobs:
            # With several commands, each keeps its own paths. The hooks pass over the files that are not wanted.
            is_simple = sum(bool(step.tool or step.command.startswith("cd ")) for step in steps) == 1
            files = files_by_folder.get(package.folder, []) if is_simple else []
            wanted = (step for step in steps if not (step.is_a_check and selection.files))
            lines += [_enter(package), *(_line_for(step, files, selection.is_whole) for step in wanted)]
        return Launch("\n".join([*lines, "exit $status"]), passed_over=passed_over)

    def by_hand(self) -> str:
        monorepo, lines = Monorepo(self.tree), []
        for package, steps in self._jobs(monorepo)[0]:
            builds = [(other, _build_of(monorepo, other)) for other in monorepo.built_for(package)]
            for one, commands in (*builds, (package, [_LAUNCHER.sub("", step.command) for step in steps])):
                if line := " && ".join(commands):
                    enter = f'cd {quote(one.folder)} && PATH="$PWD/node_modules/.bin:$PATH"'
                    lines.append(f"({enter} && {line})" if one.folder else line)
        return f'export CI=1 PATH="$PWD/node_modules/.bin:$PATH"; {"; ".join(lines)}  # A test file\'s path may follow.'

    def _jobs(self, monorepo: Monorepo) -> tuple[list[_Job], list[str]]:
        """Return what tests each package, and the steps of the scripts that are not run."""
        root = monorepo.root
        meant = {step: monorepo.meant_by(step) for step in steps_of("test", root.scripts)}
        own_steps, passed_over = self._steps(monorepo, root, [step for step, packages in meant.items() if not packages])
        jobs = [_Job(root, own_steps)] if own_steps else []
        scripts = [pair for pairs in meant.values() for pair in pairs]
        if not (jobs or scripts):
            scripts = [(member, "test") for member in monorepo.members if "test" in member.scripts]
        refusals = []
        for package, script in scripts:
            try:
                steps, left = self._steps(monorepo, package, list(steps_of(script, package.scripts)))
            except Unreadable as refusal:
                refusals.append(refusal)
                steps, left = [], [package.scripts[script]]
            jobs += [_Job(package, steps)] if steps else []
            passed_over += (f"{step} (in {package.folder})" for step in left if script.startswith("test"))
        if jobs:
            return jobs, passed_over
        if refusals:
            raise refusals[0]
        tool = next((tool for tool in self._tools if tool in root.dependencies), self._tools[-1])
        return [_Job(root, self._steps(monorepo, root, [_TOOLS[tool].command])[0])], passed_over

    def _steps(self, monorepo: Monorepo, package: NodePackage, commands: list[str]) -> tuple[list[_Step], list[str]]:
        """Return the steps to run of a package's commands, or none if they start no runner, and the other commands."""
        steps = [self._step(borp.as_node_test(one, package.folder, self.tree)) for one in commands]
        if not (runs := [step for step in steps if step.tool]):
            return [], commands
        early = steps[: len(steps) - steps[::-1].index(runs[-1])]
        shell = [step for step in early if _SETS_UP_THE_SHELL.match(step.command)]
        builds = [step for step in early if step not in (*runs, *shell) and _may_build(monorepo, step.command)]
        fallback = [] if builds else list(map(_Step, _build_of(monorepo, package)))
        is_needed = (builds or fallback) and monorepo.tests_its_build(package, [step.command for step in runs])
        if not (is_needed or (builds and monorepo.ships_a_build(package))):
            builds = fallback = []
        kept = [step for step in early if step in (*runs, *shell, *builds)]
        passed_over = [step.command for step in steps if step not in kept]
        only_compiles = builds and all(_ONLY_COMPILES.match(step.command) for step in builds)
        if only_compiles and not is_needed and monorepo.tests_only_its_sources(package):
            kept = [step._replace(is_a_check=step in builds) for step in kept]
        return [*fallback, *kept], passed_over

    def _step(self, command: str) -> _Step:
        first = without_pipe(command)
        start = first if re.search(_TOOLS["node:test"].named_by, first) else _PLAIN_TEST_FILE.sub("node --test ", first)
        if tool := next((tool for tool in self._tools if re.search(_TOOLS[tool].named_by, start)), None):
            return _Step(start, tool)
        if len(self._tools) > 1 and (other := _OTHER_RUNNERS.search(start)):
            raise Unreadable(
                f"this gate cannot drive {other[1]}. Give it a command of your own that writes JUnit XML, "
                "or name the one runner that it is to run."
            )
        return _Step(command)


class Jest(NodeProject):
    _tools = ("jest",)


class Vitest(NodeProject):
    _tools = ("vitest",)


class Mocha(NodeProject):
    _tools = ("mocha",)


def _may_build(monorepo: Monorepo, step: str) -> bool:
    """A step for other packages is left out, since each of those is built if it is imported."""
    return not (only_checks(step) or monorepo.meant_by(step))


def _build_of(monorepo: Monorepo, package: NodePackage) -> list[str]:
    script = next((name for name in _BUILD_SCRIPTS if name in package.scripts), "")
    return [_LAUNCHER.sub("", step) for step in steps_of(script, package.scripts) if _may_build(monorepo, step)]


def _shared_out(files: Sequence[str], jobs: Sequence[_Job]) -> dict[str, list[str]]:
    """Give each file to the innermost package that is tested, by its path from there."""
    shares = defaultdict(list)
    for file in files:
        if folders := [job.package.folder for job in jobs if job.package.holds(file)]:
            path = posixpath.relpath(f"/{file}", f"/{(folder := max(folders, key=len))}")
            shares[folder].append(f"./{path}" if path[0] == "-" else path)
    return dict(shares)


def _enter(package: NodePackage) -> str:
    return f"enter {quote(package.folder)}"


def _line_for(step: _Step, files: Sequence[str], is_whole: bool) -> str:
    command = _LAUNCHER.sub("", step.command)
    if not (tool := step.tool):
        return f"{command} || exit {_BROKEN}"
    lines = []
    if tool != "node:test":
        advice = f"{tool} is not in the sandbox. Run npm install, and add node_modules to the lane's mounts."
        lines.append(f"command -v {tool} >/dev/null || {{ echo {quote(advice)} >&2; exit 2; }}")
    if tool == "vitest":  # Inside the package, this file finds Vitest's own modules.
        lines.append('cp "$HARNESS_RUNNER/vitest-hooks.mjs" "$HARNESS_PACKAGE/.harness-vitest-hooks.mjs"')
    if not is_whole:  # A part of the tests would miss a threshold.
        command = _MEASURES_COVERAGE.sub("", f"{command} ")
    words = _TOOLS[tool].adapt(re.findall(WORD, command), list(map(quote, files)), is_whole)
    return "\n".join([*lines, f"before=$(logged); {' '.join(words)} || failed $?"])
