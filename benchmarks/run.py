"""Every figure in docs/figures.md, in one run."""

import argparse
from pathlib import Path

import accuracy
import paper
import picking
import speed
import stages

PARTS = {
    "speed": speed.measure,
    "accuracy": accuracy.measure,
    "stages": stages.measure,
    "paper": paper.measure,
    "picking": picking.measure,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder that holds data/ and tools/score")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    args = parser.parse_args()
    if not (args.shared / "data").is_dir() and not set(args.only) <= {"paper", "picking"}:
        parser.error(f"{args.shared}: there are no test sets in it")
    for name in args.only:
        for label, figures in PARTS[name](args.shared):
            print(f"{label:44}", ", ".join(f"{key} {value}" for key, value in figures.items()), flush=True)
