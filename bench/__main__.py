import argparse
import os
import platform
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import peers, real_model, scaling
from bench.history import measure as history
from bench.new_tests import measure as new_tests
from bench.yields import measure as yields
from tests.support.servers import served


def measure_costs(options: argparse.Namespace) -> int:
    """Returns how many targets were missed."""
    print("| Measure | Result | Target | |\n|---|---|---|---|")
    measures = [peers.against_peers if options.peers else peers.alone, *scaling.MEASURES]
    measures += [real_model.embedded] if options.real_model else []
    missed = 0
    for measure in measures:
        if not options.only or any(part in measure.__name__ for part in options.only):
            for row in measure():
                missed += row.is_met is False
                verdict = {True: "met", False: "MISSED", None: ""}[row.is_met]
                print(f"| {row.measure} | {row.result} | {row.target} | {verdict} |", flush=True)
    return missed


def with_a_model(measure: Callable[[argparse.Namespace], None], options: argparse.Namespace) -> None:
    if options.url:
        measure(options)
        return
    print("There is no --url, so this is the embedded model, which achieves almost nothing.\n", flush=True)
    with tempfile.TemporaryDirectory() as folder, served(Path(folder), "--backend", "embedded") as model:
        options.url, options.model = model["url"], model["model"]
        measure(options)


parser = argparse.ArgumentParser(prog="make bench ARGS=", description="Measure the harness against its targets.")
parser.add_argument("--peers", action="store_true", help="install Hermes and mini-swe-agent, and compare with them")
parser.add_argument("--real-model", action="store_true", help="also measure the embedded model")
instead = parser.add_mutually_exclusive_group()
instead.add_argument("--yield", dest="yields", action="store_true", help="count repairs by a real model instead")
instead.add_argument(
    "--tests", action="store_true", help="count the faults that a real model's new tests catch instead"
)
instead.add_argument(
    "--history", nargs="+", type=Path, metavar="PATH", help="count the past bugs of these repos that are mended instead"
)
parser.add_argument("only", nargs="*", help="parts of the names of the measures to take")
for_all = parser.add_argument_group("with --yield, --tests or --history")
yields.add_model_options(for_all)
for_all.add_argument("--tool-calls", action="store_true", help="the model and its server can make real tool calls")
for_all.add_argument("--sides", nargs="+", metavar="SIDE", help="by default all, or with --history only the lane")
yields.add_options(parser)
new_tests.add_options(parser)
history.add_options(parser)
arguments = parser.parse_args()
comparison = history if arguments.history else new_tests if arguments.tests else yields
if unknown := sorted(set(arguments.sides or ()) - comparison.SIDES.keys()):
    parser.error(f"there is no side {unknown[0]}. Choose from {', '.join(comparison.SIDES)}")
if arguments.url and not (arguments.model and arguments.url.startswith("http://")):
    parser.error("--url must start with http://, and needs --model")

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
if arguments.history:
    history.run(arguments)
elif arguments.yields or arguments.tests:
    with_a_model(comparison.run, arguments)
else:
    sys.exit(bool(measure_costs(arguments)))
