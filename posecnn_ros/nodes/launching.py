"""What the launch files share. `ros2 launch` may run under another Python than the nodes, so this needs no NumPy."""

from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, LogInfo, SetEnvironmentVariable
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from posecnn_ros.nodes.isolation import private_ros

PACKAGE = "posecnn_jenga"


def argument(name: str, description: str, default: str | None = None) -> DeclareLaunchArgument:
    return DeclareLaunchArgument(name, default_value=default, description=description)


def value(name: str, kind: type = str) -> ParameterValue:
    return ParameterValue(LaunchConfiguration(name), value_type=kind)


def isolated(purpose: str) -> list[Any]:
    environment = private_ros(purpose)
    note = LogInfo(msg=f"To reach these nodes from another shell: export ROS_DOMAIN_ID={environment['ROS_DOMAIN_ID']}")
    return [note, *(SetEnvironmentVariable(name, text) for name, text in environment.items())]


def node(name: str, **parameters: Any) -> Node:
    """One of our nodes, with the parameter file and then `parameters`."""
    if name != "camera_node":
        parameters |= {"model": value("model"), "meshes": value("meshes")}
    sources = [LaunchConfiguration("params"), parameters] if parameters else [LaunchConfiguration("params")]
    return Node(package=PACKAGE, executable=name, parameters=sources, output="screen")


def common(fixed_frame: str, simulated: bool = False) -> list[Any]:
    """The arguments that every launch file takes, and rviz2 if it is asked for."""
    config = Path(get_package_share_directory(PACKAGE)) / "config"
    return [
        argument("model", "A model folder; empty takes the built-in brick.", ""),
        argument("meshes", "A folder of meshes, for a model that holds none.", ""),
        argument("params", "The nodes' parameter file.", str(config / "nodes.yaml")),
        argument("rviz", "Start rviz2.", "false"),
        Node(
            package="rviz2",
            executable="rviz2",
            arguments=["--display-config", str(config / "cell.rviz"), "--fixed-frame", fixed_frame],
            parameters=[{"use_sim_time": simulated}],
            condition=IfCondition(LaunchConfiguration("rviz")),
        ),
    ]
