"""Detections as arrays, for work on all of them at once."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from posecnn_ros.frame import Detection
from posecnn_ros.objects.known import KnownObject


class Bodies:
    def __init__(self, detections: Sequence[Detection]) -> None:
        kinds: dict[KnownObject, int] = {}
        self.kinds = np.array([kinds.setdefault(found.obj, len(kinds)) for found in detections], np.int64)
        self.objects = list(kinds)  # each once; `kinds` indexes them
        self.T_camera_object = np.array([found.T_camera_object for found in detections], float).reshape(-1, 4, 4)
        self.scores = np.array([found.score for found in detections], float)
        self.diameters = self.each(lambda obj: obj.diameter)
        self.sizes = self.each(lambda obj: obj.size, 3)
        self.centres = self.turned(self.each(lambda obj: obj.centre, 3)) + self.T_camera_object[:, :3, 3]

    def __len__(self) -> int:
        return len(self.kinds)

    def each(self, fact: Callable[[KnownObject], Any], *shape: int) -> np.ndarray:
        """(n, *shape): a fact about each one's object."""
        return np.array([fact(obj) for obj in self.objects], float).reshape(-1, *shape)[self.kinds]

    def turned(self, vectors: np.ndarray) -> np.ndarray:
        """Directions (n, ..., 3) in the objects' frames, in the camera's."""
        return np.einsum("nij,n...j->n...i", self.T_camera_object[:, :3, :3], vectors)

    @cached_property
    def T_camera_box(self) -> np.ndarray:
        return self.T_camera_object @ self.each(lambda obj: obj.T_object_box, 4, 4)
