"""Run a `tests_ran` gate's command once, and read what it reports."""

import json
from collections.abc import Collection, Iterator, Mapping
from importlib import resources
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from msgspec import Struct

from harness.declaration.lane import Gate
from harness.declaration.sources import File
from harness.errors import Unreadable
from harness.formats import test_reports
from harness.formats.test_reports import Results
from harness.formats.text import clip, lossy
from harness.gates import program
from harness.gates.area import Checkout, WorkArea
from harness.gates.candidate import Candidate
from harness.host import files
from harness.host.process import Finished
from harness.host.sandbox import OWN, ROOT_WITHOUT_REPO
from harness.policy import planted, test_rules
from harness.policy.test_files import GO_DECLARATION, TestFiles

_MAX_REPORT = 50_000_000
_GIVEN = OWN / "tests"
_PYTEST_PLUGIN = {
    "harness_timeout-1.dist-info/METADATA": b"Name: harness_timeout\nVersion: 1\n",
    "harness_timeout-1.dist-info/entry_points.txt": b"[pytest11]\nharness_timeout = harness_timeout\n",
}


class Selection(NamedTuple):
    """What a command may leave undone. It is free to run everything."""

    files: Collection[str] = ()
    leave_out: Collection[str] = ()
    stop_on: Collection[str] = ()
    test_timeout: float | None = None
    """In place of the lane's."""

    def as_json(self) -> bytes:
        lists = {"files": self.files, "leave_out": self.leave_out, "stop_on": self.stop_on}
        return json.dumps({key: sorted(names) for key, names in lists.items() if names}).encode()


class SuiteRun(Struct, frozen=True):
    finished: Finished
    seconds: float
    can_select: bool
    """The command read the selection."""
    results: Results = {}
    fault: str = ""
    """Why the report cannot be read."""

    @property
    def fails_without_a_failure(self) -> bool:
        return self.finished.code != 0 and not test_rules.failed(self.results)

    @property
    def ending(self) -> str:
        """For when the results do not explain it."""
        words = lossy(self.finished.stderr).strip() if self.results else self.finished.output
        return f"The tests {self.finished.status}.\n{clip(words or self.finished.output, 4000)}".strip()


class SuiteRunner:
    def __init__(self, area: WorkArea, gate: Gate) -> None:
        self._area = area
        self._gate = gate
        self._test_files: dict[str, TestFiles] = {}

    async def run(
        self, candidate: Candidate, selection: Selection, timeout: float | None = None, plant_in: Collection[str] = ()
    ) -> SuiteRun:
        async with self._area.gate_checkout() as checkout:
            checkout.reset(candidate.head, candidate.tree)
            for stale in await self._report_files(checkout):
                stale.unlink()
            for name in plant_in:
                if path := checkout.file(name):
                    path.write_bytes(planted.plant(name, path.read_bytes()))
            given = self._lay_out(checkout.folder / "tests", selection)
            began = monotonic()
            finished = await program.run(
                self._area,
                checkout,
                self._gate,
                candidate,
                candidate.works[0],
                keep=_MAX_REPORT,
                env=self._variables(selection),
                timeout=timeout,
                given={_GIVEN: given},
                fills_cache=not candidate.diff.files and selection == Selection(),
            )
            can_select = any(b"HARNESS_TESTS" in file.data for file in self._gate.files.values())
            facts = finished, monotonic() - began, can_select
            try:
                results = test_reports.read(
                    self._reports(finished, await self._report_files(checkout)), finished.stderr
                )
            except Unreadable as error:
                return SuiteRun(*facts, fault=str(error))
        return SuiteRun(*facts, results=(await self.test_files(candidate)).place(results))

    def _lay_out(self, folder: Path, selection: Selection) -> Path:
        plugin = resources.files(__package__).joinpath("pytest_timeout.py").read_bytes()
        contents = {"selection.json": selection.as_json(), "harness_timeout.py": plugin, **_PYTEST_PLUGIN}
        return files.lay_out(folder, {name: File(data) for name, data in contents.items()})

    def _variables(self, selection: Selection) -> Mapping[str, str]:
        """By itself, pytest runs no test if one file cannot be loaded, and waits for ever on one that hangs."""
        env = self._area.env
        variables = {
            "HARNESS_TESTS": str(_GIVEN / "selection.json"),
            "PYTEST_ADDOPTS": f"--continue-on-collection-errors {env.get('PYTEST_ADDOPTS', '')}",
        }
        if "TEST_TIMEOUT" in env:
            variables["PYTHONPATH"] = ":".join(filter(None, (env.get("PYTHONPATH"), str(_GIVEN))))
        if selection.test_timeout:
            variables["TEST_TIMEOUT"] = f"{selection.test_timeout:.2f}"
        return variables

    async def _report_files(self, checkout: Checkout) -> list[Path]:
        root, pattern = (await checkout.worktree()).path, self._gate.options.get("report")
        if not pattern or Path(pattern).is_absolute():
            return []
        names = {pattern, *(str(path.relative_to(root)) for path in root.glob(pattern))}
        return sorted({path for name in names if (path := checkout.file(name))})

    def _reports(self, finished: Finished, paths: list[Path]) -> Iterator[bytes]:
        if "report" not in self._gate.options:
            if finished.is_cut:
                raise Unreadable(f"it is larger than {_MAX_REPORT // 1_000_000} MB.")
            yield finished.stdout
        elif not paths:
            raise Unreadable(f"there is no {self._gate.options['report']}.")
        for path in paths:
            if (file := files.read(path, _MAX_REPORT)).fault:
                raise Unreadable(file.fault)
            yield file.data

    async def read(self, candidate: Candidate, path: str) -> str:
        return lossy((await self._area.private.git.attempt("cat-file", "blob", f"{candidate.tree}:{path}")).stdout)

    async def test_files(self, candidate: Candidate) -> TestFiles:
        """Those of the base, unless the change may have added a test."""
        is_as_base = all(file.before and not file.path.endswith("_test.go") for file in candidate.diff.files)
        tree = candidate.head if is_as_base else candidate.tree
        if tree not in self._test_files:
            git, repo = self._area.private.git, self._area.repo
            paths = await git.fields("ls-tree", "-r", "-z", "--name-only", tree)
            found = await git.attempt("grep", "-zE", GO_DECLARATION, tree, "--", "*_test.go", "*go.mod")
            lines = (line.removeprefix(f"{tree}:").partition("\0")[::2] for line in lossy(found.stdout).split("\n"))
            self._test_files[tree] = TestFiles(paths, str(repo.path if repo else ROOT_WITHOUT_REPO), lines)
        return self._test_files[tree]
