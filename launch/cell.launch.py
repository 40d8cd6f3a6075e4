"""The real cell. The arm stays still until /arm/start is called. ROS network settings are left as they are."""

from launch import LaunchDescription
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration

from posecnn_ros.nodes.launching import MODEL, argument, common, node


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            argument("cell", "Your cell file; start from config/cell.yaml.", None),
            argument("calibration", "A file that `jenga calibrate` wrote, in place of any that the cell file names."),
            argument("mode", "run, step (slow, asking before each move) or dry_run."),
            argument("camera", "Start camera_node; false if realsense-ros publishes instead.", "true"),
            *common("r1/base"),
            node("camera_node", {"record": str}, IfCondition(LaunchConfiguration("camera")), source=""),
            node("posecnn_node", MODEL | {"device": str}),
            node("selector_node", MODEL | {"cell": str, "calibration": str}),
            node("arm_node", MODEL | {"cell": str, "calibration": str, "mode": str}),
        ]
    )
