"""Real objects cut out of real pictures."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from posecnn_ros.errors import FileError
from posecnn_ros.files import read_image
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.sources.inputs import stored_frames
from posecnn_ros.sources.stored import StoredFrame

FOLDER = "cutouts"  # in a dataset; it has a folder of transparent pictures for each object with no mesh
LEAST_VISIBLE = 0.85
MOST = 2000  # kept for each source
T = TypeVar("T")


class Cutout(NamedTuple):
    """One of a known object also has the camera of its own small picture, and its pose."""

    name: str
    picture: np.ndarray  # RGBA
    obj: KnownObject | None = None
    camera: Camera | None = None
    T_camera_object: np.ndarray | None = None


def cut(colour: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, int, int]:
    """The mask's box, with a margin, as RGBA; and its left and top."""
    left, top, width, height = cv2.boundingRect(cv2.dilate(mask.astype(np.uint8), np.ones((7, 7), np.uint8)))
    window = np.s_[top : top + height, left : left + width]
    return np.dstack([colour[window], mask[window] * np.uint8(255)]), left, top


def read_cutouts(root: Path, objects: list[KnownObject]) -> list[Cutout]:
    """Those that a dataset holds as pictures, and those of `objects` that its labelled frames show nearly whole."""
    found = []
    for folder in sorted((root / FOLDER).glob("*/")):
        for file in _spread(sorted(folder.glob("*.png"))):
            picture = read_image(file, cv2.IMREAD_UNCHANGED)
            if picture.shape[2:] != (4,) or picture.dtype != np.uint8 or picture[..., 3].max() < 128:
                raise FileError(file, "a cut-out needs 8 bits a channel, and an alpha channel that marks the object")
            found.append(Cutout(folder.name, cv2.cvtColor(picture, cv2.COLOR_BGRA2RGBA)))
    if objects and not (found and not any(root.glob("train*"))):
        posed = [
            each for stored in _spread(stored_frames(root, "train"), MOST // 5) for each in _posed(stored, objects)
        ]
        found += _spread(posed)
    if not found:
        raise FileError(root, f"it has no {FOLDER}/NAME/*.png, and no mask of a known object that shows nearly whole")
    return found


def _spread(items: Sequence[T], most: int = MOST) -> list[T]:
    return list(items)[:: len(items) // most + 1]


def _posed(stored: StoredFrame, objects: list[KnownObject]) -> list[Cutout]:
    frame, by_id, found = stored.frame(use_depth=False), {obj.obj_id: obj for obj in objects}, []
    for truth, mask in zip(stored.truths(), stored.masks() or (), strict=False):
        if truth.obj_id in by_id and truth.visible >= LEAST_VISIBLE and mask.any():
            (picture, left, top), obj, whole = cut(frame.colour, mask), by_id[truth.obj_id], frame.camera
            camera = Camera(whole.fx, whole.fy, whole.cx - left, whole.cy - top, picture.shape[1], picture.shape[0])
            found.append(Cutout(obj.name, picture, obj, camera, truth.T_camera_object))
    return found
