"""Poses and targets from a bag, a dataset or a RealSense recording, in a ROS domain of its own and with no arm."""

from launch import LaunchDescription

from posecnn_ros.nodes.launching import MODEL, argument, common, isolated, node


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            argument("source", "A bag, a BOP folder or image, a RealSense recording, or 'demo'.", "demo"),
            argument("camera", "A part of the colour topic's name, for a bag with several."),
            argument("use_depth", "false works from colour alone."),
            *isolated("replay"),
            *common("camera_link"),
            node("camera_node", {"source": str, "camera": str, "record": str}),
            node("posecnn_node", MODEL | {"device": str, "use_depth": bool}),
            node("selector_node", MODEL),
        ]
    )
