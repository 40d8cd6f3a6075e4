"""Clearing simulated stacks, by each rule and with each kind of gripper."""

from pathlib import Path

from common import Rows, output

RUNS = [
    ["--stacks", "20"],
    *(["--stacks", "4", "--rule", rule] for rule in ("paper", "confidence", "random")),
    *(["--stacks", "3", "--gripper", kind] for kind in ("jaws", "suction")),
]


def measure(shared: Path) -> Rows:
    for options in RUNS:
        yield " ".join(options), output("jenga", "simulate", "--seed", 1, "--json", *options)
