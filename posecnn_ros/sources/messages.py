"""Standard ROS messages as arrays, in agreement with cv_bridge and tf_transformations.

Only their fields are used, so they may come from rclpy or from a bag.
"""

from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from posecnn_ros.errors import InputError
from posecnn_ros.frame import Frame, depth_in_metres
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import rigid
from posecnn_ros.sources.capture import ImuSample
from posecnn_ros.sources.registration import undistorted

LAYOUTS = {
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


def seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def xyz(message: Any) -> np.ndarray:
    return np.array([message.x, message.y, message.z])


def imu_sample(message: Any) -> ImuSample:
    return ImuSample(seconds(message.header.stamp), xyz(message.linear_acceleration), xyz(message.angular_velocity))


def from_pose(position: Any, q: Any) -> np.ndarray:
    """The two halves of a Pose or of a Transform."""
    quaternion = np.array([q.x, q.y, q.z, q.w])
    if not (abs(np.linalg.norm(quaternion) - 1) < 0.01 and np.isfinite(xyz(position)).all()):
        raise InputError("a pose needs a finite position and a quaternion of unit length")
    return rigid(Rotation.from_quat(quaternion).as_matrix(), xyz(position))


def from_image(message: Any, encodings: Any = LAYOUTS) -> np.ndarray:
    """The pixels, as a view where their layout allows."""
    if message.encoding not in encodings:
        raise InputError(f"the image's encoding is {message.encoding!r}, not one of {', '.join(encodings)}")
    code, channels = LAYOUTS[message.encoding]
    dtype = np.dtype((">" if message.is_bigendian else "<") + code)
    height, width, step = message.height, message.width, message.step
    if not 0 < width * channels * dtype.itemsize <= step or not 0 < height * step <= len(message.data):
        raise InputError(
            f"{len(message.data)} bytes in rows of {step} are not a {width}x{height} {message.encoding} image"
        )
    strides = (step, channels * dtype.itemsize, dtype.itemsize)
    pixels = np.ascontiguousarray(np.ndarray((height, width, channels), dtype, message.data, 0, strides), code)
    return pixels[..., 0] if channels == 1 else pixels


def from_camera_info(message: Any) -> Camera:
    return Camera.from_matrix(message.k, message.width, message.height)


def from_depth(message: Any) -> np.ndarray:
    return depth_in_metres(from_image(message, _METRES), _METRES[message.encoding])


def from_colour(message: Any) -> np.ndarray:
    pixels = from_image(message, ["rgb8", *_TO_RGB])
    return pixels if message.encoding == "rgb8" else cv2.cvtColor(pixels, _TO_RGB[message.encoding])


def to_frame(colour: Any, depth: Any, info: Any) -> Frame:
    """With no colour image the frame is black."""
    camera = from_camera_info(info)
    rgb = from_colour(colour) if colour else np.zeros((camera.height, camera.width, 3), np.uint8)
    if depth and depth.header.frame_id != (colour or info).header.frame_id:
        raise InputError(f"the depth is in frame {depth.header.frame_id!r}: it must be aligned to the colour")
    known = (info.distortion_model, len(info.d)) in (("plumb_bob", 5), ("rational_polynomial", 8))
    if any(info.d) and not (known and np.isfinite(info.d).all()):
        raise InputError(f"cannot undo the distortion {info.distortion_model!r} with coefficients {list(info.d)}")
    return undistorted(Frame(rgb, from_depth(depth) if depth else None, camera), info.d)
