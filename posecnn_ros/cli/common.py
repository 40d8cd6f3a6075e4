"""What the `posecnn` and `jenga` commands share."""

import argparse
import importlib
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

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
    except BrokenPipeError:  # as in `| head`
        return 141
    return 0


def lazily(module: str, function: str) -> Callable[[argparse.Namespace], None]:
    """A subcommand whose module is imported only when it runs."""
    return lambda args: getattr(importlib.import_module(module), function)(args)


def table(rows: Mapping[str, Mapping[str, Any]], columns: Sequence[str]) -> str:
    cells = [["", *columns], *([name, *(str(row[column]) for column in columns)] for name, row in rows.items())]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in cells)


def positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError(f"must be above zero, not {text}")
    return float(text)


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"must be from 0 to 1, not {text}")
    return float(text)


def whole(low: int, high: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}, not {text}")
        return int(text)

    return number


def add_units_option(parser: argparse.ArgumentParser) -> None:
    about = "of the mesh (default: whichever of m and mm gives 5 mm to 2 m)"
    parser.add_argument("--units", type=str.lower, choices=("m", "mm", "cm", "in"), help=about)


def add_backgrounds_option(parser: argparse.ArgumentParser) -> None:
    about = "a folder of pictures; may be repeated"
    parser.add_argument("--backgrounds", type=Path, action="append", default=[], metavar="DIR", help=about)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, help="a model folder (default: the built-in brick)")
    parser.add_argument("--meshes", type=Path, metavar="DIR", help="meshes for a model that holds none")


def add_estimator_options(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument("--no-depth", action="store_true", help="use colour alone")
    parser.add_argument(
        "--matching", default="codes", help="of pixels to the surface: codes (the default), coordinates or none"
    )
    parser.add_argument("--no-align", action="store_true", help="report the networks' poses, unrefined and untested")
    parser.add_argument("--device", default="cpu", help="for the networks: cpu (the default) or cuda")


def add_report_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", type=Path, metavar="FILE", help="also write an HTML report, with overlays")


def add_frame_options(parser: argparse.ArgumentParser, needs_out: bool = True) -> None:
    parser.add_argument("input", type=Path, help="a bag, a RealSense recording, a BOP or YCB-Video folder, or an image")
    parser.add_argument("--out", type=Path, required=needs_out, help="the BOP CSV file to write")
    add_estimator_options(parser)
    parser.add_argument("--overlay", type=Path, metavar="DIR", help="also draw each frame's result")
    add_report_option(parser)
    parser.add_argument(
        "--camera", default="", metavar="TEXT", help="for a bag with several: in the colour topic's name"
    )
    parser.add_argument(
        "--intrinsics", type=float, nargs=4, metavar=("FX", "FY", "CX", "CY"), help="of a single image, in pixels"
    )
