"""Helpers that several test files share."""

import json
import time

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from posecnn_ros.geometry.transforms import move, rigid

HALF_TURNS = [np.diag(signs) for signs in ((1, 1, 1, 1), (1, -1, -1, 1), (-1, 1, -1, 1), (-1, -1, 1, 1))]
BRICK_CORNERS = np.array(np.meshgrid((-0.12, 0.12), (-0.0575, 0.0575), (-0.0355, 0.0355))).reshape(3, -1).T


def random_pose(rng, spread=1.0):
    return rigid(Rotation.from_quat(rng.normal(size=4)).as_matrix(), rng.normal(0, spread, 3))


def brick_error(found, truths):
    """The worst corner's distance from that of the nearest true brick, in metres."""
    return min(
        np.linalg.norm(move(found, BRICK_CORNERS) - move(true @ flip, BRICK_CORNERS), axis=1).max()
        for true in np.reshape(truths, (-1, 4, 4))
        for flip in HALF_TURNS
    )


def write_bop(folder, capture, depth_scale=1.0):
    """A dataset of one frame, number 7 of scene 3."""
    scene, frame = folder / "test" / "000003", capture.frame
    for name, image in (("rgb", frame.colour[..., ::-1]), ("depth", np.uint16(frame.depth * 1000 / depth_scale + 0.5))):
        (scene / name).mkdir(parents=True)
        cv2.imwrite(str(scene / name / "000007.png"), image)
    camera = {"cam_K": frame.camera.matrix.ravel().tolist(), "depth_scale": depth_scale}
    (scene / "scene_camera.json").write_text(json.dumps({"7": camera}, indent=1))
    (scene / "scene_imu.json").write_text(
        json.dumps({"7": {"linear_acceleration": capture.imu[0].acceleration.tolist()}})
    )
    return scene


def spin_until(node, done, timeout=120, each=None):
    """Serve the node until `done` gives something, calling `each` ten times a second."""
    import rclpy

    deadline, due = time.monotonic() + timeout, 0
    while not (result := done()):
        assert time.monotonic() < deadline, "timed out"
        if each and time.monotonic() > due:
            each()
            due = time.monotonic() + 0.1
        rclpy.spin_once(node, timeout_sec=0.02)
    return result


def collect(node, kind, topic, qos=20):
    messages = []
    node.create_subscription(kind, topic, messages.append, qos)
    return messages


def write_video(folder, frames):
    """One BOP scene, with no labels."""
    for name in ("rgb", "depth"):
        (folder / name).mkdir(parents=True)
    for number, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"rgb/{number:06d}.png"), frame.colour[..., ::-1])
        cv2.imwrite(str(folder / f"depth/{number:06d}.png"), np.uint16(frame.depth * 1000 + 0.5))
    cameras = {n: {"cam_K": frame.camera.matrix.ravel().tolist(), "depth_scale": 1} for n, frame in enumerate(frames)}
    (folder / "scene_camera.json").write_text(json.dumps(cameras))
    return folder
