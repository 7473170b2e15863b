import random
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.soak import size


def test_many_runs_with_decisions_meanwhile(world, model):
    runs, lanes, repo_count = size((24, 8, 2), (200, 20, 5))
    repos = [world.repo({f"{n:02}.md": f"note {n}\n" for n in range(12)}, f"repo{n}") for n in range(repo_count)]
    world.configure(review={"adaptive": False}, parallel_runs=4)
    world.gate("ok", "true")
    for n in range(lanes):
        world.transform(repos[n % repo_count], name=f"lane{n}", output=f"out{n}/{{stem}}.txt", budget={"items": 1})
    finished, chance, sizes = threading.Event(), random.Random(1), []

    def decide():
        while not finished.is_set():
            sizes.append(len(pending := world.json("queue")))
            for verb, share in (("accept", pending[::2]), ("reject", pending[1::2])):
                if ids := [one["id"] for one in share if chance.random() < 0.9]:
                    world.cli(verb, *ids)

    with ThreadPoolExecutor(7) as pool:
        reviewer = pool.submit(decide)
        try:
            codes = list(pool.map(lambda n: world.cli("run", f"lane{n % lanes}", code=None).returncode, range(runs)))
        finally:
            finished.set()
        reviewer.result()
    log, proposals = world.json("log"), world.json("queue", "--all")
    assert len(log) == runs and set(codes) <= {0, 75} and max(sizes) <= 10
    assert len({(one["lane"], *one["files"]) for one in proposals}) == len(proposals) == codes.count(0)
    assert world.leftovers() == [] and all(repo.git("status", "--porcelain") == "" for repo in repos)
    world.cli("verify")
    print(
        f"{runs} runs over {lanes} lanes and {repo_count} repos: {len(proposals)} proposed, {codes.count(75)} skipped"
    )
