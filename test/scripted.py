"""A cell with no physics and no pictures, in which one brick always lies at a known place."""

from dataclasses import replace

import numpy as np

from jenga_select.arm.cell import SIMULATED, read_cell
from jenga_select.arm.kinematics import Arm
from jenga_select.arm.views import Offer, View
from jenga_select.boxes import box
from jenga_select.grasping.grippers import read_grippers
from jenga_select.simulation.emulator import Emulator
from posecnn_ros.geometry.transforms import invert, rigid, turn

ARM, CELL, PRONGS = Arm(), read_cell(SIMULATED), read_grippers()["prongs"]
HOME = np.array([0, 0, 0, 0, -np.pi / 2, 0])
SIZE = (0.24, 0.115, 0.071)
FLOOR = np.array([(x, y, -0.38) for x in np.linspace(0.6, 1.3, 8) for y in np.linspace(-0.5, 0.5, 8)])


def view_of(T_base_brick, stamp=0.0):
    """In the base frame."""
    T_base_tool = T_base_brick @ rigid(np.diag([1, -1, -1]), (0, 0, 0.0155))
    return View(
        stamp, "", [Offer(0, T_base_tool, 0.11, 0.9)], box(T_base_brick, SIZE)[None], {}, FLOOR, np.array([0, 0, 1.0])
    )


class ScriptedWorld:
    def __init__(self, cell=CELL):
        self.cell, self.emulator = cell, Emulator(ARM, HOME)
        self.seen = view_of(rigid(turn((0, 0, 0.4)), (0.9, 0.25, -0.3445)))
        self.slippery = self.held = self.closed = False
        self.released_at, self.writes = [], []
        write = self.emulator.signals.write_single_io
        self.emulator.signals.write_single_io = lambda address, value: (
            self.writes.append(value) or write(address, value)
        )

    @property
    def tool(self):
        return (ARM.flange(self.emulator.q) @ self.cell.T_flange_tool)[:3, 3]

    def tick(self, seconds=0.02):
        self.emulator.advance(seconds)
        closed = self.emulator.signals.bits[self.cell.grip_output]
        if self.held and not closed:
            self.released_at.append(self.tool)
        reaching, self.closed = closed and not self.closed and self.seen.offers, closed
        at_brick = reaching and np.linalg.norm(self.tool - self.seen.offers[0].T_frame_tool[:3, 3]) < 0.002
        self.held = bool(closed and not self.slippery and (self.held or at_brick))
        self.emulator.signals.bits[self.cell.grip_input] = int(self.held)

    def view(self):
        return replace(self.seen, stamp=self.emulator.time).moved(invert(ARM.flange(self.emulator.q)))

    def dropped(self):
        """Whether the gripper ever opened anywhere but just above a place of the pattern."""
        places = np.array([self.cell.place(slot)[:3, 3] + (0, 0, 0.055) for slot in range(self.cell.slots)])
        return any(np.linalg.norm(places - point, axis=1).min() > 0.002 for point in self.released_at)
