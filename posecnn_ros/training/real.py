"""Labelled frames and pasted cut-outs, in the form in which training takes synthetic shots."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from posecnn_ros.errors import FileError
from posecnn_ros.geometry.transforms import rigid
from posecnn_ros.objects.families import Member
from posecnn_ros.objects.model import Catalogue
from posecnn_ros.render.raster import all_moved, rasterise
from posecnn_ros.sources.inputs import stored_frames
from posecnn_ros.sources.stored import StoredFrame
from posecnn_ros.synthesis.pasting import Collage
from posecnn_ros.synthesis.scenes import CAMERA, Shot

HIDDEN = 0.015  # metres in front of a surface at which a reading hides it, as BOP has it


def labelled_frames(folders: Sequence[Path], catalogue: Catalogue) -> list[StoredFrame]:
    """The training frames that hold a known object."""
    ids, frames = {obj.obj_id for obj in catalogue.objects}, list[StoredFrame]()
    for folder in folders:
        held = [each for each in stored_frames(folder, "train") if any(truth.obj_id in ids for truth in each.truths())]
        if not held:
            raise FileError(folder, f"no frame holds an object numbered {', '.join(map(str, sorted(ids)))}")
        frames += held
    return frames


def _members(catalogue: Catalogue) -> dict[int, tuple[int, Member]]:
    return {member.obj.obj_id: (label, member) for label, family in enumerate(catalogue.families) for member in family}


def as_shot(stored: StoredFrame, catalogue: Catalogue) -> Shot:
    """Depth and outlines are rendered from the poses. The set's masks say what is hidden, or else its depth does."""
    masks, members = stored.masks(), _members(catalogue)
    frame, classes, poses = stored.frame(use_depth=masks is None), [], []
    nearest, instances = np.full(frame.colour.shape[:2], 1e9, np.float32), np.zeros(frame.colour.shape[:2], np.uint16)
    taught = np.zeros_like(nearest)
    for index, truth in enumerate(stored.truths()):
        if truth.obj_id in members:
            label, member = members[truth.obj_id]
            first, mesh = catalogue.shapes[label], member.obj.mesh
            depth = rasterise(all_moved(truth.T_camera_object, mesh.vertices), mesh.faces, frame.camera)[0]
            shows = (depth > 0) & (depth < nearest)
            if masks is not None:
                shows &= masks[index]
            elif frame.depth is not None:
                shows &= (frame.depth == 0) | (frame.depth > depth - HIDDEN)
            classes.append(label)
            poses.append(member.pose_of(first, truth.T_camera_object))
            nearest[shows], instances[shows] = depth[shows], len(poses)
            taught[shows] = depth[shows] * first.diameter / member.obj.diameter
    facts = np.array(classes), np.array(poses), np.zeros(3)
    return Shot(frame.colour, taught, instances, frame.camera, *facts, exhaustive=stored.exhaustive)


def collage_as_shot(collage: Collage, catalogue: Catalogue) -> Shot:
    """An object with no mesh is given a diameter of one, at the distance at which that spans its box."""
    members, classes, poses, depth = _members(catalogue), [], [], np.zeros(collage.instances.shape, np.float32)
    for index, placed in enumerate(collage.placed, 1):
        if (obj := placed.cutout.obj) is None or placed.T_camera_object is None:
            low, high = placed.box.reshape(2, 2)
            classes.append(len(catalogue.families) + catalogue.meshless.index(placed.cutout.name))
            poses.append(rigid(None, CAMERA.unproject((low + high - 1) / 2, CAMERA.fx / np.linalg.norm(high - low))))
        else:
            label, member = members[obj.obj_id]
            first, shows = catalogue.shapes[label], collage.instances == index
            classes.append(label)
            poses.append(member.pose_of(first, placed.T_camera_object))
            depth[shows] = placed.depth[shows] * first.diameter / obj.diameter
    return Shot(collage.colour, depth, collage.instances, CAMERA, np.array(classes), np.array(poses), np.zeros(3))
