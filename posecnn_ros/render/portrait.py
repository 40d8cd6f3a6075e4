"""Captioned pictures of one object on a plain floor, with lines drawn over it."""

from collections.abc import Sequence

import cv2
import numpy as np

from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import look_at, move, rigid
from posecnn_ros.objects import shapes
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh import Mesh
from posecnn_ros.render.colour import GAMMA, Body, Material, render_colour
from posecnn_ros.render.light import Lighting

SIDE = 320
COLUMNS = 4
# Points (n, 3) in the object's frame, their colour, and a word for the last of them.
Line = tuple[np.ndarray, tuple[int, int, int], str]


def portrait(obj: KnownObject, T_floor_object: np.ndarray, lines: Sequence[Line], caption: str) -> np.ndarray:
    """The view takes in the object and all the lines."""
    points = move(T_floor_object, np.concatenate([obj.coarse.vertices, *(line for line, _, _ in lines)]))
    middle = (points.min(0) + points.max(0)) / 2
    radius = np.linalg.norm(points - middle, axis=1).max()
    T_camera_floor = look_at(middle + radius * np.array([2.6, -4, 3.3]), middle)
    camera = Camera(5.0 * SIDE, 5.0 * SIDE, SIDE - 0.5, SIDE - 0.5, 2 * SIDE, 2 * SIDE)
    slab = Mesh(shapes.cube().vertices * (40, 40, 1) * radius, shapes.cube().faces)
    paint = np.array([0.45, 0.5, 0.6]) if obj.mesh.colours is None else np.ones(3)
    bodies = [
        Body(obj.mesh, T_floor_object, Material(paint)),
        Body(slab, rigid(translation=(0, 0, -radius / 2)), Material(np.full(3, 0.9))),
    ]
    lamps = np.array([(0.2, -0.5, 1), (1, 0.1, 0.5)]), np.array([[0.55] * 3, [0.3] * 3]), np.ones(2)
    lighting = Lighting(*lamps, np.full(3, 0.3), middle, 2 * radius)
    radiance = render_colour(bodies, lighting, np.zeros((1, 2, 2, 3), np.uint8), camera, T_camera_floor).radiance
    picture = (255 * radiance.clip(0, 1) ** (1 / GAMMA)).astype(np.uint8)
    for line, ink, word in lines:
        pixels = camera.project(move(T_camera_floor @ T_floor_object, line)).astype(np.int32)
        cv2.polylines(picture, [pixels], False, ink, 3, cv2.LINE_AA)
        cv2.putText(picture, word, (pixels[-1] + 6).tolist(), cv2.FONT_HERSHEY_SIMPLEX, 0.9, ink, 2, cv2.LINE_AA)
    picture = cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return cv2.putText(picture, caption, (6, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA)


def sheet(pictures: Sequence[np.ndarray], columns: int = COLUMNS) -> np.ndarray:
    """Pictures of one size in rows, the last filled up with white."""
    columns = min(columns, len(pictures))
    tiles = [*pictures, *[np.full_like(pictures[0], 255)] * (-len(pictures) % columns)]
    return np.vstack([np.hstack(tiles[i : i + columns]) for i in range(0, len(tiles), columns)])
