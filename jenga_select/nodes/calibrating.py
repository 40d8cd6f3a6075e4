"""Have arm_node show the camera the board from all sides, and watch."""

import sys
import time
from collections.abc import Callable
from functools import partial

import rclpy
from posecnn_jenga.msg import ArmStatus
from sensor_msgs.msg import Imu
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from jenga_select.calibration.stills import Stills
from jenga_select.nodes.arm_node import STATUS
from posecnn_ros.errors import InputError
from posecnn_ros.nodes import names, tf
from posecnn_ros.nodes.base import BaseNode
from posecnn_ros.nodes.context import visiting
from posecnn_ros.nodes.frame_inbox import TOPICS

PATIENCE = 15.0  # seconds for the cell to be heard, and for arm_node to answer


class Watcher(BaseNode):
    def __init__(self, stills: Stills) -> None:
        super().__init__("jenga_calibrate", diagnosed=False)
        self._stills, self._status = stills, list[ArmStatus]()
        for kind in ("colour", "info"):
            self.subscribe(TOPICS[kind], partial(stills.on, kind))
        self.create_subscription(Imu, names.IMU, partial(stills.on, "imu"), tf.sensor_data(200))
        self.create_subscription(TFMessage, "/tf", partial(stills.on, "tf"), 200)
        self.create_subscription(TFMessage, "/tf_static", partial(stills.on, "static"), tf.latched(100))
        self.create_subscription(ArmStatus, STATUS, self._status.append, tf.latched())
        self._commands = {name: self.create_client(Trigger, f"arm/{name}") for name in ("calibrate", "stop")}

    def tour(self) -> None:
        self._wait(lambda: self._status and all(each.service_is_ready() for each in self._commands.values()))
        self._status.clear()
        try:
            if not (reply := self._call("calibrate")).success:
                raise InputError(f"arm_node refuses: {reply.message}")
            self._wait(lambda: any(each.state == "working" for each in self._status))
            shown = 0
            while self._status[-1].state in ("working", "waiting"):
                self._wait(self._commands["stop"].service_is_ready)
                if shown < len(self._stills.kept):
                    shown = len(self._stills.kept)
                    print(f"the board has been seen from {shown} poses", file=sys.stderr)
        except BaseException:
            if self._commands["stop"].service_is_ready():
                self._call("stop")
            raise
        if self._status[-1].outcome != "toured":
            raise InputError(f"the arm did not finish: {self._status[-1].message}")

    def _call(self, name: str) -> Trigger.Response:
        future = self._commands[name].call_async(Trigger.Request())
        self._wait(future.done)
        return future.result()

    def _wait(self, done: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        rclpy.spin_once(self, timeout_sec=0.05)
        while not done():
            rclpy.spin_once(self, timeout_sec=0.05)
            if time.monotonic() > deadline:
                raise InputError("arm_node does not answer; start the cell's launch file, in this ROS domain")


def watch_tour(stills: Stills) -> None:
    with visiting():
        Watcher(stills).tour()
