"""Colours and captions for a selection."""

import cv2
import numpy as np

from jenga_select.selection.reasons import Reason
from jenga_select.selection.selector import Selection
from posecnn_ros.frame import Scene
from posecnn_ros.geometry.transforms import move
from posecnn_ros.overlay import Colour, draw_scene

FIRST, TARGET, LOW, REFUSED = (40, 255, 70), (255, 225, 30), (70, 160, 255), (255, 80, 80)


def styles(selection: Selection) -> list[tuple[Colour, str]]:
    """For each detection, its rank or the reason it was refused."""
    by_index = {i: (LOW if why is Reason.LOW else REFUSED, why.value) for i, why in selection.refused.items()}
    for rank, target in enumerate(selection.targets, 1):
        by_index[target.detection] = (FIRST if rank == 1 else TARGET, f"#{rank}")
    return [by_index[i] for i in range(len(by_index))]


def contacts(T_frame_tool: np.ndarray, width: float) -> np.ndarray:
    """A line (4, 3) that runs up one finger, across, and down the other."""
    x, z = width / 2, -0.08
    return move(T_frame_tool, np.array([(-x, 0, 0), (-x, 0, z), (x, 0, z), (x, 0, 0)]))


def draw_selection(colour: np.ndarray, scene: Scene, selection: Selection) -> np.ndarray:
    chosen = styles(selection)
    # A caption on a sliver would hide its neighbours.
    shown = [
        (ink, text if seen > 0.4 else "") for (ink, text), seen in zip(chosen, selection.visibilities, strict=True)
    ]
    picture = colour.copy()
    for target in selection.targets:
        line = scene.camera.project(contacts(target.T_camera_tool, target.width)).astype(np.int32)
        cv2.polylines(picture, [line], False, chosen[target.detection][0], 2, cv2.LINE_AA)
    return draw_scene(picture, scene, shown)
