"""Rigid-body physics of the objects and the gripper. The arm is a stiff spring that pulls the tool along."""

from collections.abc import Sequence

import mujoco
import numpy as np

from jenga_select.arm.cell import Cell
from jenga_select.grasping.grippers import Gripper
from jenga_select.simulation.world_xml import TIMESTEP, world_xml
from posecnn_ros.geometry.transforms import invert, move
from posecnn_ros.objects.known import KnownObject

FLOOR = -1


class Physics:
    def __init__(
        self,
        cell: Cell,
        gripper: Gripper,
        width: float,
        obj: KnownObject,
        boxes: Sequence[np.ndarray],
        T_base_tool: np.ndarray,
    ) -> None:
        """`boxes` are the objects' T_base_box, and `width` is that of their grasp."""
        self._gripper = gripper
        corners = move(invert(obj.T_object_box), obj.mesh.vertices)
        radius = np.hypot(corners[:, 0] - width / 2, corners[:, 1]).min() if gripper.kind == "prongs" else 0.0
        self._model = mujoco.MjModel.from_xml_string(
            world_xml(cell, gripper, width, obj.size, radius, boxes, T_base_tool)
        )
        self._data = mujoco.MjData(self._model)
        self._first = self._model.nbody - len(boxes)
        mujoco.mj_forward(self._model, self._data)

    def advance(self, seconds: float, T_base_tool: np.ndarray, grip: bool) -> None:
        data, steps = self._data, round(seconds / TIMESTEP)
        data.ctrl[:] = 1.0 if grip else -1.0
        quaternion = np.empty(4)
        mujoco.mju_mat2Quat(quaternion, T_base_tool[:3, :3].flatten())
        quaternion *= np.copysign(1, quaternion @ data.mocap_quat[0])
        position, orientation = data.mocap_pos[0], data.mocap_quat[0]
        shift, twist = (T_base_tool[:3, 3] - position) / steps, (quaternion - orientation) / steps
        for _ in range(steps):
            position += shift
            orientation += twist
            mujoco.mj_step(self._model, data)

    def boxes(self) -> np.ndarray:
        """(n, 4, 4): each object's true T_base_box."""
        poses = np.tile(np.eye(4), (self._model.nbody - self._first, 1, 1))
        poses[:, :3, :3] = self._data.xmat[self._first :].reshape(-1, 3, 3)
        poses[:, :3, 3] = self._data.xpos[self._first :]
        return poses

    def tool_force(self) -> float:
        """Newtons between the arm and the tool."""
        return float(np.linalg.norm(self._data.efc_force[:3]))

    def touched(self) -> set[int]:
        """The objects, or FLOOR, that the gripper presses on."""
        bodies = np.sort(self._model.geom_bodyid[self._data.contact.geom], axis=1)
        of_tool = (bodies > 0) & (bodies < self._first)
        others = bodies[of_tool.any(1) & (self._data.contact.dist < 1e-4)].ravel()
        return {max(int(body) - self._first, FLOOR) for body in others if not 0 < body < self._first}

    def gripping(self) -> bool:
        """The grip sensor: a vacuum that holds, or fingers that stalled on their way."""
        data = self._data
        if data.ctrl[0] <= 0:
            return False
        if self._gripper.kind == "suction":
            return bool(self.touched())
        return bool(0.2 < data.qpos[7] / self._gripper.travel < 1.5 and abs(data.qvel[6]) < 0.02)
