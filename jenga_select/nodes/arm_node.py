"""arm_node: takes the targets through MotoROS2, once it is told to start."""

import os
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from posecnn_jenga.msg import ArmStatus, GraspTargetArray
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from jenga_select.arm.cycle import MODES
from jenga_select.arm.driver import STALE
from jenga_select.arm.supervisor import RefusedError, Supervisor
from jenga_select.arm.views import View
from jenga_select.grasping.grasps import plan_grasps
from jenga_select.grasping.grippers import read_grippers
from jenga_select.nodes.arm_markers import ArmMarkers
from jenga_select.nodes.cell_settings import CellSettings
from jenga_select.nodes.motoros2 import MotoROS2
from jenga_select.nodes.target_messages import TARGETS, to_view
from posecnn_ros.errors import InputError
from posecnn_ros.geometry.camera import CAMERA_LINK
from posecnn_ros.geometry.tree import NoTransformError
from posecnn_ros.nodes import tf
from posecnn_ros.nodes.base import BaseNode
from posecnn_ros.nodes.context import run_node
from posecnn_ros.nodes.conversions import header_at, to_transform
from posecnn_ros.nodes.diagnostics import ERROR, OK
from posecnn_ros.nodes.watched import Watched
from posecnn_ros.settings import setting
from posecnn_ros.sources.messages import seconds

STATUS = "arm/status"
COMMANDS = ("start", "pick_one", "stop", "reset", "put_down", "step", "new_pallet", "calibrate")
TICK = 0.02  # seconds
ROBOT_PERIOD = 0.1
SHUTDOWN = 4.0  # real seconds allowed for the arm to stop before the node ends


@dataclass(frozen=True, kw_only=True)
class ArmSettings(CellSettings):
    mode: str = setting("run", "step asks before each move and goes slowly; dry_run only shows a path.", choices=MODES)
    journal: str = setting("", "The file that keeps the places taken and the load; empty takes a real cell's default.")


class ArmNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("arm_node")
        settings, simulated = self.read_settings(ArmSettings), self.get_parameter("use_sim_time").value
        self._model, group = settings.load(), ReentrantCallbackGroup()
        self._status = self.create_publisher(ArmStatus, STATUS, tf.latched(20))
        self._shown, self._resetting = ArmStatus(), Future()
        self._arm: Supervisor | None = None
        cell = settings.load_cell(self._model, default="simulated" if simulated else "")
        if cell is None:
            self._objection = "there is no cell file; give one as the parameter `cell`"
        elif cell.simulated != simulated:
            kind, clock = ("simulated", "real") if cell.simulated else ("real", "simulated")
            self._objection = f"a {kind} cell does not run under {clock} time; check use_sim_time and the cell file"
        else:
            self._cell, self._objection = cell, ""
            self._connect(settings)
        if self._objection:
            self._show(ArmStatus(state="fault", outcome="fault", message=self._objection))
            self.every(1.0, lambda: self.report(ERROR, self._objection))
        for command in COMMANDS:
            self.create_service(Trigger, f"arm/{command}", partial(self._on_command, command), callback_group=group)

    def _connect(self, settings: ArmSettings) -> None:
        cell, arm = self._cell, self._cell.arm()
        grippers = read_grippers(cell.grippers_file)
        self._gripper, gripper, _ = plan_grasps(self._model.objects, self._model.folder, grippers, cell.gripper)
        journal = Path(settings.journal).expanduser() if settings.journal else None
        if not journal and not cell.simulated:
            state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
            name = (
                f"arm_{os.environ.get('ROS_DOMAIN_ID') or 0}{self.get_namespace().rstrip('/').replace('/', '_')}.json"
            )
            journal = state / "posecnn_jenga" / name
        self._controller = controller = MotoROS2(self, self.now, arm.chain.joint_names)
        self._arm = Supervisor(controller, self.now, arm, cell, gripper, settings.mode, journal)
        self._shapes = ArmMarkers(arm, cell, gripper)
        self._arm.cycle.on_plan = lambda moves: self._markers.publish(self._shapes.path(moves))

        self._tree = tf.listen(self, moving=False)
        mounting = to_transform(header_at(0, cell.flange_frame), CAMERA_LINK, cell.T_flange_camera_link)
        self.create_publisher(TFMessage, "/tf_static", tf.latched()).publish(TFMessage(transforms=[mounting]))
        self._markers = self.create_publisher(MarkerArray, "arm/markers", tf.latched())
        self._robot = Watched(self, MarkerArray, "arm/robot", ROBOT_PERIOD)
        self.create_subscription(GraspTargetArray, TARGETS, self._on_targets, 1)
        self.create_timer(TICK, self._tick)
        self.start_worker(self._linger)

    def waiting_for(self) -> str:
        return "the clock stands still"

    def _on_targets(self, message: GraspTargetArray) -> None:
        assert self._arm is not None
        stamp = seconds(message.header.stamp)
        try:
            if message.problem:
                raise InputError(message.problem)
            if (message.model_hash, message.gripper) != (self._model.digest, self._gripper):
                raise InputError(
                    "the targets are for another model or gripper; give selector_node the same model and cell"
                )
            T_link_frame = self._tree.lookup(CAMERA_LINK, message.header.frame_id, stamp)
            view = to_view(message, self._model).moved(self._cell.T_flange_camera_link @ T_link_frame)
        except (InputError, NoTransformError) as error:
            view = View(stamp, str(error))
        self._arm.see(view)

    async def _on_command(self, command: str, request: Any, response: Any) -> Any:
        try:
            if self._arm is None or self.stopping.is_set():
                raise RefusedError(self._objection or "arm_node is shutting down")
            getattr(self._arm, command)()
        except (RefusedError, InputError) as error:
            response.message = str(error)
            return response
        if command == "reset":
            self._resetting = Future()
            await self._resetting
        self._report()
        response.success, response.message = command != "reset" or self._arm.state != "fault", self._arm.outcome.message
        return response

    def _tick(self) -> None:
        assert self._arm is not None
        if self.stopping.is_set():
            self._arm.shut_down()
        self._arm.tick()
        self._report()
        if (joints := self._controller.joints()) and self.now() - joints[0] < STALE:
            self._robot.offer(lambda: self._shapes.robot(joints[1]))

    def _report(self) -> None:
        arm = self._arm
        assert arm is not None
        if arm.state != "working" and not self._resetting.done():
            self._resetting.set_result(None)
        status = ArmStatus(
            state=arm.state, phase=arm.cycle.phase, outcome=arm.outcome.word, message=arm.outcome.message
        )
        status.holding, status.placed = arm.driver.holding, arm.journal.placed
        self._show(status)

    def _show(self, status: ArmStatus) -> None:
        status.header = self._shown.header
        if status != self._shown:
            status.header, before, self._shown = header_at(self.now(), ""), self._shown, status
            self._status.publish(status)
            if status.state == "waiting":
                self.get_logger().info(f"next move: {status.phase}; call /arm/step to run it")
            elif status.outcome != "fault" and status.message != before.message:
                self.get_logger().info(status.message)
        self.report(ERROR if status.outcome == "fault" else OK, status.message, state=status.state, phase=status.phase)

    def _linger(self) -> None:
        """Keep the callbacks running after a signal until the goal is cancelled: the controller would finish it."""
        self.stopping.wait()
        deadline = time.monotonic() + SHUTDOWN
        while self._shown.state in ("working", "waiting") and time.monotonic() < deadline:
            time.sleep(0.01)
        time.sleep(0.3)  # a status that is still on its way is dropped once its publisher has gone


def main() -> int:
    return run_node(ArmNode)


if __name__ == "__main__":
    raise SystemExit(main())
