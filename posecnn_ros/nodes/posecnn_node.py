"""posecnn_node: detections and masks for the newest frame, and ICP as a service."""

import time
from dataclasses import dataclass

from posecnn_jenga.msg import Scene as SceneMessage
from posecnn_jenga.srv import RefinePose
from sensor_msgs.msg import Image, PointCloud2
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from posecnn_ros.errors import InputError
from posecnn_ros.estimator import Estimator, EstimatorSettings
from posecnn_ros.live import LiveEstimator
from posecnn_ros.network.voting import MAX_INSTANCES
from posecnn_ros.nodes import conversions, names, scene_messages, tf
from posecnn_ros.nodes.base import BaseNode
from posecnn_ros.nodes.context import run_node
from posecnn_ros.nodes.diagnostics import ERROR, OK, WARN
from posecnn_ros.nodes.frame_inbox import FrameInbox
from posecnn_ros.nodes.markers import to_cloud, to_markers
from posecnn_ros.nodes.watched import PERIOD, Watched
from posecnn_ros.overlay import draw_scene, score_styles
from posecnn_ros.settings import setting
from posecnn_ros.sources import registration
from posecnn_ros.sources.messages import seconds
from posecnn_ros.sources.streams import FrameMessages
from posecnn_ros.tracking import Tracker


@dataclass(frozen=True, kw_only=True)
class PoseCNNSettings(EstimatorSettings, scene_messages.ModelSettings):
    use_depth: bool = setting(True, "Wait for depth and refine with it; false works from colour alone.")
    reuse: bool = setting(True, "While the picture does not change, test the last poses again and spare the networks.")


class PoseCNNNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("posecnn_node")
        settings = self.read_settings(PoseCNNSettings)
        self._model = settings.load()
        self._estimator = Estimator(self._model, settings)
        self._estimator.warm_up()
        registration.warm_up()
        self._estimate = (LiveEstimator(self._estimator) if settings.reuse else self._estimator).estimate
        self._tracker = Tracker()
        self._detections = self.create_publisher(Detection3DArray, names.DETECTIONS, 5)
        self._scene, self._boxes = (
            Watched(self, SceneMessage, names.SCENE),
            Watched(self, Detection2DArray, "posecnn/detections_2d", depth=5),
        )
        self._instances, self._overlay = Watched(self, Image, "posecnn/instances"), Watched(self, Image, names.OVERLAY)
        self._markers = Watched(self, MarkerArray, "posecnn/markers", PERIOD)
        self._cloud = Watched(self, PointCloud2, "posecnn/cloud", PERIOD)
        self.create_service(RefinePose, "posecnn/refine_pose", self._refine)
        self._inbox = FrameInbox(
            self, tf.listen(self, moving=False), ["colour", "info", *["depth"] * settings.use_depth]
        )
        self.start_worker(self._work)

    def waiting_for(self) -> str:
        return self._inbox.waiting_for()

    def _work(self) -> None:
        while not self.stopping.is_set():
            if messages := self._inbox.take(timeout=0.1):
                try:
                    self._process(messages)
                except InputError as error:
                    self.report(ERROR, f"frame dropped: {error}")

    def _process(self, messages: FrameMessages) -> None:
        began, header = time.perf_counter(), messages.colour.header
        frame = messages.frame()
        scene = self._tracker.follow(self._estimate(frame), seconds(header.stamp))
        detections = scene_messages.to_detections(header, scene.detections)
        self._scene.offer(lambda: scene_messages.to_scene(header, scene, detections, self._model))
        self._detections.publish(Detection3DArray(header=header, detections=detections))
        self.count(seconds(header.stamp))
        self._boxes.offer(lambda: scene_messages.to_detections_2d(header, scene, detections))
        self._instances.offer(lambda: conversions.to_image(header, scene.instances, "mono16"))
        self._overlay.offer(lambda: conversions.to_image(header, draw_scene(frame.colour, scene), "rgb8"))
        self._markers.offer(lambda: to_markers(header, scene, score_styles(scene)))
        self._cloud.offer(lambda: to_cloud(header, frame))
        level, said = (WARN, scene.problem) if scene.problem else (OK, f"{len(detections) + len(scene.blobs)} objects")
        self.report(level, said, milliseconds=round(1000 * (time.perf_counter() - began), 1))

    def _refine(self, request: RefinePose.Request, response: RefinePose.Response) -> RefinePose.Response:
        own = FrameMessages(request.color, request.depth if request.depth.width else None, request.camera_info)
        messages = own if request.color.width else self._inbox.newest
        try:
            if messages is None:
                raise InputError("the request has no colour image, and the node has no frame yet")
            if len(request.detections) > MAX_INSTANCES:
                raise InputError(f"{len(request.detections)} poses are over the limit of {MAX_INSTANCES}")
            header = messages.colour.header
            for each in request.detections:
                if each.header.frame_id not in ("", header.frame_id):
                    raise InputError(f"a pose is in frame {each.header.frame_id!r}, not in {header.frame_id!r}")
            guesses = scene_messages.from_detections(request.detections, self._model)
            refined = self._estimator.refine(messages.frame(), guesses)
        except InputError as error:
            response.message = str(error)
        else:
            response.success = True
            response.detections = scene_messages.to_detections(header, refined)
        return response


def main() -> int:
    return run_node(PoseCNNNode)


if __name__ == "__main__":
    raise SystemExit(main())
