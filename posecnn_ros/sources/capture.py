"""One frame of a source, with what else the source knows about it."""

from dataclasses import dataclass, field

import numpy as np

from posecnn_ros.frame import Frame


@dataclass(frozen=True)
class ImuSample:
    stamp: float  # seconds
    acceleration: np.ndarray  # (3,) m/s^2, pointing up at rest
    rotation_rate: np.ndarray  # (3,) rad/s
    frame: str = ""  # whose axes those are along, where messages name it


@dataclass(frozen=True)
class Capture:
    scene_id: int
    im_id: int
    frame: Frame
    stamp: float  # seconds, on the source's own clock
    imu: list[ImuSample]  # since the frame before, in the IMU's frame
    T_colour_imu: np.ndarray = field(default_factory=lambda: np.eye(4))
    T_colour_depth: np.ndarray = field(default_factory=lambda: np.eye(4))
    still: bool = False  # a photograph, with no tie in time to the frames around it
    imu_problem: str = ""  # why the source's IMU cannot be used


def still_capture(scene_id: int, im_id: int, number: int, frame: Frame, acceleration: np.ndarray | None) -> Capture:
    """The `number`th of a set of photographs, each taken after the camera had stood still for a moment."""
    stamp = 10.0 * (number + 1)
    imu = [] if acceleration is None else [ImuSample(stamp - i / 200, acceleration, np.zeros(3)) for i in (3, 2, 1, 0)]
    return Capture(scene_id, im_id, frame, stamp, imu, still=True)
