"""The simulated cell, in a ROS domain of its own. The arm stays still until /arm/start is called there."""

from launch import LaunchDescription

from posecnn_ros.nodes.launching import argument, common, isolated, node, value


def generate_launch_description() -> LaunchDescription:
    cell = {"use_sim_time": True, "cell": "simulated", "gripper": value("gripper")}
    return LaunchDescription(
        [
            argument("objects", "In the stack, up to 36.", "9"),
            argument("seed", "Of the stack.", "0"),
            argument("gripper", "A gripper's name or kind; empty takes the first that fits.", ""),
            argument("mode", "run, step (slow, asking before each move) or dry_run.", "run"),
            *isolated("sim"),
            *common("r1/base", simulated=True),
            node("sim_node", objects=value("objects", int), seed=value("seed", int), gripper=value("gripper")),
            node("posecnn_node", use_sim_time=True),
            node("selector_node", **cell),
            node("arm_node", mode=value("mode"), **cell),
        ]
    )
