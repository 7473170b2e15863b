from collections.abc import Iterator
from statistics import median

from bench.timing import Row, fresh_world
from tests.support.servers import served


def embedded() -> Iterator[Row]:
    with fresh_world() as (world, _), served(world.folder / "server", "--backend", "embedded") as model:
        world.configure(model)
        world.json("measure", "--slots", "4")
        for slots in ("1", "4"):
            rate = median(world.json("measure", "--slots", slots)[0]["items_a_minute"] for _ in range(3))
            yield Row(f"SmolLM2-135M under Ollama on the CPU, concurrency {slots}", f"{rate:.0f} items a minute")
