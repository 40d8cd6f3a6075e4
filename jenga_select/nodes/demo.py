"""Run the nodes on a small simulated stack: print its targets, clear it, and save a picture and a film."""

import contextlib
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from posecnn_jenga.msg import ArmStatus, GraspTargetArray
from posecnn_jenga.msg import Scene as SceneMessage
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from jenga_select.nodes.arm_node import STATUS
from jenga_select.nodes.sim_node import FILM
from jenga_select.nodes.target_messages import TARGETS, to_selection
from jenga_select.selection.overlay import draw_selection
from posecnn_ros.errors import InputError
from posecnn_ros.files import write_file, write_image
from posecnn_ros.nodes import names, tf
from posecnn_ros.nodes.context import CANNOT_START
from posecnn_ros.nodes.isolation import private_ros
from posecnn_ros.nodes.processes import running
from posecnn_ros.nodes.scene_messages import from_scene
from posecnn_ros.objects.model import load_model
from posecnn_ros.sources.messages import from_image, xyz

TIMEOUT = 420  # seconds for either half; the first run compiles the kernels
OBJECTS = 3
FILM_FPS = 12


class _Graph:
    """Child nodes, and the newest message on each topic watched."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack, self._processes = stack, list[Any]()
        self.node = rclpy.create_node("demo")
        stack.callback(self.node.destroy_node)
        self.latest: dict[str, Any] = {}
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.message.startswith(CANNOT_START):
                raise InputError(f"{status.name} {status.message}")

    def start(self, module: str, **parameters: Any) -> None:
        self._processes.append(self._stack.enter_context(running(module, parameters)))

    def watch(self, kind: Any, topic: str, qos: Any = 1) -> None:
        self.node.create_subscription(kind, topic, lambda message: self.latest.update({topic: message}), qos)

    def wait(self, done: Callable[[], Any]) -> None:
        deadline = time.monotonic() + TIMEOUT
        while not done():
            if time.monotonic() > deadline or any(process.poll() is not None for process in self._processes):
                raise InputError("the nodes did not get there; their messages above say why")
            rclpy.spin_once(self.node, timeout_sec=0.2)


def run_demo(out: Path, bag: Path | None) -> None:
    os.environ.update(private_ros("demo"))
    rclpy.init()
    try:
        print("Ranking the built-in stack. The first run also compiles the kernels, for about a minute.", flush=True)
        with contextlib.ExitStack() as stack:
            _rank(_Graph(stack), out / "demo.png", bag)
        print(f"Clearing a simulated stack of {OBJECTS} bricks.", flush=True)
        with contextlib.ExitStack() as stack:
            _clear(_Graph(stack), out / "demo.mp4")
    finally:
        rclpy.try_shutdown()


def _rank(graph: _Graph, picture: Path, bag: Path | None) -> None:
    for kind, topic in ((Image, names.COLOUR), (SceneMessage, names.SCENE), (GraspTargetArray, TARGETS)):
        graph.watch(kind, topic)
    graph.start("posecnn_ros.nodes.camera_node", source="demo", fps=3, hold=3600, record=bag or "")
    graph.start("posecnn_ros.nodes.posecnn_node")
    graph.start("jenga_select.nodes.selector_node")
    latest = graph.latest
    graph.wait(
        lambda: len(latest) == 3 and latest[TARGETS].targets and latest[TARGETS].header == latest[names.SCENE].header
    )

    targets = latest[TARGETS]
    print("rank  object  score  visible  grasp point in the camera's frame (m)")
    for each in targets.targets:
        point = "  ".join(f"{value:+.3f}" for value in xyz(each.grasp_pose.position))
        print(f"{each.rank:4}  {each.class_id:6}  {each.score:5.2f}  {each.visibility:7.2f}  {point}")
    print("refused:", ", ".join(sorted(each.reason for each in targets.refused)))
    scene = from_scene(latest[names.SCENE], load_model())
    write_image(picture, draw_selection(from_image(latest[names.COLOUR]), scene, to_selection(targets, scene)))
    print(f"saved {picture}")


def _clear(graph: _Graph, film: Path) -> None:
    latest, frames = graph.latest, list[np.ndarray]()
    graph.watch(GraspTargetArray, TARGETS)
    graph.watch(ArmStatus, STATUS, tf.latched())
    start = graph.node.create_client(Trigger, "arm/start")
    graph.start("jenga_select.nodes.sim_node", objects=OBJECTS, speed=3)
    graph.start("posecnn_ros.nodes.posecnn_node", use_sim_time=True)
    graph.start("jenga_select.nodes.selector_node", use_sim_time=True, cell="simulated")
    graph.start("jenga_select.nodes.arm_node", use_sim_time=True)
    graph.wait(lambda: len(latest) == 2 and start.service_is_ready())

    def started() -> bool:
        """The arm refuses until it has found the controller and the targets."""
        reply = start.call_async(Trigger.Request())
        rclpy.spin_until_future_complete(graph.node, reply, timeout_sec=5)
        time.sleep(0.2)
        return bool(reply.done() and reply.result().success)

    graph.wait(started)
    graph.wait(lambda: latest[STATUS].phase or latest[STATUS].outcome == "fault")
    graph.node.create_subscription(Image, FILM, lambda message: frames.append(from_image(message)), 5)
    while not latest[STATUS].outcome:
        before = latest[STATUS]
        graph.wait(lambda before=before: latest[STATUS] is not before)  # type: ignore[misc]
        if latest[STATUS].placed > before.placed:
            print(f"placed {latest[STATUS].placed} of {OBJECTS}", flush=True)
    graph.wait(lambda: frames)
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder) / film.name
        writer = cv2.VideoWriter(str(draft), cv2.VideoWriter.fourcc(*"mp4v"), FILM_FPS, frames[0].shape[1::-1])
        for frame in frames:
            writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
        writer.release()
        write_file(film, draft.read_bytes())
    print(f"saved {film}")
    if latest[STATUS].outcome != "empty":
        raise InputError(f"the stack was not cleared: {latest[STATUS].message}")
