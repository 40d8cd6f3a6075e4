"""Whether the gripper can come down on an object, and the object go up."""

from collections.abc import Sequence

import cv2
import numpy as np

from jenga_select.grasping.relief import relief
from posecnn_ros.compiled import kernel
from posecnn_ros.frame import Detection, Scene
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import frame_along, invert
from posecnn_ros.refine.inputs import depth_tolerance
from posecnn_ros.render.raster import all_moved, moved, plus, ray, row

FOOTPRINT_CELLS = 64
STEEPEST = 5.0  # depth per sideways distance between readings; beyond it they are stereo's smear across an edge
POSE_DOUBT = 0.004  # metres by which another object's surface may be misplaced
LEAST_AREA = 2e-4  # square metres of readings that make an obstacle; fewer are noise
LIFT = 0.5  # metres above an object that must be free


class Obstacles:
    """Everything in a scene, as points in the camera's frame: depth readings, and the objects' whole surfaces."""

    def __init__(self, scene: Scene) -> None:
        parts = [_cloud(scene, 1)]
        parts += [_surface(found, index) for index, found in enumerate(scene.detections)]
        self.points = np.concatenate(parts)  # (n, 6): x, y, z, doubt, the area each stands for, detection or -1

    def on_top_of(self, index: int, found: Detection, up: np.ndarray) -> bool:
        """Whether anything lies in the space that the object sweeps as it rises."""
        T = found.T_camera_object
        seen = relief(found.obj, frame_along(-up @ T[:3, :3]), FOOTPRINT_CELLS)
        inset = cv2.distanceTransform(np.isfinite(seen.depth).astype(np.uint8), cv2.DIST_L2, 3) * np.float32(seen.cell)
        area = _area_above(self.points, index, invert(T @ seen.T_object_view), seen.depth, inset, seen.cell)
        return area > LEAST_AREA

    def free_sides(self, index: int, found: Detection, up: np.ndarray) -> np.ndarray:
        """(2, 2) for each level axis of the object's box: whether nothing stands against its two sides."""
        T_camera_box = found.T_camera_object @ found.obj.T_object_box
        upward = up @ T_camera_box[:3, :3]
        axes = np.argsort(np.abs(upward))
        T_camera_box[:3, :3] = T_camera_box[:3, axes] * np.copysign(1, upward[axes[2]])
        size = found.obj.size[axes]
        return _area_beside(self.points, index, invert(T_camera_box), size / 2) < 0.03 * size[0] * size[1]

    def in_the_way(self, index: int, T_camera_tool: np.ndarray, boxes: np.ndarray) -> bool:
        """Whether anything but the object lies where the gripper's `boxes` pass on their approach."""
        return _area_swept(self.points, index, invert(T_camera_tool), boxes) > LEAST_AREA / 4


def thinned_cloud(scene: Scene) -> np.ndarray:
    """(n, 3) depth readings, a fiftieth of their distance apart."""
    return _cloud(scene, 4)[:, :3]


def _cloud(scene: Scene, thinning: int) -> np.ndarray:
    if scene.depth is None:
        return np.empty((0, 6))
    step = max(1, round(scene.camera.fx / 200))
    return _readings(
        np.ascontiguousarray(scene.depth, np.float32), scene.instances, scene.camera, step, step * thinning
    )


def _surface(found: Detection, index: int) -> np.ndarray:
    points = found.obj.surface
    extra: Sequence[float] = (POSE_DOUBT, found.obj.coarse.areas.sum() / len(points), index)
    return np.hstack([all_moved(found.T_camera_object, points), np.broadcast_to(extra, points.shape)])


@kernel
def _readings(depth: np.ndarray, instances: np.ndarray, camera: Camera, step: int, stride: int) -> np.ndarray:
    points, count = np.empty(((camera.height // step + 1) * (camera.width // step + 1), 6)), 0
    for v in range(step, camera.height - step, stride):
        for u in range(step, camera.width - step, stride):
            z = depth[v, u]
            spacing = z * step / camera.fx
            smooth = z > 0
            for other in (depth[v, u - step], depth[v, u + step], depth[v - step, u], depth[v + step, u]):
                smooth &= other == 0 or abs(other - z) < STEEPEST * spacing
            if smooth:
                p = plus((0.0, 0.0, 0.0), z, ray(camera, u, v))
                points[count] = p[0], p[1], p[2], depth_tolerance(z), spacing**2, instances[v, u] - 1.0
                count += 1
    return points[:count]


@kernel
def _area_above(
    points: np.ndarray, own: int, T_view_camera: np.ndarray, top: np.ndarray, inset: np.ndarray, cell: float
) -> float:
    """The view looks down. A point counts if it is over the object by more than its own doubt, both ways."""
    area, middle = 0.0, len(top) // 2 + 0.5
    for i in range(len(points)):
        x, y, z = moved(T_view_camera, row(points, i))
        u, v, doubt = x / cell + middle, y / cell + middle, points[i, 3]
        if 0 <= u < len(top) and 0 <= v < len(top) and points[i, 5] != own:
            at = int(v), int(u)
            if inset[at] > doubt + cell and doubt < top[at] - z < LIFT:
                area += points[i, 4]
    return area


@kernel
def _area_swept(points: np.ndarray, own: int, T_tool_camera: np.ndarray, boxes: np.ndarray) -> float:
    """Each box sweeps in along +z, so all that lies behind its front face is in its way."""
    area = 0.0
    for i in range(len(points)):
        x, y, z = moved(T_tool_camera, row(points, i))
        for k in range(len(boxes)):
            beside = abs(x - boxes[k, 0, 0]) > boxes[k, 1, 0] or abs(y - boxes[k, 0, 1]) > boxes[k, 1, 1]
            if not beside and -LIFT < z < boxes[k, 0, 2] + boxes[k, 1, 2] and points[i, 5] != own:
                area += points[i, 4]
    return area


@kernel
def _area_beside(points: np.ndarray, own: int, T_box_camera: np.ndarray, half: np.ndarray) -> np.ndarray:
    """What lies within half the box's width of each side, from its middle upwards; +z is up."""
    areas, reach = np.zeros((2, 2)), min(half[0], half[1])
    for i in range(len(points)):
        p = moved(T_box_camera, row(points, i))
        if 0 < p[2] < LIFT and points[i, 5] != own:
            for axis in range(2):
                if 0 < abs(p[axis]) - half[axis] < reach and abs(p[1 - axis]) < 0.7 * half[1 - axis]:
                    areas[axis, int(p[axis] > 0)] += points[i, 4]
    return areas
