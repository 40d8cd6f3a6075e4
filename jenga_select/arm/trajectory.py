"""A joint trajectory, and the cubic Hermite spline that the controller runs through its points."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicHermiteSpline

RAMP = 0.4  # seconds in which a move reaches its speed, if it is long enough


@dataclass(frozen=True)
class Trajectory:
    times: np.ndarray  # (n,) seconds from the start
    positions: np.ndarray  # (n, 6)
    velocities: np.ndarray  # (n, 6)

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    def spline(self) -> CubicHermiteSpline:
        return CubicHermiteSpline(self.times, self.positions, self.velocities)

    def slowed(self, factor: float) -> "Trajectory":
        """Times are whole milliseconds, since the controller would cut them to that."""
        return Trajectory(np.ceil(self.times * factor * 1000) / 1000, self.positions, self.velocities / factor)

    def starting_at(self, q: np.ndarray) -> "Trajectory":
        return Trajectory(self.times, np.vstack([q, self.positions[1:]]), self.velocities)


def along(path: Callable[[float], np.ndarray], cruise: float, points: int) -> Trajectory:
    """Follow path(0) to path(1) from rest to rest: speed up, go steadily, slow down.

    `cruise` is the time that the whole path would take at the steady speed.
    """
    cruise = max(cruise, RAMP / 2)
    ramp = min(RAMP, cruise / 4)
    steady = np.linspace(ramp, cruise, points - 2)
    shares = (steady - ramp / 2) / cruise
    slopes = [(path(share + 1e-4) - path(share - 1e-4)) / 2e-4 / cruise for share in shares]
    return Trajectory(
        np.array([0, *steady, cruise + ramp]),
        np.array([path(share) for share in (0, *shares, 1)]),
        np.array([np.zeros(6), *slopes, np.zeros(6)]),
    )


def sample_times(trajectory: Trajectory, step: float) -> np.ndarray:
    return np.linspace(0, trajectory.duration, math.ceil(trajectory.duration / step) + 1)
