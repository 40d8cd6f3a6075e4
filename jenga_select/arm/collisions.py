"""What the arm, its tool and its load would hit along a path."""

from dataclasses import dataclass, field

import numpy as np

from jenga_select.arm.cell import Cell
from jenga_select.arm.kinematics import Arm
from jenga_select.boxes import NO_BOXES, box, box_between, carried, first_holding_points, first_overlap, half_height
from jenga_select.grasping.grippers import Gripper
from posecnn_ros.geometry.transforms import move, rigid

MARGIN = 0.02  # metres kept free around the arm, the camera and the gripper's mount
TOUCH = 0.006  # metres by which the fingers or the load may seem to enter what they pass or rest on
MOUNT = 0.04  # half the width of whatever joins the gripper to the flange
CAMERA_BODY = box(rigid(translation=(-0.008, -0.0175, 0)), (0.025, 0.09, 0.025))  # a D435i, in camera_link


@dataclass(frozen=True)
class Surroundings:
    """What is in the cell besides its fixtures, in the base frame."""

    objects: np.ndarray = field(default_factory=lambda: NO_BOXES)  # the fingers and the load may graze these
    solids: np.ndarray = field(default_factory=lambda: NO_BOXES)  # nothing may come near these
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))  # depth readings


def mount_boxes(cell: Cell, gripper: Gripper) -> np.ndarray:
    """The camera, and the stem from the flange to the palm, in the flange's frame."""
    x, y, z = move(cell.T_flange_tool, np.array([0, 0, gripper.tip - gripper.reach - gripper.palm[2]]))
    stem = box_between((min(x, 0) - MOUNT, min(y, 0) - MOUNT, 0), (max(x, 0) + MOUNT, max(y, 0) + MOUNT, max(z, 0.01)))
    return np.array([carried(cell.T_flange_camera_link, CAMERA_BODY), stem])


def hand_boxes(gripper: Gripper, width: float) -> np.ndarray:
    """The palm and the open fingers, in the tool's frame."""
    return np.array([box(rigid(translation=centre), 2 * half) for centre, half in gripper.boxes(width)])


class Collisions:
    def __init__(self, arm: Arm, cell: Cell, gripper: Gripper) -> None:
        self._arm, self._cell, self._mount = arm, cell, mount_boxes(cell, gripper)
        # Compile the kernels now: in the middle of a cycle that would look like a lost controller.
        first_overlap(self._mount[None], self._mount[None], 0.0)
        first_holding_points(self._mount[None], np.zeros((1, 3)), 0.0)

    def find(self, q: np.ndarray, hand: np.ndarray, around: Surroundings) -> str | None:
        """The first collision at joint angles (n, 6). `hand` is the gripper and its load, in the tool's frame."""
        cell, links = self._cell, self._arm.chain.box_links
        T_base_flange = self._arm.flange(q)[:, None]
        bodies = np.concatenate([self._arm.boxes(q), carried(T_base_flange, self._mount)], 1)
        hands = carried(T_base_flange @ cell.T_flange_tool, hand)
        places = np.array([*links, 7, 7])
        names = [*(f"link {link}" for link in links), "the camera", "the gripper's mount"]

        def only(chosen: np.ndarray) -> np.ndarray:
            return np.ascontiguousarray(bodies[:, chosen])

        # The foot and the first link stay where the cell's builder put them.
        moving, moving_names = (
            only(places >= 2),
            [name for name, place in zip(names, places, strict=True) if place >= 2],
        )
        hand_names = ["the gripper or its load"] * len(hand)
        for movers, mover_names, margin in ((moving, moving_names, MARGIN), (hands, hand_names, -TOUCH)):
            lowest = (movers[..., 2, 3] - half_height(movers)).min(0)
            if lowest.min(initial=np.inf) - margin < cell.floor:
                return f"{mover_names[lowest.argmin()]} would hit the floor"
            for what, others, gap in (
                ("a box of the cell file", cell.fixtures, margin),
                ("an object", around.objects, margin),
                ("the stack or the place pile", around.solids, MARGIN),
            ):
                if (hit := first_overlap(movers, others[None], gap)[0]) >= 0:
                    return f"{mover_names[hit]} would hit {what}"
        if (hit := first_holding_points(moving, around.points, MARGIN)) >= 0:
            return f"{moving_names[hit]} would hit something that the camera saw"
        # Links nearer than three apart in the chain overlap by design, and the joint limits keep them safe.
        for place in range(3, 8):
            movers = only(places == place) if place < 7 else np.concatenate([only(places == 7), hands], 1)
            if (hit := first_overlap(movers, only(places <= place - 3), 0.0)[1]) >= 0:
                return f"{f'link {place}' if place < 7 else 'the tool or its load'} would hit {names[hit]}"
        return None
