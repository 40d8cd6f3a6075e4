"""Every figure in docs/figures.md, in one run."""

import argparse
from pathlib import Path

import accuracy
import own_object
import own_scene
import paper
import picking
import speed
import stages

PARTS = {part.__name__: part.measure for part in (speed, accuracy, stages, paper, picking, own_scene, own_object)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder that holds data/ and tools/score")
    parser.add_argument(
        "--only", choices=PARTS, nargs="+", default=list(PARTS)[:-1], help="own_object takes three hours"
    )
    args = parser.parse_args()
    if not (args.shared / "data").is_dir() and not set(args.only) <= {"paper", "picking", "own_scene"}:
        parser.error(f"{args.shared}: there are no test sets in it")
    for name in args.only:
        for label, figures in PARTS[name](args.shared):
            print(f"{label:44}", ", ".join(f"{key} {value}" for key, value in figures.items()), flush=True)
