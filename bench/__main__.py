import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

from bench import peers, real_model, scaling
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


def measure_yield(options: argparse.Namespace) -> None:
    if options.url:
        yields.run(options)
        return
    print("There is no --url, so this is the embedded model, which mends almost nothing.\n", flush=True)
    with tempfile.TemporaryDirectory() as folder, served(Path(folder), "--backend", "embedded") as model:
        options.url, options.model = model["url"], model["model"]
        yields.run(options)


parser = argparse.ArgumentParser(prog="make bench ARGS=", description="Measure the harness against its targets.")
parser.add_argument("--peers", action="store_true", help="install Hermes and mini-swe-agent, and compare with them")
parser.add_argument("--real-model", action="store_true", help="also measure the embedded model")
parser.add_argument("--yield", dest="yields", action="store_true", help="count repairs by a real model instead")
parser.add_argument("only", nargs="*", help="parts of the names of the measures to take")
yields.add_options(parser)
arguments = parser.parse_args()
if arguments.url and not (arguments.model and arguments.url.startswith("http://")):
    parser.error("--url must start with http://, and needs --model")

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
if arguments.yields:
    measure_yield(arguments)
else:
    sys.exit(bool(measure_costs(arguments)))
