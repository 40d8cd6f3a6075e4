"""camera_node: RGB-D, camera info, IMU and static TF from a RealSense, a recording or a dataset."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from posecnn_ros.errors import InputError
from posecnn_ros.nodes.base import ERROR, OK, BaseNode, run_node
from posecnn_ros.nodes.camera_topics import CameraTopics
from posecnn_ros.settings import Settings, setting
from posecnn_ros.sources import realsense
from posecnn_ros.sources.capture import Capture
from posecnn_ros.sources.inputs import read_captures

PAUSE = 0.6  # seconds between photographs, so that the selector takes gravity afresh
MAX_CLOCK_ERROR = 0.5  # seconds; a camera stamp further than this from ours is a glitch


@dataclass(frozen=True, kw_only=True)
class CameraSettings(Settings):
    source: str = setting("", "A BOP folder or image, a RealSense recording, or 'demo'; empty takes the camera.")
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
        self._topics = CameraTopics(self)
        self._trouble = "the source is starting"
        self.start_worker(self._replay if self._settings.source else self._stream)

    def waiting_for(self) -> str:
        return self._trouble

    def _stream(self) -> None:
        mode = realsense.Mode(self._settings.width, self._settings.height, self._settings.fps)
        while not self.stopping.is_set():
            try:
                for capture in realsense.read_camera(self._settings.serial, mode, self.stopping.is_set):
                    sane = abs(capture.stamp - self.now()) < MAX_CLOCK_ERROR
                    self._publish(capture, capture.stamp if sane else self.now(), capture.im_id == 0)
            except InputError as error:
                self._trouble = str(error)
                self.report(ERROR, self._trouble)
                self.stopping.wait(2)

    def _replay(self) -> None:
        while not self.stopping.is_set():
            shift = 0.0  # from the recording's clock to ours
            for number, capture in enumerate(self._captures()):
                if capture.still or abs(capture.stamp + shift - self.now()) > MAX_CLOCK_ERROR:
                    shift = self.now() - capture.stamp
                repeats = math.ceil(self._settings.hold * self._settings.fps) if capture.still else 1
                for repeat in range(max(repeats, 1)):
                    due = capture.stamp + shift + repeat / self._settings.fps
                    if self.stopping.wait(due - self.now()):
                        return
                    self._publish(capture, self.now() if capture.still else due, number == repeat == 0)
                self.stopping.wait(PAUSE * capture.still)
            if not self._settings.loop:
                return

    def _captures(self) -> Iterable[Capture]:
        if self._settings.source != "demo":
            return read_captures(Path(self._settings.source).expanduser())
        from posecnn_ros.objects.model import load_model
        from posecnn_ros.synthesis.demo import as_capture, demo_shot

        return [as_capture(demo_shot(load_model().objects[0]))]

    def _publish(self, capture: Capture, stamp: float, first: bool) -> None:
        if first:
            self._topics.publish_mounting(capture.T_colour_depth, capture.T_colour_imu)
        for sample in capture.imu:
            self._topics.publish_imu(sample, stamp + sample.stamp - capture.stamp)
        self._topics.publish_frame(capture.frame, stamp)
        self.report(OK, "publishing", scene_id=capture.scene_id, im_id=capture.im_id)


def main() -> int:
    return run_node(CameraNode)


if __name__ == "__main__":
    raise SystemExit(main())
