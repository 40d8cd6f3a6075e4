"""What the benchmarks share."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from posecnn_ros.frame import Detection, Scene
from posecnn_ros.render.raster import all_moved, rasterise

Rows = Iterator[tuple[str, dict[str, Any]]]
CUPS, LMO = (Path(__file__).parent / "models" / name for name in ("cups", "lmo"))


def output(program: str, *arguments: object, parse: bool = True) -> Any:
    """Run a program of this environment as a user would, and parse the JSON that it prints, if any."""
    command = [str(Path(sys.executable).with_name(program)), *map(str, arguments)]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(printed) if printed and parse else None


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def depth_gap(found: Detection, scene: Scene) -> float:
    """The median millimetres between the sensor's depth and that of the pose, over its whole outline."""
    assert scene.depth is not None
    mesh = found.obj.mesh
    depth = rasterise(all_moved(found.T_camera_object, mesh.vertices), mesh.faces, scene.camera)[0]
    return round(1000 * float(np.median(np.abs(depth - scene.depth)[(depth > 0) & (scene.depth > 0)])), 1)
