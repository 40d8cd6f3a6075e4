"""`posecnn evaluate`."""

import argparse
import json

from posecnn_ros.cli.common import table
from posecnn_ros.errors import needs
from posecnn_ros.evaluation import poses
from posecnn_ros.evaluation.cases import LabelledSet
from posecnn_ros.sources.results import read_results


def evaluate(args: argparse.Namespace) -> None:
    results = read_results(args.results)
    instances = [each for case in LabelledSet(args.dataset).cases(results) for each in poses.outcomes(case)]
    if args.curves:
        with needs("plots"):
            from posecnn_ros.evaluation.plots import write_curves
        write_curves(args.curves, instances)
    report = poses.report(instances)
    rows = {each["name"]: each for each in report["by_object"].values()} | {"all": report}
    print(json.dumps(report) if args.json else table(rows, list(poses.figures(instances))))
