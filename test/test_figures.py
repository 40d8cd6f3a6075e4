"""The accuracy that the docs promise, on the test sets and by their own scorer."""

import json
import subprocess
import sys
from pathlib import Path

from jenga_select.cli.main import main as jenga
from posecnn_ros.cli.main import main as posecnn

CUPS = Path(__file__).parents[1] / "benchmarks/models/cups"


def scored(shared, kind, name, results):
    command = [sys.executable, shared / "tools/score", kind, shared / "data" / name, results]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def test_targets_on_stacks(shared, tmp_path):
    assert jenga(["rank", str(shared / "data/stacks"), "--out", str(tmp_path / "out.csv")]) == 0
    figures = scored(shared, "targets", "stacks", tmp_path / "out.csv")
    assert figures["map_top1"] >= 0.90
    assert figures["top1_pickable"] >= 0.75
    assert figures["top1_loaded"] <= 0.01


def test_poses_of_real_cups(shared, tmp_path):
    assert (
        posecnn(["predict", str(shared / "data/cups"), "--model", str(CUPS), "--out", str(tmp_path / "out.csv")]) == 0
    )
    assert scored(shared, "poses", "cups", tmp_path / "out.csv")["ar_mssd"] >= 0.95
