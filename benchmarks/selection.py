"""Time the choice of targets among many objects."""

from functools import partial
from pathlib import Path

import numpy as np
from common import Rows, milliseconds

from jenga_select.selection.selector import Selector
from posecnn_ros.frame import Detection, Scene
from posecnn_ros.geometry.transforms import look_at, rigid
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.model import load_model
from posecnn_ros.refine.masks import scene_of
from posecnn_ros.render.raster import all_moved, rasterise
from posecnn_ros.synthesis.scenes import CAMERA

GRIDS = {10: (2, 5), 100: (7, 15), 1000: (22, 46)}


def _layer(brick: KnownObject, count: int) -> tuple[Scene, np.ndarray]:
    """The worst case: all lie in the top layer and in full view, so all must be compared."""
    grid, pitch = np.array(GRIDS[count]), brick.size[:2] + 0.005
    T_camera_world = look_at(np.array([0, -0.3, 1.7]) * (grid * pitch).max(), np.zeros(3))
    places = (np.indices(GRIDS[count]).reshape(2, -1).T[:count] - (grid - 1) / 2) * pitch
    found = [Detection(brick, T_camera_world @ rigid(None, (*xy, 0)), 0.9) for xy in places]
    points = np.concatenate([all_moved(each.T_camera_object, brick.mesh.vertices) for each in found])
    faces = np.concatenate([brick.mesh.faces + i * len(brick.mesh.vertices) for i in range(count)])
    depth = rasterise(points, faces, CAMERA)[0]
    rays = CAMERA.unproject(np.indices(depth.shape)[::-1].transpose(1, 2, 0), np.ones(depth.shape))
    up = T_camera_world[:3, 2]
    floor = (T_camera_world[:3, 3] @ up - brick.size[2] / 2) / (rays @ up)
    depth = np.where(depth > 0, depth, floor).astype(np.float32)
    return Scene(found, scene_of(found, depth, CAMERA).instances, depth, CAMERA), up


def measure(shared: Path) -> Rows:
    model = load_model()
    selector = Selector(model)
    for count in GRIDS:
        select = partial(selector.select, *_layer(model.objects[0], count))
        median = np.median([milliseconds(select) for _ in range(31)])
        yield f"selection among {count} objects", {"median_ms": round(median, 2), "targets": len(select().targets)}
