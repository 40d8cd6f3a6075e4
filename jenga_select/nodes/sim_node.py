"""sim_node: the simulated cell, under the names of the real camera and controller."""

import math
from dataclasses import dataclass

import numpy as np
from sensor_msgs.msg import Image

from jenga_select.nodes.emulated_controller import EmulatedController
from jenga_select.simulation.cell import TICK, SimulatedCell
from jenga_select.simulation.setup import Setup
from jenga_select.simulation.stacks import COUNTS
from posecnn_ros.errors import InputError
from posecnn_ros.nodes.base import BaseNode
from posecnn_ros.nodes.camera_topics import CameraTopics, RecordSettings
from posecnn_ros.nodes.context import run_node
from posecnn_ros.nodes.conversions import header_at, to_image
from posecnn_ros.nodes.diagnostics import OK, WARN
from posecnn_ros.nodes.isolation import on_this_machine_only
from posecnn_ros.nodes.scene_messages import ModelSettings
from posecnn_ros.settings import setting

FILM = "sim/film"


@dataclass(frozen=True, kw_only=True)
class SimSettings(RecordSettings, ModelSettings):
    objects: int = setting(9, "In the stack.", (1, COUNTS[1]))
    seed: int = setting(0, "Of the stack, its looks and the camera's errors.", (0, 2**31))
    gripper: str = setting("", "A gripper's name or kind; empty takes the first that fits.")
    board: bool = setting(False, "Lay out the calibration board instead, and mount the camera 10 mm and 2 degrees off.")
    speed: float = setting(1.0, "Simulated seconds in a real one, at most.", (0.1, 20))
    fps: float = setting(2.0, "Pictures in a simulated second.", (1, 30))


class SimNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("sim_node")
        self._settings = settings = self.read_settings(SimSettings)
        if self.get_parameter("use_sim_time").value:
            raise InputError("sim_node is the source of simulated time, and cannot run under use_sim_time")
        setup = Setup(settings.load(), settings.gripper)
        count = 1 if settings.board else settings.objects
        self._cell = SimulatedCell(setup, np.random.default_rng(settings.seed), count, settings.board)
        self._cell.frame()  # compiles the renderer before the clock starts
        self._controller = EmulatedController(self, self._cell.emulator, setup.arm)
        self._camera = CameraTopics(self, settings)
        self._camera.publish_mounting(np.eye(4), np.eye(4), 0.0)
        self._film = self.create_publisher(Image, FILM, 5)
        self.create_timer(TICK / settings.speed, self._tick)

    def _tick(self) -> None:
        cell, fps = self._cell, self._settings.fps
        cell.tick()
        now = cell.emulator.time
        self._controller.publish()
        self._camera.publish_imu(cell.imu(), now)
        if math.floor(now * fps) > math.floor((now - TICK) * fps):
            self._camera.publish_frame(cell.frame(), now)
            if self._film.get_subscription_count():
                self._film.publish(to_image(header_at(now, "world"), cell.film(), "rgb8"))
            tally = cell.tally()
            message = f"{tally.placed} of {tally.objects} placed, {tally.collisions} collisions"
            problem = self._camera.problem
            self.report(
                WARN if problem else OK, problem or message, max_disturbance_mm=round(tally.max_disturbance_mm, 2)
            )


def main() -> int:
    on_this_machine_only("sim")
    return run_node(SimNode)


if __name__ == "__main__":
    raise SystemExit(main())
