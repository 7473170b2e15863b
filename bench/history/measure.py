"""Mine the bugs, give each side each bug in a repo of its own, and tell what came of it."""

import argparse
import base64
import difflib
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import NamedTuple
from urllib.parse import urlsplit

from bench.environments import installed
from bench.history import scripted
from bench.history.agreement import Agreement, fixes_in, judged
from bench.history.mining import Bug, mined, name_of, put_back, true_fix
from bench.history.project import LANE, Files, Project, opened
from bench.history.sides import SIDES, Job
from bench.yields.confined import metered
from bench.yields.trial import Model
from harness.formats.text import lossy, one_line
from tests.support.model_server import ModelServer, call
from tests.support.world import PROJECT, write

_SCRIPTED_TRIES = 12
"""The scripted model gives the same answer to the same request, so more would only take time."""


class Score(NamedTuple):
    bug: str
    side: str
    agreement: Agreement
    seconds: float
    remark: str


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("with --history")
    group.add_argument("--bugs", type=int, default=10, metavar="N", help="the newest N of each repo; by default 10")
    group.add_argument("--bug", nargs="+", default=[], metavar="NAME", help="only these, by a part of the name")
    group.add_argument("--tries", type=int, metavar="N", help="for each failing test file, in place of the lane's own")
    group.add_argument("--at-once", type=int, default=1, metavar="N", help="how many bugs are worked on at one time")
    group.add_argument("--list", action="store_true", help="only mine and list the bugs; --keep then gets their repos")
    group.add_argument("--cache", type=Path, default=PROJECT / ".cache/history", help="for clones and what was mined")


def run(options: argparse.Namespace) -> None:
    if options.keep and options.keep.exists() and any(options.keep.iterdir()):
        sys.exit(f"{options.keep} is not empty. Give --keep a new folder.")
    projects = [opened(repo, options.cache) for repo in options.history]
    bugs = [(project, bug) for project in projects for bug in islice(mined(project, options.bug), options.bugs)]
    if not bugs:
        sys.exit("No commit was found whose tests fail without its fix, and pass with it. Check that the tests run.")
    if options.list:
        return _list(bugs, options.keep)
    if not options.url:
        print("There is no --url, so a scripted model gives the parts of the true fix that it is shown.\n")
    sides = options.sides or [LANE]
    for requirement in filter(None, (SIDES[side].requirement for side in sides)):
        installed(requirement)
    print("| Bug | Side | Beside the true fix | Seconds | |\n|---|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.at_once) as pool:
        score = partial(_score, options, folder := (options.keep or Path(scratch)).resolve())
        scores = [one for side in sides for one in pool.map(partial(score, side), *zip(*bugs, strict=True))]
        write(folder, {"scores.json": json.dumps([one._asdict() for one in scores], indent=1)})
    kinds = [kind for kind in Agreement if kind is not Agreement.NOT_MENDED]
    print(f"\n| Side | Mended | {' | '.join(kind.capitalize() for kind in kinds)} |\n{'|---' * (2 + len(kinds))}|")
    for side in sides:
        counts = Counter(one.agreement for one in scores if one.side == side)
        cells = (side, f"{sum(counts[kind] for kind in kinds)} of {len(bugs)}", *(counts[kind] for kind in kinds))
        print(f"| {' | '.join(map(str, cells))} |")
    return None


def _list(bugs: list[tuple[Project, Bug]], keep: Path | None) -> None:
    print("| Bug | Its fix | Changes | Fails |\n|---|---|---|---|")
    for project, bug in bugs:
        cells = (name := name_of(project, bug), one_line(bug.subject, 80), " ".join(bug.sources), " ".join(bug.failing))
        print(f"| {' | '.join(cells)} |")
        if keep:
            put_back(project, bug, keep.resolve() / name / "repo")
            write(keep, {f"{name}/true-fix.diff": true_fix(project, bug)})


def _score(options: argparse.Namespace, root: Path, side: str, project: Project, bug: Bug) -> Score:
    name, model = name_of(project, bug), Model(options.model or "qwen", options.slots, options.tool_calls)
    tries = options.tries or (None if options.url else _SCRIPTED_TRIES)
    put_back(project, bug, (folder := root / name / side) / "repo")
    with (
        _served(options.url, side, project, bug, folder) as url,
        tempfile.TemporaryDirectory() as sockets,
        metered(urlsplit(url).hostname, urlsplit(url).port or 80, Path(sockets)) as meter,
    ):
        began = monotonic()
        repairs, remark = SIDES[side].mend(Job(project, bug, model, meter, options.seconds, tries, folder))
        seconds = round(monotonic() - began)
    agreements = [judged(project, bug, repair) for repair in repairs]
    best = min(agreements, key=list(Agreement).index, default=Agreement.NOT_MENDED)
    diffs = "".join(line for repair in repairs for line in _diff(project.read(f"{bug.commit}^", repair), repair))
    write(folder, {"repair.diff": diffs, "../true-fix.diff": true_fix(project, bug)})
    print(f"| {name} | {side} | {best} | {seconds} | {one_line(remark, 160)} |", flush=True)
    return Score(name, side, best, seconds, remark)


@contextmanager
def _served(url: str | None, side: str, project: Project, bug: Bug, folder: Path) -> Iterator[str]:
    """Give the person's server, or else the scripted model for one bug."""
    if url:
        yield url
        return
    server = ModelServer()
    if side == LANE:
        fixes = fixes_in(project.read(f"{bug.commit}^", bug.sources), project.read(bug.commit, bug.sources))
        server.script(partial(scripted.reply, fixes))
    else:  # An agent chooses what it is shown, so this proves only that it is wired up.
        patch = base64.b64encode(true_fix(project, bug)).decode()
        commands = (f"echo {patch} | base64 -d | git apply", "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
        server.script(*(partial(_as_a_command, command) for command in commands))
    try:
        yield server.url
    finally:
        server.close()
        write(folder, {"requests.json": json.dumps(server.requests, indent=1)})


def _as_a_command(command: str, request: dict[str, object]) -> object:
    return call("bash", command=command) if request.get("tools") else f"```bash\n{command}\n```"


def _diff(before: Files, after: Files) -> Iterator[str]:
    for path in after:
        old, new = (lossy(side[path] or b"").splitlines(keepends=True) for side in (before, after))
        yield from difflib.unified_diff(old, new, f"a/{path}", f"b/{path}")
