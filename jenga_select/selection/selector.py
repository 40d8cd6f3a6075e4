"""From a scene and gravity to ranked targets, and a reason for every object left out."""

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

import numpy as np

from jenga_select.grasping.clearance import Obstacles, thinned_cloud
from jenga_select.grasping.grasps import plan_grasps
from jenga_select.grasping.grippers import read_grippers
from jenga_select.selection.gravity import corrected
from jenga_select.selection.region import Region
from jenga_select.selection.visibility import visibilities
from posecnn_ros.frame import Detection, Scene
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import move, rigid
from posecnn_ros.objects.model import Model
from posecnn_ros.settings import Settings, setting

RULES = ("stack", "paper", "confidence", "random")
LAYER = 0.3  # of an object's shortest side: centres closer in height lie in one layer


class Reason(str, Enum):
    UNJUDGED = "unjudged"  # there is no gravity, or no transform, for the frame
    OUTSIDE = "outside"  # the region of interest
    DOUBTFUL = "doubtful"
    HIDDEN = "hidden"
    COVERED = "covered"
    TILTED = "tilted"
    BLOCKED = "blocked"
    LOW = "low"


@dataclass(frozen=True, kw_only=True)
class SelectorSettings(Settings):
    rule: str = setting("stack", "How objects are filtered and ranked.", choices=RULES)
    top_k: int = setting(3, "The height filter keeps this many objects.", (1, 1000))
    min_visibility: float = setting(0.8, "The least visible share of a target's outline.", (0, 1))
    min_target_score: float = setting(0.6, "The least score of a target's pose.", (0, 1))
    max_tilt: float = setting(0.9, "Radians that the approach may lean from straight down.", (0, 3.15))
    gripper: str = setting("", "A gripper's name or kind; empty takes the taught one or the first that fits.")
    grippers_file: str = setting("", "A YAML file of grippers; empty takes the built-in ones.")


class Target(NamedTuple):
    detection: int  # index in the scene
    T_camera_tool: np.ndarray
    width: float


@dataclass(frozen=True)
class Selection:
    targets: list[Target]  # best first
    refused: dict[int, Reason]  # every other detection
    visibilities: np.ndarray  # of every detection
    heights: np.ndarray  # of every detection's centre, from the camera along `up`
    up: np.ndarray  # in the camera's frame; zero if not known
    obstacles: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))  # a thinned depth cloud
    problem: str = ""  # why the frame could not be judged


def unjudged(scene: Scene, problem: str) -> Selection:
    count = len(scene.detections)
    refused = dict.fromkeys(range(count), Reason.UNJUDGED)
    return Selection([], refused, visibilities(scene), np.zeros(count), np.zeros(3), problem=problem)


class Selector:
    def __init__(self, model: Model, settings: SelectorSettings | None = None) -> None:
        self.settings = settings = settings or SelectorSettings()
        grippers = read_grippers(settings.grippers_file)
        self._objects = model.objects
        self.gripper_name, self.gripper, self._grasps = plan_grasps(
            model.objects, model.folder, grippers, settings.gripper
        )

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that no frame has to wait for that."""
        found = Detection(self._objects[0], rigid(translation=(0, 0, 1) - self._objects[0].centre), 1.0)
        camera, up = Camera(400.0, 400.0, 4.0, 4.0, 8, 8), np.array([0.0, 0.0, -1.0])
        scene = Scene([found], np.zeros((8, 8), np.uint16), np.zeros((8, 8), np.float32), camera)
        visibilities(scene)
        obstacles = Obstacles(scene)
        obstacles.on_top_of(0, found, up)
        obstacles.free_sides(0, found, up)
        obstacles.in_the_way(0, np.eye(4), self.gripper.boxes(0.0))

    def select(self, scene: Scene, up: np.ndarray, region: Region | None = None) -> Selection:
        """`up` is the IMU's, in the camera's frame. Only objects whose centre is in `region` are offered."""
        rule, found = self.settings.rule, scene.detections
        up = corrected(up, found) if rule == "stack" else up
        centres = np.array([move(each.T_camera_object, each.obj.centre) for each in found]).reshape(-1, 3)
        heights, visible = centres @ up, visibilities(scene)
        refused = {i: Reason.OUTSIDE for i, centre in enumerate(centres) if region and not region.contains(centre)}
        scores, settings = np.array([each.score for each in found]), self.settings
        order = [i for i in _order(rule, heights, scores) if i not in refused]
        if rule == "paper":  # it cuts by height first, and so may offer nothing while a lower object lies free
            refused |= dict.fromkeys(order[settings.top_k :], Reason.LOW)
        for i in order:
            if rule == "stack" and scores[i] < settings.min_target_score:
                refused[i] = Reason.DOUBTFUL
            elif rule in ("stack", "paper") and visible[i] < settings.min_visibility:
                refused.setdefault(i, Reason.HIDDEN)
        order = [i for i in order if i not in refused]

        obstacles = Obstacles(scene) if rule == "stack" and order else None
        targets: list[Target] = []
        for layer in _layers(order, heights, found) if obstacles else [order]:
            if obstacles and len(layer) > 1 and len(targets) < settings.top_k:
                # Within a layer, height is noise. An object with a free side each way comes out most easily.
                free = {i: obstacles.free_sides(i, found[i], up) for i in layer}
                layer.sort(key=lambda i: (-free[i].any(1).sum(), -free[i].sum(), -visible[i] * scores[i]))
            for i in layer:
                outcome = self._grasp(i, found[i], up, obstacles) if len(targets) < settings.top_k else Reason.LOW
                if isinstance(outcome, Reason):
                    refused[i] = outcome
                else:
                    targets.append(outcome)
        return Selection(targets, refused, visible, heights, up, thinned_cloud(scene))

    def _grasp(self, index: int, found: Detection, up: np.ndarray, obstacles: Obstacles | None) -> Target | Reason:
        """The most upright grasp, among those that `obstacles` leave free."""
        grasps = self._grasps[found.obj.obj_id]
        T_camera_tool = found.T_camera_object @ grasps.T_object_tool
        downward = -T_camera_tool[:, :3, 2] @ up
        order = np.argsort(-downward.round(3), kind="stable")
        if obstacles is not None:
            if obstacles.on_top_of(index, found, up):
                return Reason.COVERED
            order = order[downward[order] >= np.cos(self.settings.max_tilt)]
        for k in order:
            width = float(grasps.widths[k])
            if obstacles is None or not obstacles.in_the_way(index, T_camera_tool[k], self.gripper.boxes(width)):
                return Target(index, T_camera_tool[k], width)
        return Reason.BLOCKED if len(order) else Reason.TILTED


def _order(rule: str, heights: np.ndarray, scores: np.ndarray) -> list[int]:
    """The order in which a rule considers the detections."""
    if rule == "random":  # seeded by the scene, so that it is repeatable
        return np.random.default_rng(int(1e6 * scores.sum())).permutation(len(scores)).tolist()
    return np.argsort(-(scores if rule == "confidence" else heights), kind="stable").tolist()


def _layers(order: list[int], heights: np.ndarray, found: list[Detection]) -> list[list[int]]:
    """Split detections, highest first, where the height drops."""
    layers: list[list[int]] = []
    for i in order:
        if not layers or heights[i] < heights[layers[-1][0]] - LAYER * found[i].obj.size[2]:
            layers.append([])
        layers[-1].append(i)
    return layers
