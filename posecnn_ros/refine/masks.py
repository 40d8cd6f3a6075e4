"""Which object each pixel shows, given the final poses."""

import numpy as np

from posecnn_ros.compiled import kernel
from posecnn_ros.refine.inputs import Images, Shape, depth_tolerance
from posecnn_ros.refine.samples import in_object_frame, near_mask
from posecnn_ros.render.patch import render_patch
from posecnn_ros.render.raster import moved, plus, ray


@kernel
def draw_visible(
    instances: np.ndarray, nearest: np.ndarray, label: int, images: Images, shape: Shape, T: np.ndarray, owner: int
) -> None:
    """Write `label` where the object shows. `nearest` is the depth of what was drawn before.

    The sensor's depth says where something unknown covers it, and the votes do where there is no reading.
    """
    camera = images.camera
    patch = render_patch(shape.vertices, shape.faces, T, camera, 3 * max(camera.width, camera.height))
    for v in range(max(patch.top, 0), min(patch.top + patch.depth.shape[0], camera.height)):
        for u in range(max(patch.left, 0), min(patch.left + patch.depth.shape[1], camera.width)):
            z = patch.depth[v - patch.top, u - patch.left]
            if z == 0 or z >= nearest[v, u]:
                continue
            sensed, tolerance = images.depth[v, u], depth_tolerance(z)
            shows = sensed > z - 1.5 * tolerance or near_mask(images, owner, u, v)
            if shows and 0 < sensed <= z - 1.5 * tolerance:
                # Stereo fills in narrow holes, so a reading inside the object's box is still the object.
                p = moved(shape.T_box_object, in_object_frame(T, plus((0.0, 0.0, 0.0), sensed, ray(camera, u, v))))
                for axis in range(3):
                    shows &= abs(p[axis]) < shape.size[axis] / 2 + tolerance
            nearest[v, u], instances[v, u] = z, label if shows else 0
