"""From a scene and gravity to ranked targets, and a reason for every object left out."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from jenga_select.grasping.clearance import Obstacles
from jenga_select.grasping.grasps import plan_grasps
from jenga_select.grasping.grippers import read_grippers
from jenga_select.grasping.points import thinned_cloud
from jenga_select.selection.baselines import BASELINES, apply_baseline
from jenga_select.selection.gravity import corrected
from jenga_select.selection.plausibility import Solid, floats, interpenetrates
from jenga_select.selection.reasons import Reason
from jenga_select.selection.region import Region
from jenga_select.selection.visibility import visibilities, visible_areas, whole_areas
from posecnn_ros.bodies import Bodies
from posecnn_ros.frame import Detection, Scene
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import rigid
from posecnn_ros.health import depth_problem
from posecnn_ros.objects.model import Model
from posecnn_ros.settings import Settings, setting

RULES = ("stack", *BASELINES)
STACK_TARGETS, PAPER_TARGETS = 5, 3
LAYER = 0.3  # of an object's shortest side: centres closer in height lie in one layer


@dataclass(frozen=True, kw_only=True)
class SelectorSettings(Settings):
    rule: str = setting("stack", "How objects are filtered and ranked.", choices=RULES)
    top_k: int = setting(0, "The most targets; 0 means five by the stack rule, and three by the others.", (0, 1000))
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
    visible = visibilities(visible_areas(scene), whole_areas(scene, Bodies(scene.detections)))
    refused = dict.fromkeys(range(count), Reason.UNJUDGED)
    return Selection([], refused, visible, np.zeros(count), np.zeros(3), problem=problem)


class Selector:
    def __init__(self, model: Model, settings: SelectorSettings | None = None) -> None:
        self.settings = settings = settings or SelectorSettings()
        grippers = read_grippers(settings.grippers_file)
        self._objects, self._solids = model.objects, {obj.obj_id: Solid(obj) for obj in model.objects}
        self._helper = ThreadPoolExecutor(1)
        self._top_k = settings.top_k or (STACK_TARGETS if settings.rule == "stack" else PAPER_TARGETS)
        self.gripper_name, self.gripper, self._grasps = plan_grasps(
            model.objects, model.folder, grippers, settings.gripper
        )

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that no frame has to wait for that."""
        found = Detection(self._objects[0], rigid(translation=(0, 0, 1) - self._objects[0].centre), 1.0)
        camera, up = Camera(400.0, 400.0, 4.0, 4.0, 8, 8), np.array([0.0, 0.0, -1.0])
        scene = Scene([found], np.zeros((8, 8), np.uint16), np.zeros((8, 8), np.float32), camera)
        bodies = Bodies([found])
        whole_areas(scene, bodies)
        obstacles = Obstacles(scene, bodies, up)
        floats(scene, found, up)
        interpenetrates(bodies, 0, self._solids[found.obj.obj_id], has_depth=True)
        obstacles.on_top_of(0)
        obstacles.free_sides(np.arange(1))
        obstacles.in_the_way(0, np.eye(4), self.gripper.boxes(0.0))

    def select(self, scene: Scene, up: np.ndarray, region: Region | None = None) -> Selection:
        """`up` is the IMU's, in the camera's frame. Only objects whose centre is in `region` are offered."""
        if problem := depth_problem(scene.depth):
            return unjudged(scene, problem)
        settings, found, bodies = self.settings, scene.detections, Bodies(scene.detections)
        rendering = self._helper.submit(whole_areas, scene, bodies)
        up = corrected(up, bodies) if settings.rule == "stack" else up
        obstacles = Obstacles(scene, bodies, up) if found and settings.rule == "stack" else None
        cloud = thinned_cloud(scene)
        heights, scores = bodies.centres @ up, bodies.scores
        visible = visibilities(visible_areas(scene), rendering.result())
        faults = {Reason.HIDDEN: visible < settings.min_visibility, Reason.DOUBTFUL: scores < settings.min_target_score}
        faults = faults if settings.rule == "stack" else {}
        if region:
            faults[Reason.OUTSIDE] = ~region.contains(bodies.centres)
        refused = {i: reason for reason, fails in faults.items() for i in np.flatnonzero(fails).tolist()}
        among = [i for i in range(len(found)) if i not in refused]
        if settings.rule == "stack":
            outcomes = self._by_geometry(scene, obstacles, among, visible * scores) if obstacles else {}
        else:
            measures = {"height": heights, "visibility": visible, "score": scores}
            order, failed = apply_baseline(settings.rule, among, measures, self._top_k, settings.min_visibility)
            outcomes = {**failed, **{i: self._grasp(i, found[i], up, None) for i in order}}
        refused |= {i: outcome for i, outcome in outcomes.items() if isinstance(outcome, Reason)}
        targets = [outcome for outcome in outcomes.values() if isinstance(outcome, Target)]
        return Selection(targets, refused, visible, heights, up, cloud)

    def _by_geometry(
        self, scene: Scene, obstacles: Obstacles, among: list[int], merits: np.ndarray
    ) -> dict[int, Target | Reason]:
        """Go down the stack layer by layer until there are targets enough. They come in the order of their rank."""
        bodies, up = obstacles.bodies, obstacles.up
        found, heights, wanted = scene.detections, (bodies.centres @ up).tolist(), self._top_k
        outcomes: dict[int, Target | Reason] = {}
        for layer in _layers(sorted(among, key=lambda i: -heights[i]), heights, found):
            if wanted and len(layer) > 1:
                # Within a layer, height is noise. An object with a free side each way comes out most easily.
                free = obstacles.free_sides(np.array(layer))
                layer[:] = [layer[k] for k in np.lexsort((-merits[layer], -free.sum((1, 2)), -free.any(2).sum(1)))]
            for i in layer:
                if not wanted:
                    outcomes[i] = Reason.LOW
                elif interpenetrates(bodies, i, self._solids[found[i].obj.obj_id], scene.depth is not None):
                    outcomes[i] = Reason.CLASHING
                elif floats(scene, found[i], up):
                    outcomes[i] = Reason.FLOATING
                else:
                    outcomes[i] = self._grasp(i, found[i], up, obstacles)
                    wanted -= isinstance(outcomes[i], Target)
        return outcomes

    def _grasp(self, index: int, found: Detection, up: np.ndarray, obstacles: Obstacles | None) -> Target | Reason:
        """The most upright grasp, among those that `obstacles` leave free."""
        grasps = self._grasps[found.obj.obj_id]
        T_camera_tool = found.T_camera_object @ grasps.T_object_tool
        downward = -T_camera_tool[:, :3, 2] @ up
        order = np.argsort(-downward.round(3), kind="stable")
        if obstacles is not None:
            if obstacles.on_top_of(index):
                return Reason.COVERED
            order = order[downward[order] >= np.cos(self.settings.max_tilt)]
        for k in order:
            width = float(grasps.widths[k])
            if obstacles is None or not obstacles.in_the_way(index, T_camera_tool[k], self.gripper.boxes(width)):
                return Target(index, T_camera_tool[k], width)
        return Reason.BLOCKED if len(order) else Reason.TILTED


def _layers(order: list[int], heights: list[float], found: list[Detection]) -> list[list[int]]:
    """Split detections, highest first, where the height drops."""
    layers: list[list[int]] = []
    for i in order:
        if not layers or heights[i] < heights[layers[-1][0]] - LAYER * found[i].obj.size[2]:
            layers.append([])
        layers[-1].append(i)
    return layers
