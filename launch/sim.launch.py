"""The simulated cell, in a ROS domain of its own. The arm stays still until /arm/start is called there."""

from launch import LaunchDescription

from posecnn_ros.nodes.launching import MODEL, argument, common, isolated, node


def generate_launch_description() -> LaunchDescription:
    shared = MODEL | {"gripper": str}
    return LaunchDescription(
        [
            argument("objects", "In the stack, up to 36."),
            argument("seed", "Of the stack."),
            argument("gripper", "A gripper's name or kind, instead of the first that fits."),
            argument("board", "true lays out the calibration board, for `jenga calibrate --move`."),
            argument("calibration", "A file that `jenga calibrate` wrote for this seed."),
            argument("mode", "run, step (slow, asking before each move) or dry_run."),
            *isolated("sim"),
            *common("r1/base", simulated=True),
            node("sim_node", shared | {"objects": int, "seed": int, "board": bool, "record": str}),
            node("posecnn_node", MODEL | {"device": str}, use_sim_time=True),
            node("selector_node", shared | {"calibration": str}, use_sim_time=True, cell="simulated"),
            # Never the real cell's journal, whatever the parameter file says.
            node(
                "arm_node", shared | {"mode": str, "calibration": str}, use_sim_time=True, cell="simulated", journal=""
            ),
        ]
    )
