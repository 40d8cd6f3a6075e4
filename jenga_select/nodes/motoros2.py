"""MotoROS2's names and types, and the pick cycle's Controller over them."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import rclpy
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTolerance
from industrial_msgs.msg import RobotStatus
from motoros2_interfaces import srv
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectoryPoint

from jenga_select.arm.controller import Call, Goal, Reply, Status
from jenga_select.arm.trajectory import Trajectory
from posecnn_ros.nodes.tf import sensor_data

JOINT_STATES, ROBOT_STATUS, ACTION = "joint_states", "robot_status", "follow_joint_trajectory"
SERVICES = {
    "start_traj_mode": srv.StartTrajMode,
    "stop_traj_mode": Trigger,
    "reset_error": srv.ResetError,
    "select_motion_tool": srv.SelectMotionTool,
    "read_single_io": srv.ReadSingleIO,
    "write_single_io": srv.WriteSingleIO,
}
FLAGS = ("e_stopped", "drives_powered", "motion_possible", "in_motion", "in_error")
AUTO, MANUAL = 2, 1


def middleware_problem(rmw: str) -> str:
    """Under any other RMW the controller's topics arrive, but its services never answer."""
    remedy = "export RMW_IMPLEMENTATION=rmw_fastrtps_cpp"
    return "" if "fastrtps" in rmw else f"MotoROS2 does not work with {rmw}; {remedy}"


class MotoROS2:
    def __init__(self, node: Node, clock: Callable[[], float], urdf_names: Sequence[str]) -> None:
        self._node, self._now, self._urdf_names = node, clock, list(urdf_names)
        self._names: list[str] = []
        self._joints: tuple[float, np.ndarray] | None = None
        self._status: tuple[float, Status] | None = None
        self._cancel: Callable[[], None] = lambda: None
        node.create_subscription(JointState, JOINT_STATES, self._on_joints, sensor_data(1))
        self._status_topic = node.create_subscription(
            RobotStatus, ROBOT_STATUS, self._on_status, sensor_data(1)
        ).topic_name
        self._clients = {name: node.create_client(kind, name) for name, kind in SERVICES.items()}
        self._action = ActionClient(node, FollowJointTrajectory, ACTION)

    def _on_joints(self, message: JointState) -> None:
        # The controller may have other names than the URDF. Its order is then taken: S, L, U, R, B, T.
        names = list(message.name)
        self._names = self._urdf_names if sorted(names) == sorted(self._urdf_names) else names
        if len(names) == len(message.position) == 6:
            self._joints = self._now(), np.array([message.position[names.index(name)] for name in self._names])

    def _on_status(self, message: RobotStatus) -> None:
        flags = {name: getattr(message, name).val == 1 for name in FLAGS}
        self._status = self._now(), Status(message.mode.val == AUTO, error_codes=tuple(message.error_codes), **flags)

    def joints(self) -> tuple[float, np.ndarray] | None:
        return self._joints

    def status(self) -> tuple[float, Status] | None:
        return self._status

    def objection(self) -> str | None:
        if problem := middleware_problem(rclpy.get_rmw_implementation_identifier()):
            return problem
        if (count := self._node.count_publishers(self._status_topic)) > 1:
            return f"{count} controllers publish {self._status_topic}; stop any simulation in this ROS domain"
        if self._names and len(self._names) != 6:
            return f"joint_states has {len(self._names)} joints; only a single six-axis group is supported"
        missing = [name for name, client in self._clients.items() if not client.service_is_ready()]
        if missing or not self._action.server_is_ready():
            return f"the controller is lost: nothing serves {', '.join(missing) or ACTION}; check the micro-ROS Agent"
        return None

    def call(self, service: str, **request: int) -> Call:
        call = Call()

        def answered(future: Any) -> None:
            response = future.result()
            code = getattr(response, "result_code", None)
            code = int(not response.success) if code is None else getattr(code, "value", code)
            call.reply = Reply(code, getattr(response, "value", 0))

        self._clients[service].call_async(SERVICES[service].Request(**request)).add_done_callback(answered)
        return call

    def send(self, trajectory: Trajectory, position_tolerance: float, time_tolerance: float) -> Goal:
        request = FollowJointTrajectory.Goal(goal_time_tolerance=Duration(seconds=time_tolerance).to_msg())
        request.goal_tolerance = [JointTolerance(name=name, position=position_tolerance) for name in self._names]
        request.trajectory.joint_names = self._names
        for time, positions, velocities in zip(
            trajectory.times, trajectory.positions, trajectory.velocities, strict=True
        ):
            since = Duration(nanoseconds=round(1000 * time) * 10**6).to_msg()
            point = JointTrajectoryPoint(
                positions=positions.tolist(), velocities=velocities.tolist(), time_from_start=since
            )
            request.trajectory.points.append(point)
        goal, sent = Goal(), self._action.send_goal_async(request)

        def finished(future: Any) -> None:
            goal.error_code = future.result().result.error_code

        def answered(future: Any) -> None:
            goal.answered = True
            if future.result().accepted:
                future.result().get_result_async().add_done_callback(
                    finished
                )  # asking also frees the controller's slot
            else:
                goal.error_code = -100200

        def cancel(future: Any) -> None:
            with contextlib.suppress(AttributeError):  # a goal that was refused has nothing to cancel
                future.result().cancel_goal_async()

        sent.add_done_callback(answered)
        self._cancel = lambda: sent.add_done_callback(cancel)
        return goal

    def cancel(self) -> None:
        self._cancel()
