"""Serve the emulator under MotoROS2's names, types and quality of service.

The action is built from its three services, since rclpy's server does what the controller does not:
it publishes goal status, honours cancel-all, and answers every goal at once.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from control_msgs.action import FollowJointTrajectory
from industrial_msgs.msg import RobotStatus
from motoros2_interfaces import srv
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import qos_profile_action_status_default
from rclpy.task import Future
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage

from jenga_select.arm.codes import explain
from jenga_select.arm.kinematics import Arm
from jenga_select.nodes.motoros2 import ACTION, AUTO, FLAGS, JOINT_STATES, MANUAL, ROBOT_STATUS, SERVICES
from jenga_select.simulation.emulator import CANCELLED, Emulator, Ticket
from jenga_select.simulation.goal_rules import GoalRequest, Point
from posecnn_ros.geometry.transforms import invert, rigid, turn
from posecnn_ros.nodes.conversions import header_at, to_transform
from posecnn_ros.nodes.tf import sensor_data
from posecnn_ros.sources.messages import seconds

ALL_SERVICES = SERVICES | {
    "start_point_queue_mode": srv.StartPointQueueMode,
    "queue_traj_point": srv.QueueTrajPoint,
    "read_group_io": srv.ReadGroupIO,
    "write_group_io": srv.WriteGroupIO,
    "read_mregister": srv.ReadMRegister,
    "write_mregister": srv.WriteMRegister,
}
T_FLANGE_TOOL0 = rigid(turn(np.pi * np.sqrt([0.5, 0, 0.5])))


def _point(message: Any) -> Point:
    return Point(seconds(message.time_from_start), list(message.positions), list(message.velocities))


class EmulatedController:
    """It also publishes /clock, so that the time never runs ahead of the controller's state."""

    def __init__(self, node: Node, emulator: Emulator, arm: Arm) -> None:
        self.emulator, self._arm = emulator, arm
        self._tickets: dict[bytes, Ticket] = {}
        self._waiting: list[tuple[Callable[[], bool], Future]] = []
        self._clock = node.create_publisher(Clock, "/clock", 10)
        self._joints = [
            node.create_publisher(JointState, t + JOINT_STATES, sensor_data(5)) for t in ("", "ctrl_groups/r1/")
        ]
        self._status = node.create_publisher(RobotStatus, ROBOT_STATUS, sensor_data(5))
        self._tf = node.create_publisher(TFMessage, "tf", 10)

        parts, prefix, group = FollowJointTrajectory.Impl, f"{ACTION}/_action/", ReentrantCallbackGroup()
        self._feedback = node.create_publisher(parts.FeedbackMessage, prefix + "feedback", 10)
        node.create_publisher(GoalStatusArray, prefix + "status", qos_profile_action_status_default)
        services: list[tuple[Any, str, Any]] = [
            (parts.SendGoalService, prefix + "send_goal", self._on_goal),
            (parts.GetResultService, prefix + "get_result", self._on_result),
            (CancelGoal, prefix + "cancel_goal", self._on_cancel),
            *((kind, name, partial(self._on_call, name)) for name, kind in ALL_SERVICES.items()),
        ]
        for kind, name, callback in services:
            node.create_service(kind, name, callback, callback_group=group)

    def publish(self) -> None:
        """To be called after every step of the emulator."""
        emulator, header = self.emulator, header_at(self.emulator.time, "")
        for done, future in self._waiting:
            if done():
                future.set_result(None)
        self._waiting = [each for each in self._waiting if not each[1].done()]
        if emulator.conditions.connected:
            q, status = emulator.joint_states(), emulator.status()
            joints = JointState(
                header=header, name=emulator.names, position=q.tolist(), velocity=emulator.speeds.tolist()
            )
            for publisher in self._joints:
                publisher.publish(joints)
            message = RobotStatus(header=header, error_codes=list(status.error_codes))
            message.mode.val = AUTO if status.automatic else MANUAL
            for name in FLAGS:
                getattr(message, name).val = int(getattr(status, name))
            self._status.publish(message)
            self._publish_frames(q)
            self._publish_feedback(q)
        self._clock.publish(Clock(clock=header.stamp))

    def _publish_frames(self, q: np.ndarray) -> None:
        links = [
            ("world", "r1/base", np.eye(4)),
            ("r1/base", "r1/flange", self._arm.flange(q) @ invert(T_FLANGE_TOOL0)),
            ("r1/flange", "r1/tool0", T_FLANGE_TOOL0),
            ("r1/flange", "r1/tcp_0", T_FLANGE_TOOL0),
        ]
        self._tf.publish(
            TFMessage(transforms=[to_transform(header_at(self.emulator.time, a), b, T) for a, b, T in links])
        )

    def _publish_feedback(self, q: np.ndarray) -> None:
        for key, ticket in self._tickets.items():
            if ticket is self.emulator.active:
                message = FollowJointTrajectory.Impl.FeedbackMessage()
                message.goal_id.uuid = np.frombuffer(key, np.uint8)
                message.feedback.joint_names, message.feedback.actual.positions = self.emulator.names, q.tolist()
                message.feedback.desired.positions = (q + 0.004 * self.emulator.speeds).tolist()
                self._feedback.publish(message)

    async def _until(self, done: Callable[[], bool]) -> None:
        if not done():
            self._waiting.append((done, Future()))
            await self._waiting[-1][1]

    async def _on_call(self, name: str, request: Any, response: Any) -> Any:
        connected = self.emulator.conditions.connected
        await self._until(lambda: connected)  # a request sent into a dead link is never answered
        values = {field: getattr(request, field) for field in request.get_fields_and_field_types()}
        if "point" in values:
            values["point"] = _point(values["point"])
        code, value = self.emulator.service(name)(**values)
        response.message = explain(code) if code >= 100 else ""
        if hasattr(getattr(response, "result_code", None), "value"):
            response.result_code.value = code
        for field, answer in (("result_code", code), ("success", code == 0), ("value", value)):
            if isinstance(getattr(response, field, None), int):
                setattr(response, field, answer)
        return response

    async def _on_goal(self, request: Any, response: Any) -> Any:
        goal = request.goal
        tolerances = {each.name: each.position for each in goal.goal_tolerance}
        points = [_point(each) for each in goal.trajectory.points]
        ticket = self.emulator.submit(
            GoalRequest(goal.trajectory.joint_names, points, tolerances, seconds(goal.goal_time_tolerance))
        )
        await self._until(lambda: ticket.answered)
        self._tickets[bytes(request.goal_id.uuid)] = ticket
        response.accepted = True
        return response

    async def _on_result(self, request: Any, response: Any) -> Any:
        if ticket := self._tickets.get(bytes(request.goal_id.uuid)):
            ticket.collected = True
            await self._until(lambda: ticket.error_code is not None)
            self._tickets.pop(bytes(request.goal_id.uuid), None)
            ended = {0: GoalStatus.STATUS_SUCCEEDED, CANCELLED: GoalStatus.STATUS_CANCELED}
            response.status = ended.get(ticket.error_code or 0, GoalStatus.STATUS_ABORTED)
            response.result.error_code = ticket.error_code
        return response

    async def _on_cancel(self, request: Any, response: Any) -> Any:
        ticket = self._tickets.get(bytes(request.goal_info.goal_id.uuid))
        if ticket and self.emulator.cancel(ticket):
            response.goals_canceling = [request.goal_info]
        else:
            response.return_code = CancelGoal.Response.ERROR_REJECTED
        return response
