"""Publish a camera's frames as realsense-ros does."""

import numpy as np
from geometry_msgs.msg import Quaternion, Vector3
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, Imu
from tf2_msgs.msg import TFMessage

from posecnn_ros.frame import Frame
from posecnn_ros.geometry.camera import T_LINK_OPTICAL
from posecnn_ros.geometry.transforms import invert
from posecnn_ros.nodes import conversions, names, tf
from posecnn_ros.sources.capture import ImuSample


class CameraTopics:
    def __init__(self, node: Node) -> None:
        self._colour, self._depth = (node.create_publisher(Image, name, 2) for name in (names.COLOUR, names.DEPTH))
        self._infos = [node.create_publisher(CameraInfo, name, 2) for name in (names.CAMERA_INFO, names.DEPTH_INFO)]
        self._imu = node.create_publisher(Imu, names.IMU, tf.sensor_data(100))
        self._static = node.create_publisher(TFMessage, "/tf_static", tf.latched())

    def publish_mounting(self, T_colour_depth: np.ndarray, T_colour_imu: np.ndarray) -> None:
        """camera_link is the root, at the depth camera."""
        T_link_colour = T_LINK_OPTICAL @ invert(T_colour_depth)
        header = conversions.header_at(0, names.CAMERA_LINK)
        frames = {names.COLOUR_FRAME: T_link_colour, names.IMU_FRAME: T_link_colour @ T_colour_imu}
        self._static.publish(TFMessage(transforms=[conversions.to_transform(header, *each) for each in frames.items()]))

    def publish_imu(self, sample: ImuSample, stamp: float) -> None:
        message = Imu(header=conversions.header_at(stamp, names.IMU_FRAME), orientation=Quaternion(w=0.0))
        message.orientation_covariance[0] = -1  # there is no orientation
        message.linear_acceleration = conversions.to_xyz(Vector3, sample.acceleration)
        message.angular_velocity = conversions.to_xyz(Vector3, sample.rotation_rate)
        self._imu.publish(message)

    def publish_frame(self, frame: Frame, stamp: float) -> None:
        header = conversions.header_at(stamp, names.COLOUR_FRAME)
        for publisher in self._infos:
            publisher.publish(conversions.to_camera_info(header, frame.camera))
        if frame.depth is not None:
            millimetres = np.where(frame.depth < 65.5, frame.depth * 1000 + 0.5, 0)
            self._depth.publish(conversions.to_image(header, millimetres, "16UC1"))
        self._colour.publish(conversions.to_image(header, frame.colour, "rgb8"))
