"""camera_node: RGB-D, camera info, IMU and static TF from a RealSense, a recording or a dataset."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from posecnn_ros.errors import InputError
from posecnn_ros.nodes.base import BaseNode
from posecnn_ros.nodes.camera_topics import CameraTopics, RecordSettings
from posecnn_ros.nodes.context import run_node
from posecnn_ros.nodes.diagnostics import ERROR, OK, WARN
from posecnn_ros.settings import setting
from posecnn_ros.sources.capture import Capture
from posecnn_ros.sources.inputs import read_captures
from posecnn_ros.sources.live_camera import RETRY, LiveCamera

PAUSE = 0.6  # seconds between photographs and at jumps in time, so that the selector takes gravity afresh
BEHIND, AHEAD = 0.5, 5.0  # seconds by which a recording may stray from our clock before it is set to it again


@dataclass(frozen=True, kw_only=True)
class CameraSettings(RecordSettings):
    source: str = setting("", "A bag, a BOP folder or image, a RealSense recording, or 'demo'; empty takes the camera.")
    camera: str = setting("", "A part of the colour topic's name, for a bag with several.")
    serial: str = setting("", "The camera's serial number; empty takes the first found.")
    width: int = setting(640, "Of the camera's colour image.", (160, 1920))
    height: int = setting(480, "Of the camera's colour image.", (120, 1080))
    fps: int = setting(30, "Frames a second, from the camera or of a dataset's photograph.", (1, 90))
    hold: float = setting(1.0, "Seconds for which each photograph of a dataset is shown.", (0, 3600))
    loop: bool = setting(True, "Start a dataset or recording again at its end, instead of stopping.")


class CameraNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("camera_node")
        self._settings = self.read_settings(CameraSettings)
        self._topics = CameraTopics(self, self._settings)
        self._trouble = "the source is starting"
        self.start_worker(self._replay if self._settings.source else self._stream)

    def waiting_for(self) -> str:
        return self._trouble

    def _stream(self) -> None:
        settings, topics = self._settings, self._topics
        size = settings.width, settings.height
        camera = LiveCamera(
            settings.serial, size, settings.fps, lambda s: topics.publish_imu(s, s.stamp), self.stopping
        )
        for capture in camera.frames():
            if isinstance(capture, str):
                self._complain(capture)
            else:
                self._publish(capture, capture.stamp, capture.im_id == 0)

    def _replay(self) -> None:
        """A damaged or missing file is named and tried again, unless it is to be played only once."""
        while not self.stopping.is_set():
            try:
                self._play()
            except InputError as error:
                if not self._settings.loop:
                    raise
                self._complain(str(error))
                self.stopping.wait(RETRY)
            if not self._settings.loop:
                return

    def _play(self) -> None:
        shift, pause = 0.0, 0.0  # from the recording's clock to ours
        for number, capture in enumerate(self._captures()):
            if capture.still or not number or not -BEHIND < capture.stamp + shift - self.now() < AHEAD:
                self.stopping.wait(pause)
                shift, pause = self.now() - capture.stamp, PAUSE
            repeats = math.ceil(self._settings.hold * self._settings.fps) if capture.still else 1
            for repeat in range(max(repeats, 1)):
                due = capture.stamp + shift + repeat / self._settings.fps
                if self.stopping.wait(due - self.now()):
                    return
                self._publish(capture, self.now() if capture.still else due, number == repeat == 0)
        self.stopping.wait(PAUSE)

    def _complain(self, trouble: str) -> None:
        self._trouble = trouble
        self.report(ERROR, trouble)

    def _captures(self) -> Iterable[Capture]:
        if self._settings.source != "demo":
            return read_captures(Path(self._settings.source).expanduser(), camera=self._settings.camera)
        from posecnn_ros.objects.model import load_model
        from posecnn_ros.synthesis.demo import as_capture, demo_shot

        return [as_capture(demo_shot(load_model().objects[0]))]

    def _publish(self, capture: Capture, stamp: float, first: bool) -> None:
        if first:
            self._topics.publish_mounting(capture.T_colour_depth, capture.T_colour_imu, stamp)
        for sample in () if capture.imu_problem else capture.imu:
            self._topics.publish_imu(sample, stamp + sample.stamp - capture.stamp)
        self._topics.publish_frame(capture.frame, stamp)
        self.count(stamp)
        problem = self._topics.problem or capture.imu_problem
        self.report(WARN if problem else OK, problem or "publishing", scene_id=capture.scene_id, im_id=capture.im_id)


def main() -> int:
    return run_node(CameraNode)


if __name__ == "__main__":
    raise SystemExit(main())
