"""Standard ROS messages as arrays, in agreement with cv_bridge and tf_transformations.

Only their fields are used, so they may come from rclpy or from a bag.
"""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from posecnn_ros.errors import InputError
from posecnn_ros.files import decode_image
from posecnn_ros.frame import depth_in_metres
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.tree import TransformTree
from posecnn_ros.sources.capture import ImuSample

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
FARTHEST = 1e8  # metres; the earth fits in that
_METRES = {"16UC1": 0.001, "mono16": 0.001, "32FC1": 1.0}  # per unit, by REP 118


def seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def xyz(message: Any) -> np.ndarray:
    return np.array([message.x, message.y, message.z])


def imu_sample(message: Any) -> ImuSample:
    readings = xyz(message.linear_acceleration), xyz(message.angular_velocity)
    return ImuSample(seconds(message.header.stamp), *readings, message.header.frame_id)


def from_pose(position: Any, q: Any) -> np.ndarray:
    """The two halves of a Pose or of a Transform."""
    return from_poses([(position, q)])[0]


def from_poses(halves: Iterable[tuple[Any, Any]]) -> np.ndarray:
    numbers = np.reshape([(p.x, p.y, p.z, q.x, q.y, q.z, q.w) for p, q in halves], (-1, 7)).astype(float)
    if not ((np.abs(numbers) < FARTHEST).all() and (np.abs(np.linalg.norm(numbers[:, 3:], axis=1) - 1) < 0.01).all()):
        raise InputError("a pose needs a finite position and a quaternion of unit length")
    poses = np.tile(np.eye(4), (len(numbers), 1, 1))
    if len(numbers):
        poses[:, :3, :3], poses[:, :3, 3] = Rotation.from_quat(numbers[:, 3:]).as_matrix(), numbers[:, :3]
    return poses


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


def distortion_of(info: Any) -> list[float]:
    """In OpenCV's order."""
    coefficients = [float(each) for each in info.d]
    known = info.distortion_model in ("plumb_bob", "rational_polynomial") and len(coefficients) in (4, 5, 8)
    if any(coefficients) and not (known and np.isfinite(coefficients).all()):
        raise InputError(f"cannot undo the distortion {info.distortion_model!r} with coefficients {coefficients}")
    return coefficients


def is_depth(image: Any) -> bool:
    return (image.encoding if hasattr(image, "encoding") else image.format.partition(";")[0]) in _METRES


def from_depth(message: Any) -> np.ndarray:
    """Of an Image, or of a CompressedImage from compressed_depth_image_transport."""
    if hasattr(message, "encoding"):
        return depth_in_metres(from_image(message, _METRES), _METRES[message.encoding])
    data = np.frombuffer(message.data, np.uint8)
    start = 12 * ("compressedDepth" in message.format)  # a header: the method, then two numbers
    raw = _decoded(data[start:], message.format, cv2.IMREAD_UNCHANGED)
    if start and message.format.startswith("32FC1"):  # stored as the inverse of depth
        scale, offset = data[4:12].view("<f4")
        return depth_in_metres(np.divide(scale, raw - offset, out=np.zeros(raw.shape, "f4"), where=raw > 0), 1.0)
    return depth_in_metres(raw, _METRES["16UC1"])


def from_colour(message: Any) -> np.ndarray:
    """Of an Image or a CompressedImage."""
    if not hasattr(message, "encoding"):
        return _decoded(np.frombuffer(message.data, np.uint8), message.format, cv2.IMREAD_COLOR_RGB)
    pixels = from_image(message, ["rgb8", *_TO_RGB])
    return pixels if message.encoding == "rgb8" else cv2.cvtColor(pixels, _TO_RGB[message.encoding])


def _decoded(data: np.ndarray, form: str, flags: int) -> np.ndarray:
    try:
        return decode_image(data, flags)
    except (ValueError, cv2.error) as error:
        raise InputError(f"cannot read the {form!r} image: {error}") from error


def add_transforms(tree: TransformTree, message: Any, static: bool) -> None:
    """Those of a TFMessage. One that is not a pose raises an error, after the others have been added."""
    bad = []
    for each in message.transforms:
        try:
            T = from_pose(each.transform.translation, each.transform.rotation)
            tree.add(each.header.frame_id, each.child_frame_id, T, None if static else seconds(each.header.stamp))
        except InputError as error:
            bad.append(f"the transform of {each.child_frame_id}: {error}")
    if bad:
        raise InputError(bad[0])
