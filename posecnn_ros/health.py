"""Frames from which nothing should be concluded."""

import numpy as np

from posecnn_ros.frame import Frame

BLACK, WHITE = 10, 250  # levels
LEAST = 0.01  # share of the pixels that must say something
_GRID = np.s_[4::8, 4::8]


def frame_problem(frame: Frame) -> str:
    levels = frame.colour[_GRID]
    if np.count_nonzero(levels > BLACK) < LEAST * levels.size:
        return "the picture is black; check the light, the exposure and the lens"
    if np.count_nonzero(levels < WHITE) < LEAST * levels.size:
        return "the picture is saturated; lower the exposure"
    return depth_problem(frame.depth)


def depth_problem(depth: np.ndarray | None) -> str:
    if depth is not None and np.count_nonzero(depth[_GRID]) < LEAST * depth[_GRID].size:
        return "the depth image is empty; the camera is covered, or nearer than 0.2 m to all that it sees"
    return ""
