"""What the camera saw from one place, as the arm needs it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from jenga_select.boxes import NO_BOXES, box, carried
from posecnn_ros.geometry.transforms import move
from posecnn_ros.objects.known import KnownObject


class Offer(NamedTuple):
    detection: int  # of its object in the view
    T_frame_tool: np.ndarray
    width: float
    score: float


@dataclass(frozen=True)
class View:
    """It reaches the cycle in the flange's frame, since only the arm knows where the flange was."""

    stamp: float
    problem: str = ""  # why it cannot be used, if it cannot
    offers: list[Offer] = field(default_factory=list)  # best first
    objects: np.ndarray = field(default_factory=lambda: NO_BOXES)  # every detection's box
    refusals: dict[int, str] = field(default_factory=dict)
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    up: np.ndarray = field(default_factory=lambda: np.zeros(3))

    def moved(self, T_new_old: np.ndarray) -> "View":
        return replace(
            self,
            offers=[offer._replace(T_frame_tool=T_new_old @ offer.T_frame_tool) for offer in self.offers],
            objects=carried(T_new_old, self.objects),
            points=move(T_new_old, self.points),
            up=T_new_old[:3, :3] @ self.up,
        )


def object_boxes(poses: Sequence[tuple[KnownObject, np.ndarray]]) -> np.ndarray:
    return np.array([box(T_frame_object @ obj.T_object_box, obj.size) for obj, T_frame_object in poses]).reshape(
        -1, 4, 4
    )
