"""What does the work, one kind of lane a file. Each is a `Worker`: an item in, a result out."""

from collections.abc import Callable
from typing import Any

from harness.declaration.lane import AddTests, Agent, GatedLane, Repair, Script, Transform
from harness.work.workers.add_tests import TestsWorker
from harness.work.workers.agent import AgentWorker
from harness.work.workers.protocol import Worker, WorkerContext
from harness.work.workers.repair import RepairWorker
from harness.work.workers.script import ScriptWorker
from harness.work.workers.transform import TransformWorker

_WORKERS: dict[type[GatedLane], Callable[[Any, WorkerContext], Worker]] = {
    Transform: TransformWorker,
    Repair: RepairWorker,
    AddTests: TestsWorker,
    Agent: AgentWorker,
    Script: ScriptWorker,
}


def worker_for(context: WorkerContext) -> Worker:
    lane = context.site.lane
    return _WORKERS[type(lane)](lane, context)
