"""Forward and closed-form inverse kinematics for arms of Yaskawa's layout.

The joints turn about z, y, y, x, y and x, every link lies in one plane, and the last three axes meet.
The flange is the URDF's tool0, and poses are in the controller's base frame.
"""

import cmath
import math
from pathlib import Path

import numpy as np

from jenga_select.arm.urdf import HC20DTP, read_chain
from jenga_select.boxes import carried
from posecnn_ros.files import reading
from posecnn_ros.geometry.transforms import invert, turn

_AXES = np.eye(3)[[2, 1, 1, 0, 1, 0]]
_SKEWS = np.array([np.cross(np.eye(3), axis) for axis in _AXES])


class Arm:
    def __init__(self, urdf: Path = HC20DTP) -> None:
        with reading(urdf, "the arm"):
            self.chain = chain = read_chain(urdf)
            self._signs = (chain.axes * _AXES).sum(1)
            offsets = chain.origins[:, :3, 3]
            aligned = np.allclose(chain.origins[:, :3, :3], np.eye(3)) and np.allclose(np.abs(self._signs), 1)
            if not (aligned and np.allclose([offsets[0, 0], *offsets[:, 1], *offsets[4:, 2]], 0)):
                raise ValueError("it is not a planar arm with a spherical wrist and joints about z, y, y, x, y, x")
        self.lower, self.upper, self.max_speeds = chain.limits.T
        # In the arm's plane, as x + iz. A turn by a about y multiplies by exp(-ia).
        planar = offsets[:, 0] + 1j * offsets[:, 2]
        self._shoulder, self._upper_arm, self._forearm = planar[0] + planar[1], planar[2], planar[3] + planar[4]
        self._wrist = offsets[5, 0]

    def frames(self, q: np.ndarray) -> np.ndarray:
        """(..., 7, 4, 4): the base and the six links, for joint angles (..., 6)."""
        angles = (q * self._signs)[..., None, None]
        steps = np.broadcast_to(self.chain.origins, (*q.shape, 4, 4)).copy()
        steps[..., :3, :3] += np.sin(angles) * _SKEWS + (1 - np.cos(angles)) * (_SKEWS @ _SKEWS)
        frames = np.empty((*q.shape[:-1], 7, 4, 4))
        frames[..., 0, :, :] = np.eye(4)
        for i in range(6):
            frames[..., i + 1, :, :] = frames[..., i, :, :] @ steps[..., i, :, :]
        return frames

    def flange(self, q: np.ndarray) -> np.ndarray:
        return self.frames(q)[..., 6, :, :] @ self.chain.T_last_flange

    def boxes(self, q: np.ndarray) -> np.ndarray:
        return carried(self.frames(q)[..., self.chain.box_links, :, :], self.chain.boxes)

    def branch(self, q: np.ndarray) -> np.ndarray:
        """(..., 3) for shoulder, elbow and wrist: the sign names the branch, and zero is the singularity.

        They are the wrist's distance from the first axis in metres, and the sines of the two bends.
        """
        _, second, third, _, fifth, _ = np.moveaxis(q * self._signs, -1, 0)
        forearm = np.exp(-1j * third) * self._forearm
        radius = (self._shoulder + np.exp(-1j * second) * (self._upper_arm + forearm)).real
        return np.stack([radius, np.sin(np.angle(forearm / self._upper_arm)), np.sin(fifth)], -1)

    def inverse(
        self, T_base_flange: np.ndarray, near: np.ndarray, branch: np.ndarray | None = None
    ) -> np.ndarray | None:
        """The joint angles nearest `near`, on its branch unless another is given; None if out of reach or limits."""
        shoulder, elbow, wrist = np.where((self.branch(near) if branch is None else branch) < 0, -1, 1).tolist()
        T = T_base_flange @ invert(self.chain.T_last_flange)
        x, y, z = T[:3, 3] - self._wrist * T[:3, 0]
        reach = complex(shoulder * math.hypot(x, y), z) - self._shoulder
        a, b = abs(self._upper_arm), abs(self._forearm)
        cosine = (abs(reach) ** 2 - a * a - b * b) / (2 * a * b)
        if not abs(cosine) <= 1:
            return None
        first = math.atan2(shoulder * y, shoulder * x)
        third = cmath.phase(self._forearm / self._upper_arm) - elbow * math.acos(cosine)
        second = cmath.phase((self._upper_arm + cmath.exp(-1j * third) * self._forearm) / reach)
        R = (turn((0, 0, first)) @ turn((0, second + third, 0))).T @ T[:3, :3]
        fifth = wrist * math.atan2(math.hypot(R[1, 0], R[2, 0]), R[0, 0])
        fourth = math.atan2(wrist * R[1, 0], -wrist * R[2, 0])
        rest = (turn((fourth, 0, 0)) @ turn((0, fifth, 0))).T @ R  # exact even where the wrist is singular
        q = np.array([first, second, third, fourth, fifth, math.atan2(rest[2, 1], rest[1, 1])]) * self._signs

        repeats = q + 2 * np.pi * np.arange(-2, 3)[:, None]
        distance = np.where((repeats >= self.lower) & (repeats <= self.upper), np.abs(repeats - near), np.inf)
        return repeats[distance.argmin(0), np.arange(6)] if np.isfinite(distance.min(0)).all() else None
