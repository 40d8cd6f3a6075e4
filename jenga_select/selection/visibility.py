"""JENGA's visibility: the visible mask's area over the area of the whole rendered outline."""

import cv2
import numpy as np

from posecnn_ros.frame import Scene
from posecnn_ros.render.patch import outline_area


def visibilities(scene: Scene) -> np.ndarray:
    """One ratio for each detection. The part of an object outside the picture counts as hidden."""
    count = len(scene.detections) + 1
    visible = cv2.calcHist([scene.instances], [0], None, [count], [0, count]).ravel()[1:]
    whole = [outline_area(found.obj.coarse, found.T_camera_object, scene.camera) for found in scene.detections]
    return np.minimum(visible / np.array(whole, float), 1.0)
