"""Every figure in docs/figures.md, in one run."""

import argparse
import importlib
from pathlib import Path

USUAL = (
    "speed",
    "peers",
    "selection",
    "through_ros",
    "costs",
    "accuracy",
    "stages",
    "occlusion",
    "paper",
    "picking",
    "own_scene",
)
LONG = ("soak", "own_object")
SELF_CONTAINED = {"selection", "paper", "picking", "own_scene"}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder that holds data/ and tools/score")
    about = "left out by default are soak, which takes an hour, and own_object, which takes three"
    parser.add_argument("--only", choices=USUAL + LONG, nargs="+", default=USUAL, help=about)
    args = parser.parse_args()
    if not (args.shared / "data").is_dir() and not set(args.only) <= SELF_CONTAINED:
        parser.error(f"{args.shared}: there are no test sets in it")
    for name in args.only:
        for label, figures in importlib.import_module(name).measure(args.shared):
            print(f"{label:44}", ", ".join(f"{key} {value}" for key, value in figures.items()), flush=True)
