"""The real cell. The arm stays still until /arm/start is called. ROS network settings are left as they are."""

from launch import LaunchDescription
from launch.actions import GroupAction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration

from posecnn_ros.nodes.launching import argument, common, node, value


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            argument("cell", "Your cell file; start from config/cell.yaml."),
            argument("mode", "run, step (slow, asking before each move) or dry_run.", "run"),
            argument("camera", "Start camera_node; false if realsense-ros publishes instead.", "true"),
            *common("r1/base"),
            GroupAction([node("camera_node", source="")], condition=IfCondition(LaunchConfiguration("camera"))),
            node("posecnn_node"),
            node("selector_node", cell=value("cell")),
            node("arm_node", cell=value("cell"), mode=value("mode")),
        ]
    )
