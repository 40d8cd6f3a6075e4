"""/tf and /tf_static, with tf2's quality of service."""

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from tf2_msgs.msg import TFMessage

from posecnn_ros.errors import InputError
from posecnn_ros.geometry.tree import TransformTree
from posecnn_ros.sources.messages import add_transforms


def latched(depth: int = 1) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def sensor_data(depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def listen(node: Node, moving: bool = True) -> TransformTree:
    """A tree that the node's callbacks keep up to date. Without `moving` it holds static transforms only."""
    tree = TransformTree()

    def add(message: TFMessage, static: bool) -> None:
        try:
            add_transforms(tree, message, static)
        except InputError as error:
            node.get_logger().warning(f"ignoring {error}", throttle_duration_sec=5)

    if moving:
        node.create_subscription(TFMessage, "/tf", lambda message: add(message, static=False), 100)
    node.create_subscription(TFMessage, "/tf_static", lambda message: add(message, static=True), latched(100))
    return tree
