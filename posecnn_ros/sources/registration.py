"""Bring a sensor's images into one pinhole camera."""

import math
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from posecnn_ros.compiled import kernel
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.render.raster import moved, pixel, plus, ray


@kernel
def align_depth(depth: np.ndarray, source: Camera, T_target_source: np.ndarray, target: Camera) -> np.ndarray:
    """The depth that camera `target` would see. The nearest reading wins, and unreached pixels are 0."""
    aligned = np.zeros((target.height, target.width), np.float32)
    half = 0.55 * target.fx / source.fx  # a little over a source pixel, so that slopes leave no cracks
    for v in range(source.height):
        for u in range(source.width):
            if depth[v, u] > 0:
                p = moved(T_target_source, plus((0.0, 0.0, 0.0), depth[v, u], ray(source, u, v)))
                x, y = pixel(target, p)
                for row in range(max(math.ceil(y - half), 0), min(math.floor(y + half) + 1, target.height)):
                    for column in range(max(math.ceil(x - half), 0), min(math.floor(x + half) + 1, target.width)):
                        if p[2] > 0 and not 0 < aligned[row, column] < p[2]:
                            aligned[row, column] = p[2]
    return aligned


def undistorted(image: np.ndarray, camera: Camera, coefficients: Sequence[float]) -> np.ndarray:
    """Take lens distortion, given in OpenCV's order, out of colour or depth. The intrinsics stay as they are."""
    if not any(coefficients):
        return image
    how = cv2.INTER_LINEAR if image.ndim == 3 else cv2.INTER_NEAREST
    return cv2.remap(image, *_undistortion(camera, tuple(coefficients)), how)


def warm_up() -> None:
    """Compile or load the kernel now, so that no frame has to wait for that."""
    camera = Camera(1.0, 1.0, 1.0, 1.0, 2, 2)
    align_depth(np.zeros((2, 2), np.float32), camera, np.eye(4), camera)


@lru_cache(maxsize=2)
def _undistortion(camera: Camera, coefficients: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    K, size = camera.matrix, (camera.width, camera.height)
    return cv2.initUndistortRectifyMap(K, np.array(coefficients), np.eye(3), K, size, cv2.CV_32FC1)
