"""Flatten a script of package.json into its steps, so that they can be run with no package manager."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

WORD = r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|>&|[^\s;&|"'\\])+"""
_PIPELINE = re.compile(rf"(?:{WORD}[ \t]*(?:\|(?!\|)[ \t]*)?)+")
# What comes before the call, such as a variable or `c8`, holds for each step of the script that is called.
_ANOTHER_SCRIPT = re.compile(
    r"(?P<before>(?:.* )??)(?:(?:npm|pnpm|yarn)(?: -s| --silent)?(?: run(?:-script)?)?(?: -s| --silent)?|node --run) "
    r"(?P<name>[\w:.-]+)(?: --(?= |$))?(?P<after>.*)"
)
_SEVERAL_SCRIPTS = re.compile(r"(?:npm-run-all2?|run-[sp]) (.*)")
_PROGRAM = re.compile(r"(?:(?:\w+=\S*|cross-env|npx|pnpm|yarn|exec|node|tsx) )*(\S*)")
_CHECKERS = re.compile(
    r"lint|format|fmt|prettier|biome|check|^(xo|standard|dprint|flow|tsd|tstyche|attw|knip|remark|type-coverage)$"
)
_ONLY_LOOKS = re.compile(r" (--noEmit|--check|--list-different)(?![\w-])")


def steps_of(name: str, scripts: Mapping[str, str], callers: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield the commands of a script, after those of its `pre` script, with each script that it calls spelled out."""
    if f"pre{name}" in scripts and f"pre{name}" not in callers:
        yield from steps_of(f"pre{name}", scripts, (name, *callers))
    callable_now = scripts.keys() - {name, *callers}
    for command in (command.strip() for command in _PIPELINE.findall(scripts.get(name, ""))):
        one, several = _ANOTHER_SCRIPT.fullmatch(command), _SEVERAL_SCRIPTS.fullmatch(command)
        if one and one["name"] in callable_now and not _names_packages(one["after"]):
            with_arguments = {**scripts, one["name"]: scripts[one["name"]] + one["after"]}
            yield from (one["before"] + step for step in steps_of(one["name"], with_arguments, (name, *callers)))
        elif several:
            for pattern in (word.strip("\"'") for word in several[1].split()):
                for other in (other for other in scripts if other in callable_now and fnmatchcase(other, pattern)):
                    yield from steps_of(other, scripts, (name, *callers))
        else:
            yield command


def _names_packages(arguments: str) -> bool:
    return bool(re.search(r" (--workspaces?|-ws?|--prefix|--recursive)\b", arguments))


def only_checks(step: str) -> bool:
    """Return whether a step is a linter or the like, which builds nothing that a test could need."""
    program = found[1] if (found := _PROGRAM.match(step)) else ""
    return bool(_CHECKERS.search(program) or _ONLY_LOOKS.search(step)) or (program == "echo" and ">" not in step)


def without_pipe(step: str) -> str:
    """Return a step's first command, without those that its output is piped to."""
    return found[0].strip() if (found := re.match(rf"(?:{WORD}[ \t]*)+", step)) else step
