"""The shipped `repair-code` lane on a copy of a real project, with one fault planted in each of some files."""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

from bench.yields.faults import Fault, faults
from bench.yields.lanes import branches, run_lane
from bench.yields.measure import add_model_options
from bench.yields.trial import Model
from tests.support.world import World


def noticed(project: Path, path: str, options: argparse.Namespace) -> Fault | None:
    """The first fault in a file that makes the tests fail, and not hang."""
    right = (project / path).read_bytes()
    command = ["timeout", "20", "sh", "-c", options.tests.format(name=Path(path).name)]
    try:
        for fault in faults({path: right}, options.seed, options.longest):
            (project / path).write_bytes(fault.wrong)
            if subprocess.run(command, cwd=project, capture_output=True).returncode == 1:
                return fault
    finally:
        (project / path).write_bytes(right)
    return None


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.yields.planted", description=__doc__)
    parser.add_argument("project", type=Path, help="its tests must pass")
    parser.add_argument("files", nargs="+")
    parser.add_argument("--tests", required=True, help="a command, in which {name} is a file's name")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--longest", type=int, default=20, help="lines of a function that gets a fault")
    add_model_options(parser)
    options = parser.parse_args()
    if not (options.url and options.model):
        parser.error("give --url and --model")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(exist_ok=True)
        world = World(folder, options.url)
        shutil.copytree(options.project, folder / "repo", symlinks=True)
        repo = world.repo({})
        repo.git("add", "--all")
        repo.git("commit", "-q", "-m", "As published")
        planted = [fault for path in options.files if (fault := noticed(repo.path, path, options))]
        repo.commit({fault.path: fault.wrong for fault in planted})
        print(repo.git("show", "--format=format:The faults:", "--unified=0"), flush=True)
        run = run_lane(world, repo, "repair-code", Model(options.model, options.slots, False), options.seconds)
        tries, mended = {event["path"]: event["tries"] for event in world.events(run, "run.item")}, branches(world)
        for item, count in tries.items():
            print(f"\n{item}: {'passes' if item in mended else 'not mended'} after {count} tries")
            if item in mended:
                print(repo.git("diff", "main", mended[item]))
    print(f"\n{len(planted)} faults, {len(mended)} of {len(tries)} failing test files pass, {run['tokens']} tokens.")


if __name__ == "__main__":
    main()
