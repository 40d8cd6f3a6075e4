"""Objects that stand still while a camera moves among them."""

import numpy as np

from posecnn_ros.frame import Detection, Frame
from posecnn_ros.geometry.transforms import invert, rigid
from posecnn_ros.labelling.bundle import Measurement, adjust
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.refine.candidates import Candidate, distinct
from posecnn_ros.refine.icp import FREE, align
from posecnn_ros.refine.inputs import NO_VOTES, Images, shape_of
from posecnn_ros.refine.masks import scene_of
from posecnn_ros.refine.score import score

LEAST_SHOWN = 0.2  # of its broadest side, for an object to be measured
TRUSTED = 0.3  # the score from which a measurement counts
LOST = 0.4  # share of the objects in view that must be measured for the camera's pose to hold
KNOWN = 2.0  # a score that no new detection can beat
SETTLED = 0.01  # diameters that a frame's last correction may move the objects


class World:
    def __init__(self) -> None:
        self.objects: list[KnownObject] = []
        self.T_world_body = np.empty((0, 4, 4))

    def seen_from(self, T_camera_world: np.ndarray) -> list[Detection]:
        poses = T_camera_world @ self.T_world_body
        return [Detection(obj, T @ rigid(None, -obj.centre), KNOWN) for obj, T in zip(self.objects, poses, strict=True)]

    def add(self, detections: list[Detection], T_camera_world: np.ndarray, images: Images) -> None:
        """Those that do not lie where a known object does."""
        known = self.seen_from(T_camera_world)
        for found, *_ in distinct([Candidate(each, NO_VOTES, images) for each in known + detections]):
            if found.score < KNOWN:
                self.objects.append(found.obj)
                T = invert(T_camera_world) @ found.T_camera_object @ rigid(None, found.obj.centre)
                self.T_world_body = np.append(self.T_world_body, [T], 0)

    def keep(self, bodies: np.ndarray) -> None:
        self.objects, self.T_world_body = [self.objects[i] for i in bodies], self.T_world_body[bodies]

    def measure(self, frame: Frame, T_camera_world: np.ndarray, view: int) -> tuple[list[Measurement], list[int]]:
        """Align each object from where it should be. Returns the measurements, and all that should be in view."""
        expected = self.seen_from(T_camera_world)
        owners = scene_of(expected, None, frame.camera).instances.astype(np.int16) - 1
        images, areas = (
            Images.of(frame, owners),
            16 * np.bincount(owners[::4, ::4].ravel() + 1, minlength=len(expected) + 1)[1:],
        )
        measurements, in_view = [], []
        for body, (found, T_camera_body) in enumerate(zip(expected, T_camera_world @ self.T_world_body, strict=True)):
            obj, instance = found.obj, NO_VOTES._replace(owner=body)
            if areas[body] > LEAST_SHOWN * (obj.size[:2] * frame.camera.fx / T_camera_body[2, 3]).prod():
                in_view.append(body)
                # Twice, which reaches further when the camera has jumped.
                T = align(images, shape_of(obj), found.T_camera_object, instance, FREE)[0]
                T, information = align(images, shape_of(obj), T, instance, FREE)
                if (fit := score(images, shape_of(obj), T, instance)) >= TRUSTED:
                    measurements.append(
                        Measurement(view, body, T @ rigid(None, obj.centre), fit * information, obj.diameter)
                    )
        return measurements, in_view

    def locate(self, frame: Frame, T_camera_world: np.ndarray) -> np.ndarray | None:
        """The camera's pose, starting from a guess at it; None if the objects are not where it would put them."""
        for _ in range(4):
            measurements, in_view = self.measure(frame, T_camera_world, 0)
            if not measurements:
                return None
            before = T_camera_world
            T_camera_world = adjust(before[None], self.T_world_body, measurements, 4, bodies=False)[0][0]
            shifts = np.linalg.norm(((T_camera_world - before) @ self.T_world_body[in_view])[:, :3, 3], axis=1)
            if shifts.max() < SETTLED * measurements[0].diameter:
                break
        return T_camera_world if len(measurements) >= LOST * len(in_view) else None
