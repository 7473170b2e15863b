import argparse
import os
import platform
import sys

from bench import peers, real_model, scaling

parser = argparse.ArgumentParser(prog="make bench ARGS=", description="Measure the harness against its targets.")
parser.add_argument("--peers", action="store_true", help="install Hermes and mini-swe-agent, and compare with them")
parser.add_argument("--real-model", action="store_true", help="also measure the embedded model")
parser.add_argument("only", nargs="*", help="parts of the names of the measures to take")
arguments = parser.parse_args()

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
print("| Measure | Result | Target | |\n|---|---|---|---|")
measures = [peers.against_peers if arguments.peers else peers.alone, *scaling.MEASURES]
measures += [real_model.embedded] if arguments.real_model else []
missed = 0
for measure in measures:
    if not arguments.only or any(part in measure.__name__ for part in arguments.only):
        for row in measure():
            missed += row.is_met is False
            verdict = {True: "met", False: "MISSED", None: ""}[row.is_met]
            print(f"| {row.measure} | {row.result} | {row.target} | {verdict} |", flush=True)
sys.exit(bool(missed))
