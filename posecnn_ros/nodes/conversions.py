"""Arrays as standard messages, in agreement with cv_bridge and tf_transformations."""

from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, Quaternion, TransformStamped, Vector3
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from posecnn_ros.geometry.camera import Camera
from posecnn_ros.sources.messages import LAYOUTS


def header_at(stamp: float, frame_id: str) -> Header:
    sec, nanosec = divmod(round(stamp * 1e9), 10**9)
    return Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=frame_id)


def to_xyz(kind: Any, vector: Any) -> Any:
    """A Point or a Vector3."""
    return kind(x=float(vector[0]), y=float(vector[1]), z=float(vector[2]))


def to_pose(T: np.ndarray) -> Pose:
    return to_poses(T[None])[0]


def to_poses(transforms: np.ndarray) -> list[Pose]:
    turns = Rotation.from_matrix(transforms[:, :3, :3]).as_quat().tolist() if len(transforms) else []
    return [
        Pose(position=to_xyz(Point, place), orientation=Quaternion(x=x, y=y, z=z, w=w))
        for place, (x, y, z, w) in zip(transforms[:, :3, 3].tolist(), turns, strict=True)
    ]


def to_transform(header: Header, child: str, T_parent_child: np.ndarray) -> TransformStamped:
    message = TransformStamped(header=header, child_frame_id=child)
    message.transform.translation = to_xyz(Vector3, T_parent_child[:3, 3])
    message.transform.rotation = to_pose(T_parent_child).orientation
    return message


def to_image(header: Header, pixels: np.ndarray, encoding: str) -> Image:
    pixels = np.ascontiguousarray(pixels, "<" + LAYOUTS[encoding][0])
    message = Image(header=header, height=len(pixels), width=pixels.shape[1], encoding=encoding, step=pixels[0].nbytes)
    message.data.frombytes(pixels.data.cast("B"))
    return message


def to_camera_info(header: Header, camera: Camera) -> CameraInfo:
    K = camera.matrix
    message = CameraInfo(header=header, width=camera.width, height=camera.height, distortion_model="plumb_bob")
    message.d, message.k, message.r, message.p = [0.0] * 5, K.ravel(), np.eye(3).ravel(), (K @ np.eye(3, 4)).ravel()
    return message
