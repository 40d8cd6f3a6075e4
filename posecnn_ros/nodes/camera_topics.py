"""Publish a camera's frames as realsense-ros does."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from geometry_msgs.msg import Vector3
from sensor_msgs.msg import CameraInfo, Image, Imu
from tf2_msgs.msg import TFMessage

from posecnn_ros.frame import Frame
from posecnn_ros.geometry.camera import CAMERA_LINK, T_LINK_OPTICAL
from posecnn_ros.geometry.transforms import invert
from posecnn_ros.nodes import conversions, names, tf
from posecnn_ros.nodes.base import BaseNode
from posecnn_ros.nodes.recorder import Recorder
from posecnn_ros.settings import Settings, setting
from posecnn_ros.sources.capture import ImuSample

_FARTHEST = 65535  # millimetres


@dataclass(frozen=True, kw_only=True)
class RecordSettings(Settings):
    record: str = setting("", "A new folder, in which to record the camera's topics as a bag.")


class CameraTopics:
    def __init__(self, node: BaseNode, settings: RecordSettings) -> None:
        self._recorder = Recorder(node, Path(settings.record).expanduser()) if settings.record else None
        self._colour, self._depth = (node.create_publisher(Image, name, 2) for name in (names.COLOUR, names.DEPTH))
        self._infos = [node.create_publisher(CameraInfo, name, 2) for name in (names.CAMERA_INFO, names.DEPTH_INFO)]
        self._imu = node.create_publisher(Imu, names.IMU, tf.sensor_data(100))
        self._static = node.create_publisher(TFMessage, "/tf_static", tf.latched())

    @property
    def problem(self) -> str:
        return self._recorder.problem if self._recorder else ""

    def publish_mounting(self, T_colour_depth: np.ndarray, T_colour_imu: np.ndarray, stamp: float) -> None:
        """camera_link is the root, at the depth camera."""
        T_link_colour = T_LINK_OPTICAL @ invert(T_colour_depth)
        header = conversions.header_at(0, CAMERA_LINK)
        frames = {names.COLOUR_FRAME: T_link_colour, names.IMU_FRAME: T_link_colour @ T_colour_imu}
        message = TFMessage(transforms=[conversions.to_transform(header, *each) for each in frames.items()])
        self._send(self._static, stamp, message)

    def publish_imu(self, sample: ImuSample, stamp: float) -> None:
        message = Imu(
            header=conversions.header_at(stamp, names.IMU_FRAME),
            linear_acceleration=conversions.to_xyz(Vector3, sample.acceleration),
            angular_velocity=conversions.to_xyz(Vector3, sample.rotation_rate),
        )
        message.orientation.w, message.orientation_covariance[0] = 0.0, -1  # there is no orientation
        self._send(self._imu, stamp, message)

    def publish_frame(self, frame: Frame, stamp: float) -> None:
        header = conversions.header_at(stamp, names.COLOUR_FRAME)
        info = conversions.to_camera_info(header, frame.camera)
        for publisher in self._infos:
            self._send(publisher, stamp, info)
        if frame.depth is not None:
            millimetres = cv2.addWeighted(frame.depth, 1000, frame.depth, 0, 0, dtype=cv2.CV_16U)  # rounds and clips
            millimetres[millimetres == _FARTHEST] = 0
            self._send(self._depth, stamp, conversions.to_image(header, millimetres, "16UC1"))
        self._send(self._colour, stamp, conversions.to_image(header, frame.colour, "rgb8"))

    def _send(self, publisher: Any, stamp: float, message: Any) -> None:
        publisher.publish(message)
        if self._recorder:
            self._recorder.add(publisher.topic_name, stamp, message)
