"""A camera driver and a reader that use nothing of ours."""

import array

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image, Imu
from tf2_msgs.msg import TFMessage

from posecnn_ros.geometry.transforms import rigid

CAMERA, POSECNN, SELECTOR = (
    "posecnn_ros.nodes.camera_node",
    "posecnn_ros.nodes.posecnn_node",
    "jenga_select.nodes.selector_node",
)
IMU_TURN = Rotation.from_rotvec((0.3, -1.2, 0.8))  # an IMU that is mounted askew


def matrix(pose):
    p, q = pose.position, pose.orientation
    return rigid(Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix(), (p.x, p.y, p.z))


class Client:
    """Publishes the camera's topics with nothing of ours, on a clock of its own."""

    def __init__(self, node, capture, qos=2, prefix=""):
        self.frame, self.force, self.second, self.imu_on = capture.frame, capture.imu[0].acceleration, 1000, True
        self.imu_frame = "imu"
        self.publishers = [
            node.create_publisher(kind, f"{prefix}/camera/camera/{topic}", qos)
            for kind, topic in (
                (Image, "color/image_raw"),
                (Image, "aligned_depth_to_color/image_raw"),
                (CameraInfo, "color/camera_info"),
            )
        ]
        self.imu = node.create_publisher(Imu, f"{prefix}/camera/camera/imu", qos_profile_sensor_data)
        mounting = TransformStamped(child_frame_id="imu")
        mounting.header.frame_id, q = "optical", mounting.transform.rotation
        q.x, q.y, q.z, q.w = IMU_TURN.as_quat().tolist()
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_publisher(TFMessage, "/tf_static", latched).publish(TFMessage(transforms=[mounting]))

    def messages(self):
        size = {"width": 640, "height": 480}
        depth = np.uint16(self.frame.depth * 1000 + 0.5)
        made = [
            Image(encoding="bgr8", step=1920, data=array.array("B", self.frame.colour[..., ::-1].tobytes()), **size),
            Image(encoding="16UC1", step=1280, data=array.array("B", depth.tobytes()), **size),
            CameraInfo(k=self.frame.camera.matrix.ravel(), **size),
        ]
        for message in made:
            message.header.frame_id, message.header.stamp.sec, message.header.stamp.nanosec = (
                "optical",
                self.second,
                4321,
            )
        return made

    def publish(self, change=lambda messages: None):
        self.second += 1
        for step in range(4) if self.imu_on else ():
            sample = Imu()
            sample.header.frame_id, sample.header.stamp.sec, sample.header.stamp.nanosec = (
                self.imu_frame,
                self.second,
                step * 10**6,
            )
            force = sample.linear_acceleration
            force.x, force.y, force.z = IMU_TURN.inv().apply(self.force).tolist()
            self.imu.publish(sample)
        messages = self.messages()
        change(messages)
        for publisher, message in zip(self.publishers, messages, strict=True):
            publisher.publish(message)


def said(diagnostics, text):
    return lambda: any(text in status.message for message in diagnostics for status in message.status)
