"""selector_node: ranked grasp targets for every scene."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseArray
from posecnn_jenga.msg import GraspTargetArray
from posecnn_jenga.msg import Scene as SceneMessage
from sensor_msgs.msg import Imu
from std_msgs.msg import Header
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from jenga_select.calibration.file import read_calibration
from jenga_select.nodes.cell_settings import CellSettings
from jenga_select.nodes.foreign import ForeignScenes, NoPictureError
from jenga_select.nodes.target_messages import TARGETS, to_target_markers, to_targets
from jenga_select.selection.gravity import GravityFilter, MovingError, NoGravityError
from jenga_select.selection.region import Region
from jenga_select.selection.selector import Selection, Selector, SelectorSettings, unjudged
from posecnn_ros.errors import InputError
from posecnn_ros.frame import Scene
from posecnn_ros.geometry.tree import NoTransformError
from posecnn_ros.nodes import names, tf
from posecnn_ros.nodes.base import BaseNode
from posecnn_ros.nodes.context import run_node
from posecnn_ros.nodes.diagnostics import ERROR, OK, WARN
from posecnn_ros.nodes.scene_messages import from_scene
from posecnn_ros.nodes.watched import PERIOD, Watched
from posecnn_ros.settings import setting
from posecnn_ros.sources.messages import imu_sample, seconds

PATIENCE = 0.1  # seconds that a scene waits for IMU samples and transforms still on their way


@dataclass(frozen=True, kw_only=True)
class SelectorNodeSettings(CellSettings, SelectorSettings):
    detections_topic: str = setting("", "Rank this Detection3DArray topic instead of posecnn_node's scenes.")
    use_depth: bool = setting(True, "Check those detections against the camera's depth.")
    target_frame: str = setting("", "The frame of the published poses; empty keeps the camera's.")
    region_frame: str = setting("", "The frame of the region of interest; empty means that there is no region.")
    region_min: tuple[float, ...] = setting((0.0, 0.0, 0.0), "The region's least x, y and z.", (-50, 50), length=3)
    region_max: tuple[float, ...] = setting((0.0, 0.0, 0.0), "The region's greatest x, y and z.", (-50, 50), length=3)


class SelectorNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("selector_node")
        settings = self.read_settings(SelectorNodeSettings)
        self._model = settings.load()
        self._calibration = None
        if cell := settings.load_cell(self._model):
            self._calibration = read_calibration(Path(cell.calibration)) if cell.calibration else None
            region = {"region_frame": cell.base_frame, "region_min": cell.region_min, "region_max": cell.region_max}
            settings = replace(settings, gripper=cell.gripper, grippers_file=cell.grippers_file, **region)  # type: ignore[arg-type]
        if any(settings.region_min + settings.region_max) and not settings.region_frame:
            raise InputError("region_min and region_max need a region_frame")
        self._region = Region.between(settings.region_min, settings.region_max) if settings.region_frame else None
        self._settings, self._selector = settings, Selector(self._model, settings)
        self._selector.warm_up()
        self._gravity, self._tree = GravityFilter(), tf.listen(self)
        self._waiting: tuple[SceneMessage | Detection3DArray, float] | None = None

        self._targets = self.create_publisher(GraspTargetArray, TARGETS, 5)
        self._poses = self.create_publisher(PoseArray, "jenga/target_poses", 5)
        self._markers = Watched(self, MarkerArray, "jenga/markers", PERIOD)
        self.create_subscription(Imu, names.IMU, self._on_imu, tf.sensor_data(200))
        self._foreign = None
        if settings.detections_topic:
            self._foreign = ForeignScenes(self, self._model, self._tree, settings.use_depth)
            self.subscribe({settings.detections_topic: Detection3DArray}, self._on_scene, 1)
        else:
            self.create_subscription(SceneMessage, names.SCENE, self._on_scene, 1)
        self._retry = self.every(PATIENCE / 8, self._judge)

    def waiting_for(self) -> str:
        return f"no message on {self._settings.detections_topic or names.SCENE}"

    def _on_imu(self, message: Imu) -> None:
        sample = imu_sample(message)
        self._gravity.add(self._calibration.corrected(sample) if self._calibration else sample)

    def _on_scene(self, message: SceneMessage | Detection3DArray) -> None:
        self._judge(last_chance=True)
        self._waiting = message, time.monotonic() + PATIENCE
        self._judge()

    def _judge(self, last_chance: bool = False) -> None:
        self._retry.cancel()
        if self._waiting is None:
            return
        message, deadline = self._waiting
        patient = not last_chance and time.monotonic() < deadline
        try:
            targets = self._targets_for(message, patient)
        except (InputError, NoGravityError, NoPictureError, NoTransformError) as error:
            if patient and not isinstance(error, InputError):
                self._retry.reset()
                return
            self.report(ERROR if isinstance(error, InputError) else WARN, str(error))
            targets = GraspTargetArray(header=message.header, problem=str(error))
        self._waiting = None
        self._publish(targets)

    def _targets_for(self, message: SceneMessage | Detection3DArray, patient: bool) -> GraspTargetArray:
        if self._foreign:
            header, scene, indices = self._foreign.scene(message)
        else:
            header, scene = message.header, from_scene(message, self._model)
            indices = list(range(len(scene.detections)))
        frame = Header(stamp=header.stamp, frame_id=self._settings.target_frame or header.frame_id)
        try:
            T_frame_camera = self._tree.lookup(frame.frame_id, header.frame_id, seconds(header.stamp))
            selection = self._select(header, scene)
            said = f"{len(selection.targets)} targets among {len(scene.detections)} objects"
            self.report(WARN if selection.problem else OK, selection.problem or said)
        except (NoGravityError, NoTransformError) as error:
            if patient:
                raise
            frame, T_frame_camera, selection = header, np.eye(4), unjudged(scene, str(error))
            self.report(WARN, f"no targets: {error}", routine=isinstance(error, MovingError))
        self._markers.offer(lambda: to_target_markers(header, scene, selection))
        targets = to_targets(frame, scene, selection, T_frame_camera)
        for each in [*targets.targets, *targets.refused]:
            each.detection = indices[each.detection]
        return targets

    def _select(self, header: Header, scene: Scene) -> Selection:
        stamp, region = seconds(header.stamp), self._region
        up = self._gravity.up(stamp)
        up = self._tree.lookup(header.frame_id, self._gravity.frame, stamp)[:3, :3] @ up
        if region:
            region = region.seen_from(self._tree.lookup(self._settings.region_frame, header.frame_id, stamp))
        return self._selector.select(scene, up, region)

    def _publish(self, targets: GraspTargetArray) -> None:
        targets.model_hash, targets.gripper = self._model.digest, self._selector.gripper_name
        self._targets.publish(targets)
        self.count(seconds(targets.header.stamp))
        self._poses.publish(PoseArray(header=targets.header, poses=[each.grasp_pose for each in targets.targets]))


def main() -> int:
    return run_node(SelectorNode)


if __name__ == "__main__":
    raise SystemExit(main())
