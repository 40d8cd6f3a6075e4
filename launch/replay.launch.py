"""Poses and targets from a dataset or a RealSense recording, in a ROS domain of its own and with no arm."""

from launch import LaunchDescription

from posecnn_ros.nodes.launching import MODEL, argument, common, isolated, node


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            argument("source", "A BOP folder or image, a RealSense recording, or 'demo'.", "demo"),
            *isolated("replay"),
            *common("camera_link"),
            node("camera_node", {"source": str}),
            node("posecnn_node", MODEL),
            node("selector_node", MODEL),
        ]
    )
