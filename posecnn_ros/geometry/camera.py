"""The pinhole camera. Pixel centres lie at whole coordinates, as in OpenCV and ROS."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from posecnn_ros.errors import InputError
from posecnn_ros.files import MAX_PIXELS

MIN_SIDE, MAX_ASPECT = 16, 8
MAX_HALF_VIEW = math.radians(70)
CAMERA_LINK = "camera_link"  # the body frame, as realsense-ros names it
# An optical frame (x right, y down, z forward) in its body frame (x forward, y left, z up), by REP 103.
T_LINK_OPTICAL = np.array([(0.0, 0, 1, 0), (-1, 0, 0, 0), (0, -1, 0, 0), (0, 0, 0, 1)])


class Camera(NamedTuple):
    """A named tuple, so that compiled kernels take it as it is."""

    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int

    @classmethod
    def from_matrix(cls, K: ArrayLike, width: int, height: int) -> "Camera":
        """Check and convert intrinsics that came from outside."""
        fx, _, cx, _, fy, cy, *_ = np.asarray(K, float).reshape(9).tolist()
        if width * height > MAX_PIXELS or min(width, height) < max(MIN_SIDE, max(width, height) / MAX_ASPECT):
            limits = f"at most {MAX_PIXELS} pixels, and sides of at least {MIN_SIDE} and within 1 to {MAX_ASPECT}"
            raise InputError(f"a {width}x{height} image is outside the limits: {limits}")
        shortest = max(width, height) / 2 / math.tan(MAX_HALF_VIEW)
        if not (shortest < fx < 1e5 and shortest < fy < 1e5 and 0 < cx < width and 0 < cy < height):
            raise InputError(
                f"fx={fx:g}, fy={fy:g}, cx={cx:g}, cy={cy:g} are not the intrinsics, "
                f"in pixels, of a {width}x{height} image"
            )
        return cls(fx, fy, cx, cy, int(width), int(height))

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def resized(self, width: int, height: int) -> "Camera":
        sx, sy = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return Camera(self.fx * sx, self.fy * sy, cx, cy, width, height)

    def project(self, points: np.ndarray) -> np.ndarray:
        return points[..., :2] / points[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def unproject(self, pixels: np.ndarray, depth: np.ndarray) -> np.ndarray:
        xy = (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
        return np.concatenate([xy, np.ones_like(xy[..., :1])], -1) * depth[..., None]
