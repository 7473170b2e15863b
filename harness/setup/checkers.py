"""Find the linters, type checkers and formatter that a project is set up for."""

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
