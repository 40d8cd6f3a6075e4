"""Pick, from the messages of a live cell or of a bag, one view of the board for each pose at which the arm stood."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from jenga_select.calibration.board import find_corners
from jenga_select.selection.gravity import GravityFilter, NoGravityError
from posecnn_ros.geometry.camera import CAMERA_LINK, Camera
from posecnn_ros.geometry.tree import NoTransformError, TransformTree
from posecnn_ros.sources.messages import add_transforms, imu_sample, seconds
from posecnn_ros.sources.streams import FrameMessages

KINDS = ("colour", "info", "imu", "tf", "static")
STOOD = 0.2  # seconds before and after a picture, so that clocks that differ by less do no harm
STILL = 1e-4  # metres and radians
ANOTHER = 0.02  # metres or radians from every pose so far
MOST = 200


class Still(NamedTuple):
    T_base_flange: np.ndarray
    points: np.ndarray  # on the board
    pixels: np.ndarray
    camera: Camera
    T_link_camera: np.ndarray
    R_camera_imu: np.ndarray  # as the driver has it
    acceleration: np.ndarray  # in the IMU's frame


class Stills:
    """`on` takes the messages of KINDS."""

    def __init__(self, base_frame: str, flange_frame: str) -> None:
        self.kept, self.problems = list[Still](), dict[str, str]()  # the last of each kind
        self._frames, self._tree, self._gravity = (base_frame, flange_frame), TransformTree(), GravityFilter()
        self._info, self._waiting = None, deque[Any](maxlen=60)

    def on(self, kind: str, message: Any) -> None:
        if kind == "info":
            self._info = message
        elif kind == "imu":
            self._gravity.add(imu_sample(message))
        elif kind == "colour":
            self._waiting.append(message)
            # A picture waits until what the arm did just after it is known.
            while seconds(self._waiting[0].header.stamp) < seconds(message.header.stamp) - 2 * STOOD:
                try:
                    self._consider(self._waiting.popleft())
                except (NoTransformError, NoGravityError) as error:
                    self.problems[type(error).__name__] = str(error)
        else:
            add_transforms(self._tree, message, static=kind == "static")

    def _consider(self, image: Any) -> None:
        stamp, frame_id, lookup = seconds(image.header.stamp), image.header.frame_id, self._tree.lookup
        poses = np.array([lookup(*self._frames, stamp + offset) for offset in (0, -STOOD, STOOD)])
        known = any(np.abs(poses[0] - still.T_base_flange).max() < ANOTHER for still in self.kept)
        if self._info is None or known or len(self.kept) == MOST or np.ptp(poses, axis=0).max() > STILL:
            return
        acceleration, frame = self._gravity.acceleration(stamp), FrameMessages(image, None, self._info).frame()
        if (corners := find_corners(frame.colour)) is None:
            self.problems["board"] = "some pictures do not show the board"
            return
        mounting = lookup(CAMERA_LINK, frame_id, stamp), lookup(frame_id, self._gravity.frame, stamp)[:3, :3]
        self.kept.append(Still(poses[0], *corners, frame.camera, *mounting, acceleration))
