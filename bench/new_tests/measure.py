"""Prove that each side can score, give each the same package, model and time, and score the tests that it writes."""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from bench.environments import installed
from bench.new_tests import held_out
from bench.new_tests.sides import OURS, SIDES, Job
from bench.new_tests.subject import Subject, prepared, test_files
from bench.yields.confined import metered
from bench.yields.measure import wait_until_idle
from bench.yields.trial import Model
from tests.support.model_server import ModelServer
from tests.support.world import write

DEFAULT_PACKAGE = "semantic-version==2.10.0"
_PROOF_SECONDS = 90
_BUSY = 2
"""A load for each core that a side and its model do not reach by themselves."""
_SHOP = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
    "src/shop/__init__.py": "",
    "src/shop/prices.py": (
        'def net(price: int) -> int:\n    """Return a price as it is."""\n    return price\n\n\n'
        'def with_postage(price: int) -> int:\n    """Return a price with 5 for postage, which is free from 50."""\n'
        "    if price >= 50:\n        return price\n    return price + 5\n"
    ),
    "tests/test_prices.py": "from shop.prices import net\n\n\ndef test_net():\n    assert net(3) == 3\n",
}
_ITS_ANSWER = (
    "```python\nfrom shop.prices import with_postage\n\n\n"
    "def test_postage_is_added():\n    assert with_postage(10) == 15\n```"
)


class Score(NamedTuple):
    caught: int
    lines: int
    branches: int
    failing: int
    seconds: float
    replies: int
    tokens: int
    load: float
    """The machine's load average as the side ended, the side's own share included."""

    @property
    def hourly(self) -> float:
        return 3600 * self.caught / self.seconds


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("with --tests")
    group.add_argument("--package", default=DEFAULT_PACKAGE, help="a folder, or a name on PyPI whose sdist has tests")
    group.add_argument("--with", dest="also", nargs="+", default=[], metavar="PACKAGE", help="what its tests need")


def score(side: str, subject: Subject, url: str, model: Model, seconds: int, folder: Path) -> Score:
    folder.mkdir(parents=True)
    repo, server = subject.copy_to(folder / "repo"), urlsplit(url)
    with tempfile.TemporaryDirectory() as sockets, metered(server.hostname, server.port or 80, Path(sockets)) as meter:
        taken = SIDES[side].write_tests(Job(subject, model, meter, seconds, folder))
    load = os.getloadavg()[0]
    before = {path: (subject.project / path).read_bytes() for path in test_files(subject.project)}
    added = {path: data for path in test_files(repo) if (data := (repo / path).read_bytes()) != before.get(path)}
    return Score(*held_out.gain(subject, added), taken, meter.replies, meter.tokens, load)


def prove(side: str, model: Model, folder: Path) -> None:
    """A side that is wired up wrongly would score nothing, and look merely weak."""
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch, "shop"), _SHOP)
        shop = prepared(f"{scratch}/shop")
    held_out.missed_by_the_suite(shop)
    server = ModelServer()
    server.script(_ITS_ANSWER)
    result = score(side, shop, server.url, model._replace(slots=1), _PROOF_SECONDS, folder)
    server.close()
    if not (result.caught and result.lines and (result.tokens or not SIDES[side].needs_a_model)):
        sys.exit(f"{side} does not score on the smallest of packages: {result}. Use --keep to see its logs.")


def _kept(subject: Subject, side: str, model: Model, seconds: int) -> Path:
    """Return where a score is kept, so that a later run of another side can be set beside it."""
    name = quote(model.name, safe="") if SIDES[side].needs_a_model else "no-model"
    return subject.home / "scores" / f"{side}-{name}-{seconds}s.json"


def run(options: argparse.Namespace) -> None:
    model, subject = Model(options.model, options.slots, options.tool_calls), prepared(options.package, options.also)
    if not (faults := held_out.missed_by_the_suite(subject)):
        sys.exit(f"The suite of {options.package} catches every fault that was planted. Choose another --package.")
    reached, missed = len(subject.published.lines), len(subject.published.missed_lines)
    print(f"The suite of {options.package} runs {reached} of {reached + missed} lines and misses {len(faults)} faults.")
    sides = options.sides or list(SIDES)
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        for side in sides:
            if requirement := SIDES[side].requirement:
                installed(requirement)
            prove(side, model, folder / f"proof-{side}")
        for side in sides:
            wait_until_idle(options.url, model)
            result = score(side, subject, options.url, model, options.seconds, folder / side)
            kept = _kept(subject, side, model, options.seconds)
            write(kept.parent, {kept.name: json.dumps(result._asdict())})
    kept_scores = {side: _kept(subject, side, model, options.seconds) for side in SIDES}
    scores = {side: Score(**json.loads(path.read_text())) for side, path in kept_scores.items() if path.exists()}
    _print_table(scores, earlier=scores.keys() - sides)


def _print_table(scores: Mapping[str, Score], earlier: set[str]) -> None:
    counts = "Faults caught | An hour | New lines | New branches | Failing"
    print(f"\n| Side | {counts} | Seconds | Replies | Load | Ours to it |")
    print("|---" * 10 + "|")
    for side, one in scores.items():
        is_comparable = OURS in scores and side != OURS and one.caught
        cells = (
            f"{side}, in an earlier run" if side in earlier else side,
            *(one.caught, f"{one.hourly:.0f}", one.lines, one.branches, one.failing, f"{one.seconds:.0f}", one.replies),
            f"{one.load:.1f}",
            f"{scores[OURS].hourly / one.hourly:.1f}x" if is_comparable else "",
        )
        print("| " + " | ".join(map(str, cells)) + " |")
    if starved := [side for side, one in scores.items() if one.load > _BUSY * (os.cpu_count() or 1)]:
        print(f"\nOther work took the machine from {', '.join(starved)}. Measure that again before you compare.")
