"""MotoROS2 as the pick cycle sees it, over ROS or in the simulator. No call blocks."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from jenga_select.arm.trajectory import Trajectory

READY = 1  # the result code of start_traj_mode and reset_error; the other services succeed with 0


class Status(NamedTuple):
    """robot_status."""

    automatic: bool
    e_stopped: bool
    drives_powered: bool
    motion_possible: bool
    in_motion: bool
    in_error: bool
    error_codes: tuple[int, ...]


class Reply(NamedTuple):
    code: int
    value: int = 0


@dataclass
class Call:
    reply: Reply | None = None


@dataclass
class Goal:
    answered: bool = False
    error_code: int | None = None  # the result


class Controller(Protocol):
    def joints(self) -> tuple[float, np.ndarray] | None:
        """When the newest joint state arrived, and its angles in the URDF's order."""

    def status(self) -> tuple[float, Status] | None: ...

    def objection(self) -> str | None:
        """Why this controller must not be used at all."""

    def call(self, service: str, **request: int) -> Call: ...

    def send(self, trajectory: Trajectory, position_tolerance: float, time_tolerance: float) -> Goal: ...

    def cancel(self) -> None:
        """Cancel the last goal, now or as soon as it is accepted."""
