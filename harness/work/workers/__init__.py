"""What does the work, one kind of lane a file. Each is a `Worker`: an item in, a result out."""

from harness.declaration.lane import Agent, Script, Transform
from harness.work.workers.protocol import Worker, WorkerContext


def worker_for(context: WorkerContext) -> Worker:
    """Each is imported only for its own kind of lane."""
    match lane := context.site.lane:
        case Transform():
            from harness.work.workers.transform import TransformWorker

            return TransformWorker(lane, context)
        case Agent():
            from harness.work.workers.agent import AgentWorker

            return AgentWorker(lane, context)
        case Script():
            from harness.work.workers.script import ScriptWorker

            return ScriptWorker(lane, context)
    raise AssertionError(lane)
