"""Watch a running graph for a while, and write what it did as a report."""

import contextlib
import time
from collections import deque
from functools import partial
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from posecnn_jenga.msg import GraspTargetArray
from posecnn_jenga.msg import Scene as SceneMessage

from jenga_select.nodes.target_messages import TARGETS, to_selection
from jenga_select.selection.overlay import draw_selection
from posecnn_ros.errors import InputError
from posecnn_ros.nodes import names
from posecnn_ros.nodes.base import BaseNode
from posecnn_ros.nodes.context import visiting
from posecnn_ros.nodes.diagnostics import OK
from posecnn_ros.nodes.frame_inbox import TOPICS
from posecnn_ros.nodes.scene_messages import from_scene
from posecnn_ros.objects.model import Model
from posecnn_ros.overlay import draw_scene
from posecnn_ros.report import Report
from posecnn_ros.sources.messages import seconds
from posecnn_ros.sources.streams import FrameMessages

HISTORY = 30  # messages of each topic that wait for those of the same stamp
WATCHED = {
    "colour": TOPICS["colour"],
    "info": TOPICS["info"],
    "scene": {names.SCENE: SceneMessage},
    "targets": {TARGETS: GraspTargetArray},
}


class _Reporter(BaseNode):
    def __init__(self, model: Model, namespace: str) -> None:
        super().__init__("jenga_report", namespace, diagnosed=False)
        self._model, self.page, self.nodes = model, Report("A live run"), dict[str, str]()
        self._recent = {kind: deque[Any](maxlen=HISTORY) for kind in WATCHED}
        for kind, topics in WATCHED.items():
            self.subscribe(topics, partial(self._on_message, kind), 5)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 20)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            self.nodes[status.name] = ", ".join([status.message, *(f"{v.key} {v.value}" for v in status.values)])
            if status.level != OK:
                self.page.problems[f"{status.name}: {status.message}"] += 1

    def _on_message(self, kind: str, message: Any) -> None:
        self._recent[kind].append(message)
        stamp, infos = message.header.stamp, self._recent["info"]
        parts = [
            [each for each in self._recent[key] if each.header.stamp == stamp] for key in ("colour", "scene", "targets")
        ]
        if not (all(parts) and infos):
            return
        colour, scene_message, targets = (part[-1] for part in parts)
        self._recent["targets"].remove(targets)
        scene, frame = from_scene(scene_message, self._model), FrameMessages(colour, None, infos[-1])

        def draw() -> Any:
            rgb = frame.frame().colour
            return (
                draw_scene(rgb, scene) if targets.problem else draw_selection(rgb, scene, to_selection(targets, scene))
            )

        lines = [str(scene.detections[each.detection]) for each in targets.targets]
        self.page.add(f"stamp {seconds(stamp):.3f}", lines, list(filter(None, [targets.problem])), draw)


def watch(model: Model, duration: float, namespace: str, path: Path) -> None:
    """Ctrl-C ends it early, and the report is still written."""
    with visiting():
        node, began = _Reporter(model, namespace), time.monotonic()
        with contextlib.suppress(KeyboardInterrupt):
            node.listen(duration)
        if not node.page.count and not node.nodes:
            raise InputError("no node was heard; check ROS_DOMAIN_ID, which the launch file prints, and --namespace")
        node.page.write(
            path, {"Watched for": f"{time.monotonic() - began:.0f} s", "Frames": node.page.count} | node.nodes
        )
