"""Spare the networks while a live camera shows the same picture."""

import time

import cv2
import numpy as np

from posecnn_ros.estimator import Estimator, Sighting
from posecnn_ros.frame import Frame, Scene
from posecnn_ros.refine.inputs import depth_tolerance

BLOCK = 8  # pixels along a side of the squares that are compared
CHANGE = 4  # levels of one square's mean: ten times a sensor's noise, or an edge of 50 that moves under a pixel
DEPTH_CHANGE = 0.05  # share of the depth readings
REFRESH = 2.0  # seconds after which the networks run anyway


class LiveEstimator:
    """Each pose is still tested against every frame. Frames that are identical give identical scenes."""

    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator
        self._key: tuple[Frame, np.ndarray, Sighting, float] | None = None  # the last frame that the networks saw

    def estimate(self, frame: Frame) -> Scene:
        means, now = _means(frame), time.monotonic()
        if self._key:
            before, means_before, sighting, when = self._key
            if now < when + REFRESH and _alike(before, frame) and cv2.norm(means, means_before, cv2.NORM_INF) <= CHANGE:
                return self._estimator.conclude(frame, self._estimator.retest(frame, sighting))
        self._key = frame, means, self._estimator.sight(frame), now
        return self._estimator.conclude(frame, self._key[2])


def _means(frame: Frame) -> np.ndarray:
    height, width = (max(side // BLOCK, 1) for side in frame.colour.shape[:2])
    return cv2.resize(frame.colour[: height * BLOCK, : width * BLOCK], (width, height), interpolation=cv2.INTER_AREA)


def _alike(before: Frame, frame: Frame) -> bool:
    if before.camera != frame.camera or before.depth is None or frame.depth is None:
        return before.camera == frame.camera and before.depth is frame.depth
    old, new = before.depth[::BLOCK, ::BLOCK], frame.depth[::BLOCK, ::BLOCK]
    return bool(np.mean(np.abs(new - old) > 2 * depth_tolerance(old)) < DEPTH_CHANGE)
