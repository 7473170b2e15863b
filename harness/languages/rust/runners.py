"""`cargo test`, with a hook around each test binary and each run of rustdoc."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from harness.errors import Unreadable
from harness.formats.test_results import Results
from harness.formats.text import clip, lossy
from harness.languages.runner import Launch, Runner, RunnerEvent, Selection, Tree
from harness.languages.rust import cargo
from harness.languages.rust.events import THE_BUILD, EventReader
from harness.languages.rust.manifest import MANIFEST
from harness.languages.rust.plan import Plan

_PLAN = ".harness-plan"
"""The plan goes in as a file, since it may name more tests than a command line holds."""
_NOT_FETCHED = re.compile(r"offline|no matching package|failed to (download|unpack|write .*Cargo\.lock)")


class CargoTest(Runner):
    programs = Path(__file__).with_name("sandbox")

    def __init__(self, tree: Tree) -> None:
        super().__init__(tree)
        self._reader = EventReader(tree)

    def launch(self, selection: Selection) -> Launch:
        if MANIFEST not in self.tree.paths:
            raise Unreadable(f"there is no {MANIFEST} at the top of the repo.")
        plan = Plan(self.tree, selection)
        lines = [
            f"mv {_PLAN} /tmp/",
            cargo.set_up("cargo-test", self.tree.read),
            f'mv /tmp/{_PLAN} "$scratch/plan" && . "$scratch/plan"',
            f"set -- {shlex.join(plan.arguments)}",
            '. "$HARNESS_RUNNER/test.sh"',
        ]
        return Launch("\n".join(lines), {**plan.edited_files, _PLAN: plan.script.encode()})

    def by_hand(self) -> str:
        return f"cargo test {cargo.packages(self.tree.read)} $CARGO_FLAGS  # For one test, add: NAME"

    def events(self, line: bytes) -> Iterable[RunnerEvent]:
        return self._reader.read(lossy(line))

    def missing(self, results: Results) -> str:
        if not (failure := results.get(THE_BUILD)):
            return ""
        if _NOT_FETCHED.search(failure.text):
            advice = "Run `cargo fetch` in the repo, and add cargo's `registry` folder to the lane's mounts."
        else:
            advice = "Install what the build needs, and add it to the lane's mounts and env.PATH."
        return f"cargo cannot build the tests.\n{clip(failure.text, 2000)}\n{advice}"
