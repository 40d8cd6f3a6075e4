"""An hour of frames with faults among them, and of nodes being killed."""

import contextlib
import copy
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from common import Rows
from posecnn_jenga.msg import GraspTargetArray
from through_ros import POSECNN, SELECTOR, listening, megabytes
from vision_msgs.msg import Detection3DArray

from jenga_select.nodes.target_messages import TARGETS
from posecnn_ros.nodes import names
from posecnn_ros.nodes.base import BaseNode
from posecnn_ros.nodes.camera_topics import CameraTopics, RecordSettings
from posecnn_ros.nodes.processes import running
from posecnn_ros.sources.inputs import stored_frames
from posecnn_ros.sources.messages import seconds, xyz
from posecnn_ros.sources.stored import as_captures

MINUTES = 60
FPS, SHOWN = 14, 28  # frames a second, and of each photograph
KILLING = 0.2  # the share of the run in which nodes are killed; their memory is followed through the rest
STALE = 1.0  # seconds
ASTRAY = 0.03  # metres from every true brick


def _filled(value: int) -> Callable[[Any], None]:
    return lambda message: np.frombuffer(message.data, np.uint8).fill(value)


# Each spoils the messages of one topic for as long as a photograph is shown. After it there must be no target.
FAULTS: dict[str, tuple[str, Callable[[Any], object]]] = {
    "truncated colour": (names.COLOUR, lambda message: message.data.pop()),
    "black": (names.COLOUR, _filled(0)),
    "saturated": (names.COLOUR, _filled(255)),
    "unknown encoding": (names.COLOUR, lambda message: setattr(message, "encoding", "yuv")),
    "empty depth": (names.DEPTH, _filled(0)),
    "depth from an unknown frame": (names.DEPTH, lambda message: setattr(message.header, "frame_id", "elsewhere")),
    "depth from the past": (names.DEPTH, lambda message: setattr(message.header.stamp, "sec", 5)),
    "zero intrinsics": (names.CAMERA_INFO, lambda message: message.k.fill(0)),
    "NaN intrinsics": (names.CAMERA_INFO, lambda message: message.k.fill(np.nan)),
    "huge size": (names.CAMERA_INFO, lambda message: setattr(message, "width", 2**31)),
    "NaN IMU": (names.IMU, lambda message: setattr(message.linear_acceleration, "x", np.nan)),
    "IMU with no transform": (names.IMU, lambda message: setattr(message.header, "frame_id", "elsewhere")),
}


class _FaultyCamera(CameraTopics):
    fault = ""

    def _send(self, publisher: Any, stamp: float, message: Any) -> None:
        if self.fault and publisher.topic_name == f"/{FAULTS[self.fault][0]}":
            FAULTS[self.fault][1](message := copy.deepcopy(message))
        publisher.publish(message)


class _Judge:
    def __init__(self, node: BaseNode) -> None:
        self.sent: dict[int, tuple[str, np.ndarray]] = {}  # by millisecond: the fault, and the true centres
        self.tally, self.answered, self._node = Counter[str](), 0.0, node
        node.create_subscription(GraspTargetArray, TARGETS, self._on_targets, 10)
        node.create_subscription(
            Detection3DArray, names.DETECTIONS, lambda _: self.tally.update(["frames"]), 10, raw=True
        )

    def _on_targets(self, message: GraspTargetArray) -> None:
        if message.targets:
            stamp, place = seconds(message.header.stamp), xyz(message.targets[0].object_pose.position)
            (fault, centres), self.answered = self.sent[round(1000 * stamp)], stamp
            self.tally["with_targets"] += 1
            self.tally["stale"] += self._node.now() - stamp > STALE
            self.tally[f"from_bad_data{fault and f' ({fault})'}"] += bool(fault)
            self.tally["astray"] += int(np.linalg.norm(centres - place, axis=1).min() > ASTRAY)


def measure(shared: Path) -> Rows:
    rng, photographs = np.random.default_rng(0), stored_frames(shared / "data/stacks", "test")
    with listening() as node, contextlib.ExitStack() as stack:
        camera, judge = _FaultyCamera(node, RecordSettings()), _Judge(node)
        camera.publish_mounting(np.eye(4), np.eye(4), 0)
        nodes = {module: stack.enter_context(running(module)) for module in (POSECNN, SELECTOR)}
        began, returned, recoveries, memory = time.monotonic(), node.now(), [], []
        while (done := (time.monotonic() - began) / (60 * MINUTES)) < 1:
            stored = photographs[int(rng.integers(len(photographs)))]
            capture, centres = (
                next(as_captures([stored], True)),
                [each.T_camera_object[:3, 3] for each in stored.truths()],
            )
            camera.fault = str(rng.choice(list(FAULTS))) if rng.random() < 0.2 and not returned else ""
            judge.tally["faults"] += bool(camera.fault)
            if done < KILLING and not returned and not camera.fault and rng.random() < 0.15:
                for module in rng.permutation(list(nodes))[: rng.integers(1, 3)].tolist():
                    nodes[module].kill()
                    nodes[module], returned = stack.enter_context(running(module)), node.now()
            for _ in range(SHOWN):
                stamp = round(node.now(), 3)
                judge.sent[round(1000 * stamp)] = camera.fault, np.array(centres)
                for back in (0.04, 0.02, 0):
                    camera.publish_imu(capture.imu[0], stamp - back)
                camera.publish_frame(capture.frame, stamp)
                node.listen(stamp + 1 / FPS - node.now())
                if returned and judge.answered > returned:
                    recoveries.append(node.now() - returned)
                    returned = 0
            node.listen(0.3)  # or the next photograph's IMU and camera info would meet this one's last frame
            if any(process.poll() is not None for process in nodes.values()):
                raise RuntimeError(f"a node died, at the fault {camera.fault!r}")
            if done > 1.25 * KILLING:
                memory.append((judge.tally["frames"], *map(megabytes, nodes.values())))
    yield f"soak of {MINUTES} minutes", dict(judge.tally)
    yield "restarts", {"count": len(recoveries) - 1, "slowest_s": round(max(recoveries[1:], default=0), 1)}
    frames, *sizes = np.transpose(memory)
    for module, size in zip(nodes, sizes, strict=True):
        first, last = (round(np.median(part)) for part in np.array_split(size, 10)[::9])
        label = f"{module.rpartition('.')[2]} over {int(np.ptp(frames))} frames"
        yield label, {"first_MB": first, "last_MB": last, "most_MB": round(size.max())}
