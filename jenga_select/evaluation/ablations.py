"""Every rule on the same poses: JENGA's ablations, the order of its filters, and its threshold."""

from collections.abc import Callable

from jenga_select.evaluation import protocol
from jenga_select.selection.selector import Selector, SelectorSettings
from posecnn_ros.errors import InputError
from posecnn_ros.evaluation.cases import LabelledSet
from posecnn_ros.frame import Detection, Scene
from posecnn_ros.geometry.transforms import unit
from posecnn_ros.objects.model import Model
from posecnn_ros.refine.masks import scene_of
from posecnn_ros.sources.results import Result
from posecnn_ros.sources.stored import StoredFrame

ROWS = {
    "all poses": SelectorSettings(rule="confidence", top_k=1000),
    **{rule: SelectorSettings(rule=rule) for rule in ("random", "confidence", "inertial", "vision", "paper")},
    "paper, visibility first": SelectorSettings(rule="swapped"),
    **{
        f"paper, visibility {least}": SelectorSettings(rule="paper", min_visibility=least)
        for least in (0.5, 0.6, 0.7, 0.9, 0.95)
    },
    "stack": SelectorSettings(),
}


def true_scene(stored: StoredFrame, model: Model, use_depth: bool) -> Scene:
    """What a perfect estimator would find: every object that shows at all."""
    frame, objects = stored.frame(use_depth), {obj.obj_id: obj for obj in model.objects}
    truths = [truth for truth in stored.truths() if truth.visible > 0 and truth.obj_id in objects]
    found = [Detection(objects[truth.obj_id], truth.T_camera_object, 1.0) for truth in truths]
    scene = scene_of(found, frame.depth, frame.camera)
    return Scene(found, scene.instances, frame.depth, frame.camera)


def ablations(dataset: LabelledSet, model: Model, see: Callable[[StoredFrame], Scene]) -> dict[str, dict[str, float]]:
    selectors = {name: Selector(model, settings) for name, settings in ROWS.items()}
    results: dict[str, list[Result]] = {name: [] for name in ROWS}
    for stored in dataset.frames:
        if (acceleration := stored.acceleration()) is None:
            raise InputError(f"frame {stored.im_id} of scene {stored.scene_id} has no gravity in scene_imu.json")
        scene = see(stored)
        for name, selector in selectors.items():
            for rank, target in enumerate(selector.select(scene, unit(acceleration)).targets, 1):
                found = scene.detections[target.detection]
                row = Result(stored.scene_id, stored.im_id, found.obj.obj_id, 1 / rank, found.T_camera_object)
                results[name].append(row)
    return {name: protocol.figures(dataset.cases(rows)) for name, rows in results.items()}
