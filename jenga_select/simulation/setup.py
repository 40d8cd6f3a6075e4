"""The simulated cell's file, fitted to a model's object and to a gripper."""

from dataclasses import replace

import numpy as np

from jenga_select.arm.cell import SIMULATED, Cell, read_cell
from jenga_select.arm.kinematics import Arm
from jenga_select.grasping.grasps import plan_grasps
from jenga_select.grasping.grippers import read_grippers
from posecnn_ros.errors import InputError
from posecnn_ros.objects.model import Model

DENSITY = 1820.0  # kg/m^3: fired clay
SIZED_FOR = 0.25  # metres: the least diameter for which the cell file stands as it is
LEAST_REGION = 0.4  # of the file's
NEAREST = (0.45, 0.3)  # view_height and close_view at their least: the tool is in the way, and depth begins at 0.2 m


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
        cell = replace(
            read_cell(SIMULATED), gripper=name, place_pitch=pitch, object_mass=DENSITY * self.obj.mesh.volume
        )
        self.cell = _shrunk(cell, min(self.obj.diameter / SIZED_FOR, 1))


def _shrunk(cell: Cell, scale: float) -> Cell:
    """A small object has a small region, and is looked at from nearer."""
    low, high, _ = cell.region
    middle = np.append((low + high)[:2] / 2, low[2])
    least, most = (tuple((middle + max(scale, LEAST_REGION) * (corner - middle)).tolist()) for corner in (low, high))
    heights = {
        "view_height": max(scale * cell.view_height, NEAREST[0]),
        "close_view": max(scale * cell.close_view, NEAREST[1]),
    }
    return replace(cell, region_min=least, region_max=most, **heights)  # type: ignore[arg-type]
