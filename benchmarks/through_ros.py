"""The three nodes on a 30 Hz camera, as a subscriber meets them."""

import contextlib
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from common import Rows
from geometry_msgs.msg import PoseArray

from posecnn_ros.nodes.base import BaseNode
from posecnn_ros.nodes.context import visiting
from posecnn_ros.nodes.isolation import private_ros
from posecnn_ros.nodes.processes import running
from posecnn_ros.sources.messages import seconds

CAMERA, POSECNN = "posecnn_ros.nodes.camera_node", "posecnn_ros.nodes.posecnn_node"
SELECTOR = "jenga_select.nodes.selector_node"
HOLD = 1.0  # seconds for which each photograph is shown; the camera then pauses, which is not counted
DURATION = 80  # seconds, which is half of the photographs


@contextlib.contextmanager
def listening() -> Iterator[BaseNode]:
    os.environ.update(private_ros("test"))
    with visiting():
        yield BaseNode("benchmark", diagnosed=False)


def wait(node: BaseNode, done: Callable[[], object]) -> None:
    deadline = time.monotonic() + 180
    while not done():
        if time.monotonic() > deadline:
            raise TimeoutError
        node.listen(0.05)


def megabytes(process: subprocess.Popen[Any]) -> float:
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def measure(shared: Path) -> Rows:
    for reuse in (True, False):
        yield from _stream(shared, reuse)


def _stream(shared: Path, reuse: bool) -> Rows:
    with listening() as node, running(POSECNN, {"reuse": reuse}) as posecnn, running(SELECTOR):
        heard = list[tuple[float, float, int]]()

        def on_targets(message: PoseArray) -> None:
            heard.append((seconds(message.header.stamp), node.now(), len(message.poses)))

        node.create_subscription(PoseArray, "jenga/target_poses", on_targets, 10)
        wait(node, lambda: node.count_publishers("/jenga/target_poses") and node.count_publishers("/posecnn/scene"))
        with running(CAMERA, {"source": shared / "data/stacks", "hold": HOLD}):
            wait(node, lambda: len(heard) > 10)
            heard.clear()
            node.listen(DURATION)
            memory = megabytes(posecnn)
    stamps, arrivals, counts = np.transpose(heard)
    gaps, (median, slow) = np.diff(stamps), 1000 * np.percentile(arrivals - stamps, [50, 95])
    rates = {"per_second": round(1 / gaps[gaps < 0.5].mean(), 1), "with_targets": round(np.mean(counts > 0), 3)}
    yield (
        f"through ROS, reuse {reuse}",
        rates | {"median_ms": round(median), "p95_ms": round(slow), "posecnn_node_MB": round(memory)},
    )
