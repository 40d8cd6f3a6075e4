"""Run the three nodes on the built-in stack, print the targets, and save their picture."""

import contextlib
import os
import time
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from posecnn_jenga.msg import GraspTargetArray
from posecnn_jenga.msg import Scene as SceneMessage
from sensor_msgs.msg import Image

from jenga_select.nodes.target_messages import TARGETS
from jenga_select.selection.overlay import draw_selection
from jenga_select.selection.selector import Reason, Selection, Target
from posecnn_ros.errors import InputError
from posecnn_ros.files import write_image
from posecnn_ros.nodes import conversions, names
from posecnn_ros.nodes.isolation import private_ros
from posecnn_ros.nodes.processes import running
from posecnn_ros.nodes.scene_messages import from_scene
from posecnn_ros.objects.model import load_model

TIMEOUT = 300  # seconds; the first run compiles the kernels


def run_demo(out: Path) -> None:
    os.environ.update(private_ros("demo"))
    print("Starting the nodes. The first run also compiles the kernels, which takes about a minute.", flush=True)
    latest: dict[str, Any] = {}
    with contextlib.ExitStack() as stack:
        rclpy.init()
        stack.callback(rclpy.try_shutdown)
        node = rclpy.create_node("demo")
        for kind, topic in ((Image, names.COLOUR), (SceneMessage, names.SCENE), (GraspTargetArray, TARGETS)):
            node.create_subscription(kind, topic, lambda message, topic=topic: latest.update({topic: message}), 1)
        processes = [
            stack.enter_context(running("posecnn_ros.nodes.camera_node", {"source": "demo", "fps": 5, "hold": 3600})),
            stack.enter_context(running("posecnn_ros.nodes.posecnn_node")),
            stack.enter_context(running("jenga_select.nodes.selector_node")),
        ]
        deadline = time.monotonic() + TIMEOUT
        while not (
            len(latest) == 3 and latest[TARGETS].targets and latest[TARGETS].header == latest[names.SCENE].header
        ):
            if time.monotonic() > deadline or any(process.poll() is not None for process in processes):
                raise InputError("the nodes gave no targets; their messages above say why")
            rclpy.spin_once(node, timeout_sec=0.2)

    targets = latest[TARGETS]
    print("rank  object  score  visible  grasp point in the camera's frame (m)")
    for each in targets.targets:
        point = "  ".join(f"{value:+.3f}" for value in conversions.xyz(each.grasp_pose.position))
        print(f"{each.rank:4}  {each.class_id:6}  {each.score:5.2f}  {each.visibility:7.2f}  {point}")
    print("refused:", ", ".join(sorted(each.reason for each in targets.refused)))
    scene = from_scene(latest[names.SCENE], load_model())
    write_image(
        out / "demo.png", draw_selection(conversions.from_image(latest[names.COLOUR]), scene, _selection(targets))
    )
    print(f"saved {out / 'demo.png'}")


def _selection(message: GraspTargetArray) -> Selection:
    visible = {each.detection: each.visibility for each in [*message.targets, *message.refused]}
    return Selection(
        [
            Target(
                each.detection,
                conversions.from_pose(each.grasp_pose.position, each.grasp_pose.orientation),
                each.grasp_width,
            )
            for each in message.targets
        ],
        {each.detection: Reason(each.reason) for each in message.refused},
        np.array([visible[index] for index in range(len(visible))]),
        np.zeros(len(visible)),
        conversions.xyz(message.up),
    )
