"""The simulated cell: the emulator drives the physics, and the camera sees the result."""

from dataclasses import dataclass, replace

import numpy as np

from jenga_select.arm.collisions import hand_boxes, mount_boxes
from jenga_select.boxes import box, carried, first_overlap
from jenga_select.simulation.camera import SimulatedCamera
from jenga_select.simulation.emulator import Emulator
from jenga_select.simulation.physics import Physics
from jenga_select.simulation.setup import Setup
from jenga_select.simulation.stacks import random_stack
from posecnn_ros.frame import Frame
from posecnn_ros.geometry.transforms import invert, move
from posecnn_ros.objects.shapes import cube
from posecnn_ros.sources.capture import ImuSample

TICK = 0.02  # seconds
CONTACT_STOP = 150.0  # newtons on the tool
HOME = np.array([0.0, 0.0, 0.0, 0.0, -np.pi / 2, 0.0])
PLACED_WITHIN = 0.012  # metres, at every corner
_CORNERS = cube().vertices


@dataclass
class Tally:
    """Measured on the true state, which nothing else reads."""

    objects: int = 0
    attempts: int = 0
    placed: int = 0
    collisions: int = 0
    max_disturbance_mm: float = 0.0


class SimulatedCell:
    def __init__(self, setup: Setup, rng: np.random.Generator, count: int, board: bool = False) -> None:
        self._setup, cell = setup, setup.cell
        self.emulator = Emulator(setup.arm, HOME)
        self._T_flange_tool, self._T_base_flange = cell.T_flange_tool, setup.arm.flange(HOME)
        stack = random_stack(rng, cell, setup.obj.size, count, setup.room)
        self.physics = Physics(cell, setup.gripper, setup.width, setup.obj, stack, self._tool)
        self.physics.advance(0.5, self._tool, grip=False)
        self.camera = SimulatedCamera(rng, cell, setup.obj, count, board)
        self._tally, self._rest = Tally(objects=count), self._corners()
        self._target: int | None = None  # what the gripper has been at since `_rest`
        self._colliding, self._ticks = False, 0

    @property
    def _tool(self) -> np.ndarray:
        return self._T_base_flange @ self._T_flange_tool

    def tick(self) -> None:
        cell, emulator = self._setup.cell, self.emulator
        emulator.advance(TICK)
        self._T_base_flange = self._setup.arm.flange(emulator.q)
        self.physics.advance(TICK, self._tool, bool(emulator.signals.bits[cell.grip_output]))
        emulator.signals.bits[cell.grip_input] = int(self.physics.gripping())
        struck = self.physics.tool_force() > CONTACT_STOP and emulator.status().in_motion
        emulator.conditions.contact |= struck
        self._ticks += 1
        if struck or self._ticks % 3 == 0:
            self._keep_score(struck)

    def frame(self) -> Frame:
        return self.camera.frame(self._T_base_flange, self.physics.boxes())

    def imu(self) -> ImuSample:
        """To be called once after every tick."""
        return self.camera.imu(self.emulator.time, self._T_base_flange)

    def film(self) -> np.ndarray:
        hand = carried(self._tool, hand_boxes(self._setup.gripper, self._setup.width))
        return self.camera.film(self.physics.boxes(), np.concatenate([self._robot(), hand]))

    def tally(self) -> Tally:
        self._measure_disturbance()
        cell, size = self._setup.cell, self._setup.obj.size
        # Corners are compared by their distance from the place's middle, which symmetry does not change.
        lying = self._corners()
        placed = 0
        for slot in range(cell.slots):
            offsets = np.abs(move(invert(cell.place(slot)), lying) - (0, 0, size[2] / 2)) - size / 2
            placed += bool((np.linalg.norm(offsets, axis=2).max(1) < PLACED_WITHIN).any())
        return replace(self._tally, placed=placed)

    def _robot(self) -> np.ndarray:
        mount = carried(self._T_base_flange, mount_boxes(self._setup.cell, self._setup.gripper))
        return np.concatenate([self._setup.arm.boxes(self.emulator.q), mount])

    def _corners(self) -> np.ndarray:
        boxes = self.physics.boxes()
        return _CORNERS * self._setup.obj.size @ boxes[:, :3, :3].transpose(0, 2, 1) + boxes[:, None, :3, 3]

    def _keep_score(self, struck: bool) -> None:
        """A collision is a contact stop, the gripper on anything but the object under it, or the arm on any object."""
        touched, boxes = self.physics.touched(), self.physics.boxes()
        distances = np.linalg.norm(boxes[:, :3, 3] - self._tool[:3, 3], axis=1)
        nearest = int(distances.argmin())
        arriving = distances[nearest] < self._setup.obj.size[2] / 2 + self._setup.gripper.tip + 0.015
        if (arriving or nearest in touched) and nearest != self._target:
            self._measure_disturbance(newcomer=nearest)
        solids = np.array([box(T, self._setup.obj.size) for T in boxes])
        colliding = struck or bool(touched - {nearest}) or first_overlap(self._robot()[None], solids[None], 0.0)[0] >= 0
        self._tally.collisions += colliding and not self._colliding
        self._colliding = colliding

    def _measure_disturbance(self, newcomer: int | None = None) -> None:
        """How far anything but the last target has moved since the gripper came to that target."""
        now = self._corners()
        moved = np.linalg.norm(now - self._rest, axis=2).max(1)
        if self._target is not None:
            moved[self._target] = 0
        self._tally.max_disturbance_mm = max(self._tally.max_disturbance_mm, 1000 * float(moved.max()))
        if newcomer is not None:
            self._rest, self._target = now, newcomer
