"""What the launch files share. `ros2 launch` may run under another Python than the nodes, so this needs no NumPy."""

from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, SetEnvironmentVariable, TimerAction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from posecnn_ros.nodes.isolation import private_ros

PACKAGE = "posecnn_jenga"
RESTART = 1.0  # seconds
MODEL = {"model": str, "meshes": str}


def argument(name: str, description: str, default: str | None = "") -> DeclareLaunchArgument:
    return DeclareLaunchArgument(name, default_value=default, description=description)


def isolated(purpose: str) -> list[Any]:
    environment = private_ros(purpose)
    note = LogInfo(msg=f"To reach these nodes from another shell: export ROS_DOMAIN_ID={environment['ROS_DOMAIN_ID']}")
    return [note, *(SetEnvironmentVariable(name, text) for name, text in environment.items())]


def node(name: str, arguments: dict[str, type], condition: Any = None, **fixed: Any) -> OpaqueFunction:
    """One of our nodes. Of the launch `arguments`, only those that are not empty override the parameter file.

    A node that a signal has killed is started again.
    """

    def again(event: Any, context: Any) -> list[TimerAction]:
        killed = event.returncode < 0 and not context.is_shutdown and name != "sim_node"  # which holds the world
        anew = {"record": ""} if "record" in arguments else {}  # its folder is taken
        return [TimerAction(period=RESTART, actions=make(context, **anew))] if killed else []

    def make(context: Any, **anew: Any) -> list[Node]:
        given = {
            key: ParameterValue(LaunchConfiguration(key), value_type=kind)
            for key, kind in arguments.items()
            if LaunchConfiguration(key).perform(context)
        }
        sources = [LaunchConfiguration("params"), *filter(None, [given | fixed | anew])]
        return [Node(package=PACKAGE, executable=name, parameters=sources, output="screen", on_exit=again)]

    return OpaqueFunction(function=make, condition=condition)


def common(fixed_frame: str, simulated: bool = False) -> list[Any]:
    """The arguments that every launch file takes, and rviz2 if it is asked for."""
    config = Path(get_package_share_directory(PACKAGE)) / "config"
    return [
        argument("model", "A model folder, instead of the built-in brick."),
        argument("meshes", "A folder of meshes, for a model that holds none."),
        argument("device", "cuda runs the networks on a GPU."),
        argument("record", "A new folder, in which to record the camera's topics as a bag."),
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
