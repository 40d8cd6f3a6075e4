"""What MotoROS2 0.2 checks in a trajectory goal, in the order that it checks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

MAX_POINTS = 200
START_TOLERANCE = 1e-4  # radians, standing in for 30 encoder pulses
REST = 0.001  # rad/s


class Point(NamedTuple):
    time: float
    positions: Sequence[float]
    velocities: Sequence[float]

    @property
    def milliseconds(self) -> int:
        """Times are cut, not rounded."""
        return int(round(self.time * 1e9) / 1e6)


@dataclass(frozen=True)
class GoalRequest:
    joint_names: Sequence[str]
    points: Sequence[Point]
    position_tolerances: dict[str, float] = field(default_factory=dict)
    time_tolerance: float = 0.0


def refusal(goal: GoalRequest, names: Sequence[str], commanded: np.ndarray, max_speeds: np.ndarray) -> int:
    """The detail code of the first check that fails, or 0. Limits, accelerations and NaN are not checked."""
    if len(goal.joint_names) != len(names):
        return 207
    for point in goal.points:
        if len(point.positions) != len(names):
            return 211
        if len(point.velocities) != len(names):
            return 212
    if len(set(goal.joint_names)) < len(names):
        return 215
    for column, name in enumerate(goal.joint_names):
        if name not in names:
            return 206
        before = 0
        for number, point in enumerate(goal.points):
            if point.milliseconds < 0 or (point.milliseconds == 0 and number > 0):
                return 208
            if point.milliseconds < before:
                return 210
            before = point.milliseconds
        if len(goal.points) > 1 and abs(goal.points[-1].velocities[column]) > REST:
            return 213
    for axis, name in enumerate(names):
        column = list(goal.joint_names).index(name)
        if abs(goal.points[0].positions[column] - commanded[axis]) > START_TOLERANCE:
            return 204
        if abs(goal.points[0].velocities[column]) > max_speeds[axis]:
            return 205
    return 0
