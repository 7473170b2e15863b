"""Run the tests on one candidate, under the limits that its base has shown to be fair."""

from collections.abc import Collection, Mapping

from msgspec import Struct
from msgspec.structs import replace

from harness.declaration.lane import Gate
from harness.formats import patch
from harness.formats.test_results import Results, Status
from harness.gates import suite_run
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate
from harness.gates.suite_run import PROBE_LOG, Edits
from harness.languages import has_test_code, is_test_path, language_of
from harness.languages.planted import PLANTED
from harness.languages.runner import Selection
from harness.policy.fence import ABSENT, SUBMODULE, Diff
from harness.testing.baseline import Baseline
from harness.testing.change import ChangedFile, SourceChange
from harness.testing.runs import SuiteRun


class CandidateTests(Struct, frozen=True):
    area: WorkArea
    gate: Gate
    base: Baseline
    candidate: Candidate

    @property
    def on_the_base(self) -> "CandidateTests":
        """The same with the change left out, to see what a run shows without it."""
        return replace(self, candidate=replace(self.candidate, diff=Diff(self.candidate.head)))

    async def run(
        self,
        selection: Selection,
        edits: Edits | None = None,
        *,
        is_guess: bool = False,
        env: Mapping[str, str] | None = None,
    ) -> SuiteRun:
        limits = self.base.limits(selection, is_guess)
        return await suite_run.run(self.area, self.gate, self.candidate, selection, limits, edits, env=env)

    def lined_up(self, run: SuiteRun, selection: Selection) -> Results:
        return self.base.lined_up(run, selection, self.candidate.diff.paths)

    async def change(self) -> SourceChange:
        diff = self.candidate.diff
        # A submodule's id is no blob of this repo's.
        sides = [((old_mode, old), (new_mode, new)) for _, old_mode, new_mode, old, new in diff.files]
        blobs = [blob for pair in sides for mode, blob in pair if mode not in (ABSENT, SUBMODULE)]
        contents = dict(zip(blobs, await self.area.private.git.read(blobs), strict=True))
        lines = patch.new_lines(diff.patch)
        files = [
            ChangedFile(path, contents.get(old), contents.get(new), lines.get(f"{old}..{new}", ()))
            for path, _, _, old, new in diff.files
        ]
        return SourceChange(files, str(PROBE_LOG))

    async def read(self, paths: Collection[str]) -> dict[str, bytes]:
        """Return those of some files that the tree has."""
        git, names = self.area.private.git, sorted(paths)
        entries = zip(names, await git.look_up([f"{self.candidate.tree}:{path}" for path in names]), strict=True)
        blobs = {path: found[0] for path, found in entries if found}
        return dict(zip(blobs, await git.read(list(blobs.values())), strict=True))

    async def with_planted_failures(self, selection: Selection, probed: Mapping[str, bytes]) -> dict[str, bytes]:
        """Return the selected files that hold tests, each with tests at its end that must fail, and with its probes."""
        reported = {one.file for one in self.base.results.values() if one.file}
        paths = selection.files or reported or filter(is_test_path, await self.area.files())
        languages = {path: language for path in paths if (language := language_of(path))}
        sources = await self.read(languages)
        additions = {
            path: languages[path].planted_failures(source)
            for path, source in sources.items()
            if is_test_path(path) or has_test_code(path, source)
        }
        return {path: probed.get(path, sources[path]) + tests for path, tests in additions.items() if tests}

    async def run_planted(self, selection: Selection) -> dict[str, Status]:
        return planted_outcomes(await self.run(selection, await self.with_planted_failures(selection, {})))


def planted_outcomes(run: SuiteRun) -> dict[str, Status]:
    return {name: Status.PASSED if one.passes else one.status for name, one in run.results.items() if PLANTED in name}
