"""`go test`, one process for each package."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from shlex import quote

from harness.formats.test_results import Result, Results
from harness.formats.text import lossy
from harness.languages.go.events import EventReader, Packages, printed_by
from harness.languages.runner import Launch, Runner, RunnerEvent, Selection, TestReported, Tree

# The empty line that this prints shows that the compiler is done, so that the clock can start.
_ANNOUNCE = quote("""sh -c 'echo; exec "$0" "$@"'""")
_GO_TEST = f"go test -json -count=1 -timeout=0 -exec {_ANNOUNCE}"
_EVERY_PACKAGE = "go list -m -f '{{.Dir}}/...' | xargs -r -d '\\n' go list -e"
_OFFLINE = "export GOPROXY=${GOPROXY:-off} GOTOOLCHAIN=${GOTOOLCHAIN:-local}"
_MOST_FRAMES = 20


class GoTest(Runner):
    def __init__(self, tree: Tree) -> None:
        super().__init__(tree)
        self._packages = Packages(tree)
        self._reader = EventReader(self._packages)

    def launch(self, selection: Selection) -> Launch:
        packages, commands = self._packages, []
        chosen = {packages.in_folder(posixpath.dirname(file)) for file in selection.files} - {""}
        narrowed = chosen or {packages.holding(name) for name in selection.leave_out} - {""}
        if not selection.files:
            others = "".join(f" -e {quote(package)}" for package in ("", *sorted(narrowed)))
            commands.append(f"{_EVERY_PACKAGE} | grep -vxF{others} | xargs -r {_GO_TEST}")
        for package in sorted(narrowed - selection.leave_out):
            wanted = [
                test
                for test, file in packages.tests(package).items()
                if file in (selection.files or [file]) and selection.leave_out.isdisjoint((f"{package}.{test}", file))
            ]
            pattern = f"^({'|'.join(wanted)})$"
            commands.append(f"{_GO_TEST} -run {quote(pattern)} {quote(package)}")
        runs = [f'{command} >>"$HARNESS_EVENTS" 2>&1 || status=1' for command in commands]
        return Launch("\n".join([_OFFLINE, "go version >/dev/null || exit", "status=0", *runs, "exit $status"]))

    def by_hand(self) -> str:
        return "go test ./...  # For one test, add: -run NAME"

    def events(self, line: bytes) -> Iterable[RunnerEvent]:
        return self._reader.read(lossy(line))

    def last_events(self) -> Iterable[RunnerEvent]:
        return self._reader.close()

    def stack(self, lines: Sequence[bytes]) -> str:
        goroutines = "".join(map(printed_by, map(lossy, lines))).split("\n\n")
        busy_first = sorted(goroutines, key=lambda stack: "[runn" not in stack)
        frames = re.findall(rf"(?m)^.*\n\t{re.escape(self.tree.root)}/.*:\d+", "\n".join(busy_first))
        return "".join(f"{frame}\n" for frame in frames[:_MOST_FRAMES])

    def missing(self, results: Results) -> str:
        texts = "\n".join(result.text for result in results.values() if result.is_stand_in)
        found = re.search(
            r".*(module lookup disabled by GOPROXY=off| \S+/cache(/download/\S+)?: read-only file system)", texts
        )
        return f"{found[0]}\nRun `go mod download`, and add the module cache to the lane's mounts." if found else ""

    def read_report(self, report: str, errors: str) -> list[Result] | None:
        if not re.search(r'(?m)^\{.*"Action"|^FAIL\s+\S+ \[(build|setup) failed\]', report):
            return None
        events = [event for line in f"{errors}\n{report}".split("\n") for event in self._reader.read(line)]
        return [event.result for event in (*events, *self._reader.close()) if isinstance(event, TestReported)]
