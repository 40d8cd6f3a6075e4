"""The region of interest: a box that keeps picks on the pallet and off the place pile."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posecnn_ros.errors import InputError
from posecnn_ros.geometry.transforms import move


class Region(NamedTuple):
    low: np.ndarray
    high: np.ndarray
    T_region_points: np.ndarray  # from the frame of the points that it is asked about

    @classmethod
    def between(cls, low: Sequence[float], high: Sequence[float]) -> "Region":
        if not np.less(low, high).all():
            raise InputError(f"the box from {list(low)} to {list(high)} is empty: each minimum must be the smaller")
        return cls(np.array(low), np.array(high), np.eye(4))

    def seen_from(self, T_region_points: np.ndarray) -> "Region":
        return self._replace(T_region_points=T_region_points)

    def contains(self, points: np.ndarray) -> np.ndarray:
        points = move(self.T_region_points, points)
        return np.asarray(((points >= self.low) & (points <= self.high)).all(-1))
