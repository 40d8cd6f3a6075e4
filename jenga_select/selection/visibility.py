"""JENGA's visibility: the visible mask's area over the area of the whole rendered outline."""

import cv2
import numpy as np

from posecnn_ros.bodies import Bodies
from posecnn_ros.frame import Scene
from posecnn_ros.render.patch import outline_areas


def visible_areas(scene: Scene) -> np.ndarray:
    count = len(scene.detections) + 1
    return cv2.calcHist([scene.instances], [0], None, [count], [0, count]).ravel()[1:]


def whole_areas(scene: Scene, bodies: Bodies) -> np.ndarray:
    """With the part outside the picture, which so counts as hidden."""
    whole = np.empty(len(bodies))
    for kind, obj in enumerate(bodies.objects):
        mesh, mine = obj.coarse, bodies.kinds == kind
        whole[mine] = outline_areas(mesh.vertices, mesh.faces, bodies.T_camera_object[mine], scene.camera)
    return whole


def visibilities(visible: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.minimum(visible / whole, 1.0)
