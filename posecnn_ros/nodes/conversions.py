"""Standard messages to arrays and back, in agreement with cv_bridge and tf_transformations."""

import array
from typing import Any

import cv2
import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, Quaternion, TransformStamped, Vector3
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from posecnn_ros.errors import InputError
from posecnn_ros.frame import Frame, depth_in_metres
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import rigid
from posecnn_ros.sources.registration import undistorted

_LAYOUTS = {
    "rgb8": ("u1", 3),
    "bgr8": ("u1", 3),
    "rgba8": ("u1", 4),
    "bgra8": ("u1", 4),
    "mono8": ("u1", 1),
    "mono16": ("u2", 1),
    "16UC1": ("u2", 1),
    "32FC1": ("f4", 1),
}
_TO_RGB = {
    "bgr8": cv2.COLOR_BGR2RGB,
    "rgba8": cv2.COLOR_RGBA2RGB,
    "bgra8": cv2.COLOR_BGRA2RGB,
    "mono8": cv2.COLOR_GRAY2RGB,
}
_METRES = {"16UC1": 0.001, "mono16": 0.001, "32FC1": 1.0}  # per unit, by REP 118


def seconds(stamp: Time) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def header_at(stamp: float, frame_id: str) -> Header:
    sec, nanosec = divmod(round(stamp * 1e9), 10**9)
    return Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=frame_id)


def xyz(message: Any) -> np.ndarray:
    return np.array([message.x, message.y, message.z])


def to_xyz(kind: Any, vector: Any) -> Any:
    """A Point or a Vector3."""
    return kind(x=float(vector[0]), y=float(vector[1]), z=float(vector[2]))


def to_pose(T: np.ndarray) -> Pose:
    x, y, z, w = Rotation.from_matrix(T[:3, :3]).as_quat().tolist()
    return Pose(position=to_xyz(Point, T[:3, 3]), orientation=Quaternion(x=x, y=y, z=z, w=w))


def from_pose(position: Any, q: Quaternion) -> np.ndarray:
    """The two halves of a Pose or of a Transform."""
    quaternion = np.array([q.x, q.y, q.z, q.w])
    if not (abs(np.linalg.norm(quaternion) - 1) < 0.01 and np.isfinite(xyz(position)).all()):
        raise InputError("a pose needs a finite position and a quaternion of unit length")
    return rigid(Rotation.from_quat(quaternion).as_matrix(), xyz(position))


def to_transform(header: Header, child: str, T_parent_child: np.ndarray) -> TransformStamped:
    message = TransformStamped(header=header, child_frame_id=child)
    message.transform.translation = to_xyz(Vector3, T_parent_child[:3, 3])
    message.transform.rotation = to_pose(T_parent_child).orientation
    return message


def to_image(header: Header, pixels: np.ndarray, encoding: str) -> Image:
    pixels = np.ascontiguousarray(pixels, "<" + _LAYOUTS[encoding][0])
    message = Image(header=header, height=len(pixels), width=pixels.shape[1], encoding=encoding, step=pixels[0].nbytes)
    message.data = array.array("B", pixels.tobytes())
    return message


def from_image(message: Image, encodings: Any = _LAYOUTS) -> np.ndarray:
    """The pixels, as a view where their layout allows."""
    if message.encoding not in encodings:
        raise InputError(f"the image's encoding is {message.encoding!r}, not one of {', '.join(encodings)}")
    code, channels = _LAYOUTS[message.encoding]
    dtype = np.dtype((">" if message.is_bigendian else "<") + code)
    height, width, step = message.height, message.width, message.step
    if not 0 < width * channels * dtype.itemsize <= step or not 0 < height * step <= len(message.data):
        raise InputError(
            f"{len(message.data)} bytes in rows of {step} are not a {width}x{height} {message.encoding} image"
        )
    strides = (step, channels * dtype.itemsize, dtype.itemsize)
    pixels = np.ascontiguousarray(np.ndarray((height, width, channels), dtype, message.data, 0, strides), code)
    return pixels[..., 0] if channels == 1 else pixels


def to_camera_info(header: Header, camera: Camera) -> CameraInfo:
    K = camera.matrix
    message = CameraInfo(header=header, width=camera.width, height=camera.height, distortion_model="plumb_bob")
    message.d, message.k, message.r, message.p = [0.0] * 5, K.ravel(), np.eye(3).ravel(), (K @ np.eye(3, 4)).ravel()
    return message


def from_camera_info(message: CameraInfo) -> Camera:
    return Camera.from_matrix(message.k, message.width, message.height)


def from_depth(message: Image) -> np.ndarray:
    return depth_in_metres(from_image(message, _METRES), _METRES[message.encoding])


def from_colour(message: Image) -> np.ndarray:
    pixels = from_image(message, ["rgb8", *_TO_RGB])
    return pixels if message.encoding == "rgb8" else cv2.cvtColor(pixels, _TO_RGB[message.encoding])


def to_frame(colour: Image | None, depth: Image | None, info: CameraInfo) -> Frame:
    """With no colour image the frame is black."""
    camera = from_camera_info(info)
    rgb = from_colour(colour) if colour else np.zeros((camera.height, camera.width, 3), np.uint8)
    if depth and depth.header.frame_id != (colour or info).header.frame_id:
        raise InputError(f"the depth is in frame {depth.header.frame_id!r}: it must be aligned to the colour")
    known = (info.distortion_model, len(info.d)) in (("plumb_bob", 5), ("rational_polynomial", 8))
    if any(info.d) and not (known and np.isfinite(info.d).all()):
        raise InputError(f"cannot undo the distortion {info.distortion_model!r} with coefficients {list(info.d)}")
    return undistorted(Frame(rgb, from_depth(depth) if depth else None, camera), info.d)
