"""Single moves, timed and checked on the spline that the controller will run."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from jenga_select.arm.cell import Cell
from jenga_select.arm.collisions import Collisions, Surroundings
from jenga_select.arm.kinematics import Arm
from jenga_select.arm.trajectory import Trajectory, along, sample_times
from jenga_select.grasping.grippers import Gripper
from posecnn_ros.geometry.transforms import invert, rigid, turn, unit

JOINT_SPEED = 0.5  # of each joint's maximum
JOINT_ACCELERATION = 3.0  # rad/s^2
LIMIT_MARGIN = 0.02  # radians
SINGULAR = np.array([0.15, 0.1, 0.1])  # the least of Arm.branch's three values
STRAIGHTNESS = 0.0005  # metres
SAMPLE_SPACING = 0.01  # metres of tool travel between collision checks; half their margin


class NoPathError(Exception):
    """The message says what rules the move out."""


class Paths:
    def __init__(self, arm: Arm, cell: Cell, gripper: Gripper) -> None:
        self.arm, self._cell, self._collisions = arm, cell, Collisions(arm, cell, gripper)
        self._T_flange_tool, self._T_tool_flange = cell.T_flange_tool, invert(cell.T_flange_tool)

    def tool(self, q: np.ndarray) -> np.ndarray:
        """T_base_tool."""
        return self.arm.flange(q) @ self._T_flange_tool

    def solve(self, T_base_tool: np.ndarray, near: np.ndarray) -> np.ndarray:
        q = self.arm.inverse(T_base_tool @ self._T_tool_flange, near)
        if q is None:
            raise NoPathError(f"the point {T_base_tool[:3, 3].round(3).tolist()} is out of reach")
        return q

    def travel(self, start: np.ndarray, T_base_tool: np.ndarray, hand: np.ndarray, around: Surroundings) -> Trajectory:
        """Any free way: joint by joint, or failing that along a line."""
        end = self.solve(T_base_tool, start)
        try:
            return self._checked(lambda share: start + share * (end - start), 4, 1.0, hand, around)
        except NoPathError:
            return self._checked(self._line(start, T_base_tool), self._cell.max_points, 1.0, hand, around)

    def straight(
        self, start: np.ndarray, shift: np.ndarray, hand: np.ndarray, around: Surroundings, pace: float = 1.0
    ) -> Trajectory:
        """Shift the tool along a line without turning it, at `pace` times the cell's speed."""
        T = self.tool(start)
        line = self._line(start, rigid(translation=shift) @ T)
        trajectory = self._checked(line, min(self._cell.max_points, 8), pace, hand, around)
        offsets = self.tool(trajectory.spline()(sample_times(trajectory, 0.02)))[:, :3, 3] - T[:3, 3]
        if (stray := np.linalg.norm(np.cross(offsets, unit(shift)), axis=1).max()) > STRAIGHTNESS:
            raise NoPathError(f"the tool would stray {1000 * stray:.1f} mm from its line")
        return trajectory

    def _line(self, start: np.ndarray, end: np.ndarray) -> Callable[[float], np.ndarray]:
        T = self.tool(start)
        twist = Rotation.from_matrix(end[:3, :3] @ T[:3, :3].T).as_rotvec()

        def path(share: float) -> np.ndarray:
            pose = rigid(turn(share * twist) @ T[:3, :3], T[:3, 3] + share * (end[:3, 3] - T[:3, 3]))
            return self.solve(pose, start) if share else start

        return path

    def _checked(
        self, path: Callable[[float], np.ndarray], points: int, pace: float, hand: np.ndarray, around: Surroundings
    ) -> Trajectory:
        speed, joint_speeds = pace * self._cell.tool_speed, JOINT_SPEED * self.arm.max_speeds
        rough = np.array([path(share) for share in np.linspace(0, 1, 5)])
        length = np.linalg.norm(np.diff(self.tool(rough)[:, :3, 3], axis=0), axis=1).sum()
        trajectory = along(path, max(length / speed, (np.ptp(rough, axis=0) / joint_speeds).max()), points)

        spline, times = trajectory.spline(), sample_times(trajectory, min(SAMPLE_SPACING / speed, 0.04))
        q = spline(times)
        ends = np.stack([self.tool(q), self.arm.flange(q)])[..., :3, 3]
        excess = max(
            np.linalg.norm(np.diff(ends, axis=1), axis=2).max() / times[1] / speed,
            (np.abs(spline(times, 1)) / joint_speeds).max(),
            np.sqrt(np.abs(spline(times, 2)).max() / JOINT_ACCELERATION),
        )
        outside = (q < self.arm.lower + LIMIT_MARGIN) | (q > self.arm.upper - LIMIT_MARGIN)
        if outside.any():
            raise NoPathError(f"joint {outside.any(0).argmax() + 1} would reach its limit")
        branch = self.arm.branch(q)
        singular = branch * np.sign(branch[0]) < SINGULAR
        if singular.any():
            part = ("shoulder", "elbow", "wrist")[singular.any(0).argmax()]
            advice = "; jog the arm away from it" if singular[0].any() else ""
            raise NoPathError(f"the arm would be at or pass through its {part} singularity{advice}")
        if collision := self._collisions.find(q, hand, around):
            raise NoPathError(collision)
        return trajectory.slowed(max(1.01 * excess, 1.0))
