"""Label a video as YCB-Video was labelled, with the model in place of a person.

It is read three times: to follow the camera from the first confident poses, to measure every object in every kept
frame and adjust all poses together, and to write the frames whose depth agrees with the result.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from posecnn_ros.errors import InputError
from posecnn_ros.estimator import Estimator
from posecnn_ros.frame import Scene
from posecnn_ros.geometry.transforms import invert, rigid
from posecnn_ros.labelling.bundle import Measurement, adjust
from posecnn_ros.labelling.world import World
from posecnn_ros.refine.inputs import Images
from posecnn_ros.refine.masks import scene_of
from posecnn_ros.render.patch import outline_area
from posecnn_ros.sources.bop_writer import Labelled
from posecnn_ros.sources.capture import Capture

CONFIDENT = 0.7  # the score of a pose that may enter the world
PATIENCE = 3  # frames for which a lost camera is sought before a new stretch may begin
NEW_VIEW = 0.025  # radians by which the view of some object must differ from the last kept frame's
LEAST_VIEWS = 3  # in which an object must be measured, and at least half of those that should show it
DOUBTFUL = 0.6  # a well visible object's agreement with the depth, below which the frame is dropped
MOST_FRAMES = 20_000


@dataclass
class Stretch:
    """A part of the video through which the camera was followed."""

    world: World = field(default_factory=World)
    frames: list[int] = field(default_factory=list)  # those kept, by their place in the video
    T_camera_world: np.ndarray = field(default_factory=lambda: np.empty((0, 4, 4)))

    def offer(self, number: int, T_camera_world: np.ndarray) -> None:
        if self.frames:
            now, last = (T @ self.world.T_world_body for T in (T_camera_world, self.T_camera_world[-1]))
            moved = np.linalg.norm((now - last)[:, :3, 3], axis=1) / np.linalg.norm(now[:, :3, 3], axis=1)
            if max(moved.max(), np.linalg.norm((now - last)[0, :3, :3]) / 2**0.5) < NEW_VIEW:
                return
        self.frames.append(number)
        self.T_camera_world = np.append(self.T_camera_world, [T_camera_world], 0)


class Survey:
    def __init__(self, read: Callable[[], Iterable[Capture]], estimator: Estimator) -> None:
        self._read, self.count, self.labelled = read, 0, 0
        self._stretches = [each for each in self._follow(estimator) if len(each.frames) >= LEAST_VIEWS]
        self._adjust()
        if not self._stretches:
            raise InputError(
                "no object could be followed through three views: it takes one pose that scores "
                f"{CONFIDENT}, a still scene, and a camera that moves slowly around it"
            )

    def _follow(self, estimator: Estimator) -> list[Stretch]:
        stretches, T, motion, lost = list[Stretch](), np.eye(4), np.eye(4), PATIENCE
        for number, capture in enumerate(self._read()):
            frame, self.count = capture.frame, number + 1
            if frame.depth is None or number >= MOST_FRAMES:
                raise InputError(f"labelling needs depth in every frame, and at most {MOST_FRAMES} frames")
            confident = [found for found in estimator.estimate(frame).detections if found.score >= CONFIDENT]
            located = stretches[-1].world.locate(frame, motion @ T) if stretches else None
            if located is not None:
                motion, T, lost = np.eye(4) if lost else _squared_up(located @ invert(T)), located, 0
            elif lost >= PATIENCE and confident:
                stretches.append(Stretch())
                motion, T, lost = np.eye(4), np.eye(4), 0
            else:
                motion, lost = np.eye(4), lost + 1
                continue
            stretches[-1].world.add(confident, T, Images.of(frame, np.empty((0, 0), np.int16)))
            stretches[-1].offer(number, T)
        return stretches

    def _kept(self) -> Iterator[tuple[int, Capture, int, int]]:
        """Each kept frame's number and content, its stretch, and its place in that."""
        places = {n: (s, view) for s, each in enumerate(self._stretches) for view, n in enumerate(each.frames)}
        return ((n, capture, *places[n]) for n, capture in enumerate(self._read()) if n in places)

    def _adjust(self) -> None:
        measured: list[list[Measurement]] = [[] for _ in self._stretches]
        expected = [np.zeros(len(each.world.objects)) for each in self._stretches]
        for _, capture, s, view in self._kept():
            stretch = self._stretches[s]
            measurements, in_view = stretch.world.measure(capture.frame, stretch.T_camera_world[view], view)
            measured[s] += measurements
            expected[s][in_view] += 1
        for stretch, measurements, chances in zip(self._stretches, measured, expected, strict=True):
            world, counts = stretch.world, np.bincount([each.body for each in measurements], minlength=len(chances))
            real = (counts >= LEAST_VIEWS) & (2 * counts >= chances)
            if measurements := [each for each in measurements if real[each.body]]:
                stretch.T_camera_world, world.T_world_body = adjust(
                    stretch.T_camera_world, world.T_world_body, measurements, 40, bodies=True
                )
            world.keep(np.flatnonzero(real))
        self._stretches = [each for each in self._stretches if each.world.objects]

    def frames(self) -> Iterator[Labelled]:
        """Those that are not doubtful. A frame is, if an object has moved, or has gone."""
        for number, capture, s, view in self._kept():
            frame, stretch = capture.frame, self._stretches[s]
            scene = scene_of(stretch.world.seen_from(stretch.T_camera_world[view]), frame.depth, frame.camera)
            if _agrees(scene):
                self.labelled += 1
                up = capture.T_colour_imu[:3, :3] @ capture.imu[-1].acceleration if capture.imu else None
                yield Labelled(number, frame, scene, up)
        if not self.labelled:
            raise InputError("the depth disagrees with the poses in every frame; the objects must not move")


def _agrees(scene: Scene) -> bool:
    areas = np.bincount(scene.instances.ravel(), minlength=len(scene.detections) + 1)[1:]
    scores = [
        found.score
        for found, area in zip(scene.detections, areas, strict=True)
        if area > 0.3 * outline_area(found.obj.coarse, found.T_camera_object, scene.camera)
    ]
    return min(scores, default=0) >= DOUBTFUL


def _squared_up(T: np.ndarray) -> np.ndarray:
    """Rounding errors would grow from each prediction to the next."""
    return rigid(Rotation.from_matrix(T[:3, :3]).as_matrix(), T[:3, 3])
