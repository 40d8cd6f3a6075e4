"""JENGA's visibility: the visible mask's area over the area of the whole rendered outline."""

import cv2
import numpy as np

from posecnn_ros.bodies import Bodies
from posecnn_ros.frame import Scene
from posecnn_ros.render.patch import outline_areas


def visibilities(scene: Scene, bodies: Bodies) -> np.ndarray:
    """One ratio for each detection. The part of an object outside the picture counts as hidden."""
    count = len(scene.detections) + 1
    visible = cv2.calcHist([scene.instances], [0], None, [count], [0, count]).ravel()[1:]
    whole = np.empty(len(bodies))
    for kind, obj in enumerate(bodies.objects):
        mesh, mine = obj.coarse, bodies.kinds == kind
        whole[mine] = outline_areas(mesh.vertices, mesh.faces, bodies.T_camera_object[mine], scene.camera)
    return np.minimum(visible / whole, 1.0)
