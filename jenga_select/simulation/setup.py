"""The simulated cell's file, fitted to a model's object and to a gripper."""

from dataclasses import replace

import numpy as np

from jenga_select.arm.cell import SIMULATED, read_cell
from jenga_select.arm.kinematics import Arm
from jenga_select.grasping.grasps import plan_grasps
from jenga_select.grasping.grippers import read_grippers
from posecnn_ros.errors import InputError
from posecnn_ros.objects.model import Model

DENSITY = 1820.0  # kg/m^3: fired clay


class Setup:
    def __init__(self, model: Model, gripper: str = "") -> None:
        self.model, self.obj, self.arm = model, model.objects[0], Arm()
        if len(model.objects) > 1 or self.obj.mesh.volume < 0.8 * self.obj.size.prod():
            raise InputError("the simulated cell stacks one kind of box-like object, and this model is not of one")
        name, self.gripper, grasps = plan_grasps(model.objects, model.folder, read_grippers(), gripper)
        poses, widths = grasps[self.obj.obj_id]
        self.width = float(widths[np.abs(poses[:, :3, 2] @ self.obj.T_object_box[:3, 2]).argmax()])
        # Jaws need room beside the object, on the stack and in the pattern.
        self.room = (
            2 * self.gripper.finger_offset(self.width) - self.width + 0.01 if self.gripper.kind == "jaws" else 0.0
        )
        pitch = tuple((self.obj.size + np.array([0.02, 0.02 + self.room, 0])).tolist())
        self.cell = replace(
            read_cell(SIMULATED), gripper=name, place_pitch=pitch, object_mass=DENSITY * self.obj.mesh.volume
        )
