"""Give a change the project's own layout, and mend the findings that its linters can mend safely."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from harness.errors import Unreadable
from harness.formats import line_changes, patch
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate, Work
from harness.gates.checkers import Bench
from harness.host.private_repo import Put, as_puts
from harness.languages.linting import Formatter, Linter
from harness.languages.trees import Edit
from harness.policy.digest import digest
from harness.policy.lint_rules import LintFinding

_MOST_ROUNDS = 10
"""Of fixes that overlap, one is made in a round. A fix may also bring another finding to light."""
_FEW_LINES = 20

Choose = Callable[[Sequence[LintFinding]], Collection[LintFinding]]


async def fixed(bench: Bench, linters: Iterable[Linter], path: str, code: bytes, choose: Choose) -> bytes:
    """Return a file with the safe fixes of the findings that `choose` picks from all that it has."""
    for linter in linters:
        with suppress(Unreadable):  # The gate will say why.
            for _ in range(_MOST_ROUNDS):
                found = await bench.fixes(linter, path, code)
                chosen = set(choose([finding for finding, _ in found]))
                before, code = code, _with_fixes(code, (fix for finding, fix in found if finding in chosen))
                if code == before:
                    break
                code = _without_emptied_lines(before, code)
    return code


async def findings_in(bench: Bench, linters: Iterable[Linter], path: str, code: bytes) -> list[LintFinding]:
    found = []
    for linter in linters:
        with suppress(Unreadable):
            found += [finding for finding, _ in await bench.fixes(linter, path, code)]
    return found


def _without_emptied_lines(before: bytes, code: bytes) -> bytes:
    """Drop each line of which a fix has left only the indentation. A fixer counts on a formatter for that."""
    touched, lines = line_changes.touched(before, code), enumerate(code.splitlines(keepends=True), 1)
    return b"".join(line for number, line in lines if not (number in touched and line.isspace() and line[0] in b" \t"))


def _with_fixes(code: bytes, fixes: Iterable[Sequence[Edit]]) -> bytes:
    """Make each fix whole or not at all. Fixes may share an edit, such as the import that each of them needs."""
    edits: set[Edit] = set()
    for fix in fixes:
        own = set(fix) - edits
        if not any(new.start <= old.end and old.start <= new.end for new in own for old in edits):
            edits |= own
    parts, done = [], 0
    for start, end, text in sorted(edits):
        parts += [code[done:start], text.encode(errors="replace")]
        done = end
    return b"".join([*parts, code[done:]])


async def is_formatted(bench: Bench, formatter: Formatter, path: str, code: bytes) -> bool:
    try:
        return not code or await bench.formatted(formatter, path, code) == code
    except Unreadable:
        return False


async def formatted(bench: Bench, formatter: Formatter, path: str, before: bytes, code: bytes) -> bytes:
    """Return a changed file in the project's layout. If it was not in that before, only its new lines are touched."""
    with suppress(Unreadable):  # The gate will say why.
        whole = await bench.formatted(formatter, path, code)
        if whole == code or await is_formatted(bench, formatter, path, before):
            return whole
        if _is_in_another_layout(code, whole):
            return code
        in_part = line_changes.formatted_only_at(line_changes.touched(before, code), code, whole)
        # Half of a new indentation could mean something else.
        if in_part == code or await bench.formatted(formatter, path, in_part) == whole:
            return in_part
    return code


def _is_in_another_layout(code: bytes, formatted: bytes) -> bool:
    """If a formatter would change most of a file, then lines in its layout would stand out from the rest."""
    lines, kept = list(filter(bytes.strip, code.splitlines())), set(formatted.splitlines())
    return sum(line not in kept for line in lines) > max(len(lines) // 2, _FEW_LINES)


async def with_files(area: WorkArea, candidate: Candidate, contents: Mapping[str, bytes]) -> Candidate:
    """Return the candidate with other contents for some files that it changes, or that are its items' outputs."""
    private, head = area.private, candidate.head
    files = {put.path: put for put in as_puts(candidate.diff.files)}
    if untouched := contents.keys() - files.keys():
        base = await area.files()
        files |= {path: Put(path, base[path].mode, base[path].blob) for path in untouched}
    puts = [Put(path, mode, contents.get(path, blob)) for path, mode, blob in files.values()]
    diff = await private.normalised(head, await private.diff(head, await private.tree_with(head, puts)))
    old_blobs = {file.path: file.new_blob for file in candidate.diff.files}
    old_blobs |= {path: str(files[path].content) for path in untouched}
    new_blobs = {path: private.blob_id(data) for path, data in contents.items()}
    new_blobs |= {file.path: file.new_blob for file in diff.files if file.path in contents}
    stored = dict(zip(new_blobs, await private.git.read(list(new_blobs.values())), strict=True))
    results = {old_blobs[path]: blob for path, blob in new_blobs.items()}
    results[digest(patch.essence(candidate.diff.patch))] = digest(patch.essence(diff.patch))

    def updated(work: Work) -> Work:
        item, subject = work
        if item.output in stored and private.blob_id(subject.output) == old_blobs[item.output]:
            subject = replace(subject, output=stored[item.output])
        return Work(replace(item, result=results.get(item.result, item.result)), subject)

    return replace(candidate, diff=diff, works=list(map(updated, candidate.works)))
