"""A frame of a dataset on disk. Nothing is read until it is asked for."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from posecnn_ros.frame import Frame
from posecnn_ros.sources.capture import Capture, still_capture


class Truth(NamedTuple):
    obj_id: int
    T_camera_object: np.ndarray
    visible: float  # the share of it that shows; 1 if the dataset does not say
    labels: Mapping[str, Any]  # all else that the dataset says of it


class StoredFrame(Hashable, Protocol):
    @property
    def scene_id(self) -> int: ...

    @property
    def im_id(self) -> int: ...

    @property
    def exhaustive(self) -> bool:
        """Whether every copy of a known object in it is labelled."""

    def frame(self, use_depth: bool) -> Frame: ...

    def acceleration(self) -> np.ndarray | None: ...

    def truths(self) -> list[Truth]: ...

    def masks(self) -> list[np.ndarray] | None:
        """Where each of `truths` shows, if the dataset says."""


def as_captures(frames: Iterable[StoredFrame], use_depth: bool) -> Iterator[Capture]:
    for number, stored in enumerate(frames):
        yield still_capture(stored.scene_id, stored.im_id, number, stored.frame(use_depth), stored.acceleration())
