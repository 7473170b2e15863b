"""A week of the shipped lanes in one workspace, on one place at the model. The replies and the date are made up."""

import json
import re
import signal
import threading
from collections import Counter
from datetime import UTC, datetime

import pytest

from tests.formats.test_translating import into_greek, sentence, srt
from tests.support.model_server import Reply, call, material
from tests.support.projects import shipped, states
from tests.support.world import wait_for

pytestmark = pytest.mark.week

MONDAY = 10
SLOW_NIGHT, REBOOT, NO_REVIEW, LAST_NEW_WORK = 1, 2, 2, 3
CODE_LANES = ("do-tasks", "add-tests", "repair-code")
TEXT_LANES = {"tidy-notes": "notes", "translate-transcripts": "talks", "translate-docs": "docs"}
LANES = (*CODE_LANES, *TEXT_LANES, "draft-tasks", "backup-repos")
FEE = "def fee(weight: int) -> int:\n    if weight > 20:\n        return 15\n    return 5\n"
TAX = 'def with_tax(net):\n    """Add a fifth."""\n    return net {sign} net // 5\n'
TAX_TEST = "from tax import with_tax\n\n\ndef test_tax():\n    assert with_tax(10) == 12\n"


def morning(day):
    return datetime(2031, 3, MONDAY + day, 7, tzinfo=UTC).timestamp()


class Model:
    """It answers each lane rightly, and counts the questions about each piece of work by its mark."""

    def __init__(self):
        self.asked = Counter()
        self.is_slow = threading.Event()

    def __call__(self, request):
        first = request["messages"][1]["content"]
        if "Draft up to five tasks" in first:
            return {"tasks": []}
        if "def with_tax" in first and "Mend the code" in first:
            return f"```python\n{TAX.format(sign='+')}```"
        if "Write tests" in first:
            name = re.search(r"def (\w+)", material(request))[1]
            return f"{name}(3)\n{name}(25)\n{name}(20)\n{name}(21)"
        if request["messages"][-1]["role"] == "tool":
            return "It is written."
        mark = re.search(r"\b7\d\d\b", first.rpartition("<data")[2] if "<data" in first else first)[0]
        self.asked[mark] += 1
        if "Do the task" in first:
            return call("write_file", path=f"{mark}.md", content=f"Page {mark}.\n")
        if "short title" in first:
            reply = json.dumps({"title": f"Bed {mark}", "tags": ["garden"]})
            return Reply(reply, delay=600 if self.is_slow.is_set() and mark.endswith("2") else 0.2)
        return into_greek(request)


class Week:
    def __init__(self, world):
        self.world = world
        self.code = world.repo({"src/tax.py": TAX.format(sign="+"), "tests/test_tax.py": TAX_TEST}, "home/src/shop")
        self.repos = {name: world.repo({"keep.txt": ""}, name) for name in TEXT_LANES.values()}
        self.marks = {}
        """The mark of each file, by its name."""
        for lane in CODE_LANES:
            shipped(world, lane, self.code, **({"priority": 5} if lane == "repair-code" else {}))
        for lane, repo in TEXT_LANES.items():
            language = ("--language", "el") if lane.startswith("translate") else ()
            world.cli("init", "--lane", lane, "--repo", self.repos[repo].path, *language)
        for lane in ("draft-tasks", "backup-repos"):
            world.cli("init", "--lane", lane, "--repo", self.code.path)
        world.configure({"concurrency": 1}, parallel_runs=2, night_ends="07:00", review={"max_pending": 6})
        (world.root / "gates/ok.yaml").unlink()
        world.cli("calibrate")

    def add_work(self, day):
        def text(name, number):
            self.marks[name] = mark = f"7{day}{number}"
            return sentence(mark).replace(".", f" {mark}.")

        notes = {f"n{day}{n}.md": f"The garden. {text(f'n{day}{n}.md', n)}\n" for n in range(3)}
        self.repos["notes"].commit(notes)
        self.repos["talks"].commit({f"t{day}.srt": srt([text(f"t{day}.srt", 4)])})
        self.repos["docs"].commit({f"d{day}.md": text(f"d{day}.md", 5) + "\n"})
        self.world.cli("ask", "do-tasks", f"Write page 7{day}6.", now=morning(day) - 30_000)
        if day == 0:
            self.code.commit({"src/fees.py": FEE})
        if day == LAST_NEW_WORK:
            self.code.commit({"src/tax.py": TAX.format(sign="-")})

    def start_the_night(self, day, seconds):
        return [self.world.start("run", lane, "--scheduled", now=morning(day) - seconds) for lane in LANES]

    def review(self, day):
        for proposal in self.world.json("queue", now=morning(day) + 3600):
            self.world.cli("accept", proposal["id"], now=morning(day) + 3600)

    def passed_marks(self):
        runs = [run for run in self.world.json("log") if run["lane"] in TEXT_LANES]
        items = (event for run in runs for event in self.world.events(run, "run.item"))
        return {self.marks[item["path"]] for item in items if item["status"] == "passed"}


def test_a_week_with_a_slow_night_a_reboot_and_a_day_of_no_review(world, model):
    week, replies = Week(world), Model()
    model.script(replies)
    asked_when_passed = {}
    for day in range(7):
        if day <= LAST_NEW_WORK:
            week.add_work(day)
        replies.is_slow.set() if day == SLOW_NIGHT else replies.is_slow.clear()
        runs = week.start_the_night(day, 60 if day == SLOW_NIGHT else 1800)
        if day == REBOOT:
            wait_for(lambda: list(world.state.glob("checkpoints/tidy-notes/*/[!.]*")), 600)
            for run in runs:
                run.send_signal(signal.SIGKILL)
                run.wait()
            asked_when_passed = {mark: replies.asked[mark] for mark in week.passed_marks()} | asked_when_passed
            runs = week.start_the_night(day, 900)
        assert {run.wait(1800) for run in runs} <= {0, 75, 143}, [run.communicate() for run in runs]
        if day != NO_REVIEW:
            week.review(day)

    log = world.json("log")
    print(*(f"{run['started_at']} {run['lane']} {run['outcome']}: {run['reason']}" for run in reversed(log)), sep="\n")
    assert any("the night ended" in run["reason"] for run in log)
    assert any(run["outcome"] == "interrupted" for run in log)
    for run in (run for run in log if run["lane"] != "backup-repos" and run["tokens"]):
        began = datetime.fromisoformat(run["started_at"])
        assert began.timestamp() + run["duration_s"] <= morning(began.day - MONDAY), run
    assert {run["lane"] for run in log if run["outcome"] == "proposed"} >= {*CODE_LANES, *TEXT_LANES}
    for lane in ("do-tasks", *TEXT_LANES):
        assert set(states(world, lane).values()) <= {"accepted", "done"}, lane
    assert week.code.read("src/tax.py") == TAX.format(sign="+")
    assert len(replies.asked) == 6 * (LAST_NEW_WORK + 1)
    assert asked_when_passed and all(replies.asked[mark] == times for mark, times in asked_when_passed.items())
    assert world.json("verify")["findings"] == [] and not world.leftovers()
