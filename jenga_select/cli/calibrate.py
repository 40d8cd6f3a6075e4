"""`jenga calibrate`."""

import argparse
import json
from dataclasses import asdict

from jenga_select.arm.cell import Cell, read_cell
from jenga_select.calibration import board
from jenga_select.calibration.file import read_calibration, write_calibration
from jenga_select.calibration.solve import calibrate as solve
from jenga_select.calibration.stills import KINDS, Stills
from posecnn_ros.errors import FileError, InputError, needs
from posecnn_ros.files import write_image
from posecnn_ros.sources.rosbag import open_bag


def calibrate(args: argparse.Namespace) -> None:
    if args.board:
        write_image(args.board, board.page()[..., None].repeat(3, 2))
        return
    if args.out.exists():
        read_calibration(args.out)  # only another calibration may be replaced
    cell = read_cell(args.cell, calibrated=False) if args.cell else Cell
    stills = Stills(cell.base_frame, cell.flange_frame)
    if args.move:
        with needs("ros"):
            from jenga_select.nodes.calibrating import watch_tour
        watch_tour(stills)
    else:
        with open_bag(args.bag) as bag:
            topics = bag.topics(use_depth=False)
            if missing := [kind for kind in KINDS if kind not in topics]:
                raise FileError(args.bag, f"it has no {' or '.join(missing).replace('static', 'tf_static')} topic")
            for kind, message in bag.messages(topics):
                stills.on(kind, message)
    try:
        calibration = solve(stills.kept)
    except InputError as error:
        raise InputError("; ".join([f"{args.bag or 'the tour'}: {error}", *stills.problems.values()])) from error
    write_calibration(args.out, calibration)
    advice = f"\nTo use it, put `calibration: {args.out.resolve()}` in the cell file and start the nodes again."
    print(json.dumps(asdict(calibration)) if args.json else f"{calibration}{advice}")
