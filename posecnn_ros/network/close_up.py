"""Cut the square that the surface network sees, in the same way for training and for inference."""

import math

import cv2
import numpy as np

from posecnn_ros.network.layout import CLOSE_UP, CLOSE_UP_SPAN


def framing(centre: np.ndarray, size: float, roll: float = 0.0) -> np.ndarray:
    """The 2x3 map from a close-up's pixels to the picture's, for an object `size` pixels in diameter."""
    cosine, sine = math.cos(roll), math.sin(roll)
    linear = CLOSE_UP_SPAN * size / CLOSE_UP * np.array([(cosine, -sine), (sine, cosine)])
    return np.column_stack([linear, centre - linear.sum(1) * (CLOSE_UP - 1) / 2])


def regridded(frame: np.ndarray, stride: float) -> np.ndarray:
    """The same map from cells that are `stride` pixels wide."""
    return np.column_stack([stride * frame[:, :2], frame[:, 2] + frame[:, :2].sum(1) * (stride - 1) / 2])


def close_up(colour: np.ndarray, frame: np.ndarray, side: int = CLOSE_UP) -> np.ndarray:
    """A large object is sampled finely and then averaged, or its texture would alias."""
    times = min(max(round(math.hypot(*frame[:, 0]) - 0.25), 1), 6)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine = cv2.warpAffine(colour, regridded(frame, 1 / times), (times * side,) * 2, flags=flags)
    return cv2.resize(fine, (side, side), interpolation=cv2.INTER_AREA)
