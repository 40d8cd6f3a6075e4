"""Labelled frames of a BOP or YCB-Video set, in the form in which training takes synthetic ones."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from posecnn_ros.errors import FileError
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.render.raster import all_moved, rasterise
from posecnn_ros.sources.inputs import stored_frames
from posecnn_ros.sources.stored import StoredFrame
from posecnn_ros.synthesis.scenes import Shot

HIDDEN = 0.015  # metres in front of a surface at which a reading hides it, as BOP has it


def labelled_shots(folder: Path, objects: Sequence[KnownObject]) -> list[Callable[[], Shot]]:
    """For each training frame that holds one of `objects`, a function that reads it."""
    ids = {obj.obj_id for obj in objects}
    frames = [each for each in stored_frames(folder, "train") if any(truth.obj_id in ids for truth in each.truths())]
    if not frames:
        raise FileError(folder, f"no frame holds an object numbered {', '.join(map(str, sorted(ids)))}")
    return [partial(as_shot, each, objects) for each in frames]


def as_shot(stored: StoredFrame, objects: Sequence[KnownObject]) -> Shot:
    """Depth and outlines are rendered from the poses. The set's masks say what is hidden, or else its depth does."""
    masks, classes = stored.masks(), {obj.obj_id: index for index, obj in enumerate(objects)}
    frame = stored.frame(use_depth=masks is None)
    known = [(index, truth) for index, truth in enumerate(stored.truths()) if truth.obj_id in classes]
    nearest, instances = np.full(frame.colour.shape[:2], 1e9, np.float32), np.zeros(frame.colour.shape[:2], np.uint16)
    for label, (index, truth) in enumerate(known, 1):
        mesh = objects[classes[truth.obj_id]].mesh
        depth = rasterise(all_moved(truth.T_camera_object, mesh.vertices), mesh.faces, frame.camera)[0]
        shows = (depth > 0) & (depth < nearest)
        if masks is not None:
            shows &= masks[index]
        elif frame.depth is not None:
            shows &= (frame.depth == 0) | (frame.depth > depth - HIDDEN)
        nearest[shows], instances[shows] = depth[shows], label
    return Shot(
        frame.colour,
        nearest * (instances > 0),
        instances,
        frame.camera,
        np.array([classes[truth.obj_id] for _, truth in known]),
        np.array([truth.T_camera_object for _, truth in known]),
        np.zeros(3),
    )
