"""What the `posecnn` and `jenga` commands share."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from posecnn_ros.errors import InputError


def run(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> int:
    """Run the subcommand that `argv` names. Bad input ends with one line and status 1."""
    args = parser.parse_args(argv)
    try:
        args.command(args)
    except InputError as error:
        print(f"{parser.prog}: {' '.join(str(error).split())}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError(f"must be above zero, not {text}")
    return float(text)


def whole(low: int, high: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}, not {text}")
        return int(text)

    return number


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, help="a model folder (default: the built-in brick)")
    parser.add_argument("--meshes", type=Path, metavar="DIR", help="meshes for a model that holds none")


def add_frame_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="a BOP folder, a RealSense recording, or an image")
    parser.add_argument("--out", type=Path, required=True, help="the BOP CSV file to write")
    add_model_options(parser)
    parser.add_argument("--no-depth", action="store_true", help="use colour alone")
    parser.add_argument("--overlay", type=Path, metavar="DIR", help="also draw each frame's result")
    parser.add_argument(
        "--intrinsics", type=float, nargs=4, metavar=("FX", "FY", "CX", "CY"), help="of a single image, in pixels"
    )
