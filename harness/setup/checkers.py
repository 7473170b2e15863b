"""Find the linters, type checkers and formatter that a project is set up for, and try them."""

from collections.abc import Collection

from harness.declaration.lane import Gate
from harness.errors import Unreadable
from harness.formats.text import one_line
from harness.gates.area import WorkArea
from harness.gates.checkers import Bench
from harness.gates.verdict import GateError
from harness.languages import FORMATTERS, LINTERS
from harness.setup.project import Survey


async def find_checkers(project: Survey, needs_a_linter: bool) -> list[str]:
    """Return the names for `env.LINTERS`, and bring each program into the sandbox.

    A lane that needs a linter, in a project that is set up for none, gets the first one that is installed.
    """
    if not (lints := project.language.lints):
        return []
    linters = [linter for linter in lints.linters if linter.is_set_up(project)]
    formatters = [formatter for formatter in lints.formatters if formatter.is_set_up(project)]
    formatters = formatters or [formatter for formatter in lints.formatters if await formatter.is_followed(project)]
    names = []
    if needs_a_linter and not linters:
        for linter in lints.linters:
            if await linter.provide(project):
                names.append(linter.name)
                break
    for checker in (*linters, *formatters[:1]):
        if await checker.provide(project):
            names.append(checker.name)
        else:
            project.advice.append(
                f"The project is set up for {checker.name}, but {checker.program} is not installed. "
                f"Install it, and give the lane the lint gate with {checker.name} in env.LINTERS."
            )
    return names


async def try_checkers(area: WorkArea, gate: Gate, names: Collection[str]) -> dict[str, str]:
    """Return for each checker why it cannot check the base in the sandbox, or nothing if it can."""
    faults, head = dict.fromkeys(names, ""), area.base.commit
    for name in names:
        try:
            async with Bench.open(area, head, head, gate.timeout) as bench:
                await (bench.findings([LINTERS[name]]) if name in LINTERS else bench.try_formatters([FORMATTERS[name]]))
        except (Unreadable, GateError) as error:
            faults[name] = one_line(str(error), 400)
    return faults
