"""Draw poses on the picture they came from."""

from collections.abc import Sequence

import cv2
import numpy as np

from posecnn_ros.frame import Scene
from posecnn_ros.geometry.transforms import move

Colour = tuple[int, int, int]
BLOB = (255, 255, 255)
_PALETTE = [(255, 99, 71), (65, 182, 255), (255, 205, 40), (90, 220, 120), (200, 120, 255), (40, 225, 215)]


def score_styles(scene: Scene) -> list[tuple[Colour, str]]:
    return [(_PALETTE[i % len(_PALETTE)], f"{found.score:.2f}") for i, found in enumerate(scene.detections)]


def draw_scene(colour: np.ndarray, scene: Scene, styles: Sequence[tuple[Colour, str]] | None = None) -> np.ndarray:
    """Tint and outline each detection's visible part, and caption it: by default with its score."""
    styles = [*(styles or score_styles(scene)), *((BLOB, f"{blob.name} {blob.score:.2f}") for blob in scene.blobs)]
    centres = [scene.camera.project(move(found.T_camera_object, found.obj.centre)) for found in scene.detections]
    centres += [
        np.argwhere(scene.instances == label).mean(0)[::-1] for label in range(len(centres) + 1, len(styles) + 1)
    ]
    inks = np.array([(0, 0, 0), *(ink for ink, _ in styles)], np.uint8)[scene.instances]
    border = cv2.morphologyEx(scene.instances, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    opacity = ((scene.instances > 0) * np.where(border, 0.9, 0.22)).astype(np.float32)
    picture = cv2.blendLinear(inks, colour, opacity, 1 - opacity)
    scale = scene.camera.fx / 1500
    for at, (_, caption) in zip(centres, styles, strict=True):
        (width, height), _ = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
        if caption and np.abs(at).max() < 1e4:
            x, y = int(at[0] - width / 2), int(at[1])
            cv2.rectangle(picture, (x - 2, y + 3), (x + width + 2, y - height - 2), (20, 20, 20), cv2.FILLED)
            cv2.putText(picture, caption, (x, y), cv2.FONT_HERSHEY_SIMPLEX, scale, (255, 255, 255), 1, cv2.LINE_AA)
    return picture
