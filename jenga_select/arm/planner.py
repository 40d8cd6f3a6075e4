"""Whole errands: to a viewpoint, through a pick and its placing, and back to safety."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from jenga_select.arm.cell import Cell
from jenga_select.arm.collisions import Surroundings, hand_boxes
from jenga_select.arm.kinematics import Arm
from jenga_select.arm.paths import NoPathError, Paths
from jenga_select.arm.trajectory import Trajectory
from jenga_select.arm.views import Offer, View
from jenga_select.boxes import NO_BOXES, box, box_between, carried, half_height, pose_of
from jenga_select.grasping.grippers import Gripper
from posecnn_ros.geometry.camera import T_LINK_OPTICAL
from posecnn_ros.geometry.transforms import frame_along, invert, rigid, turn

HEADROOM = 0.06  # metres between the lowest thing carried and the highest thing passed over
CAREFUL = 0.4  # of the cell's speed, on the way down
MAX_TILT = 1.0  # radians from straight down
TOUR_POSES = 18
TOUR_LEANS, TOUR_ROLL, TOUR_DISTANCES = (0.45, 0.2, 0.35), 0.6, (0.38, 0.5)  # radians, and metres from the board
UP = np.array([0.0, 0.0, 1.0])
HALF_TURN = rigid(turn((0, 0, np.pi)))
T = TypeVar("T")


class Move(NamedTuple):
    phase: str
    trajectory: Trajectory

    @property
    def end(self) -> np.ndarray:
        return self.trajectory.positions[-1]


class Load(NamedTuple):
    box: np.ndarray  # the object, in the tool's frame
    width: float
    slot: int  # where it is to go


@dataclass(frozen=True)
class Pick:
    load: Load
    fetch: list[Move]  # until the gripper closes
    deliver: list[Move]  # until it opens
    leave: Move


class Planner:
    def __init__(self, arm: Arm, cell: Cell, gripper: Gripper) -> None:
        self.paths, self._cell, self._gripper = Paths(arm, cell, gripper), cell, gripper
        self._T_camera_tool = invert(cell.T_flange_camera_link @ T_LINK_OPTICAL) @ cell.T_flange_tool
        self._empty_hand = hand_boxes(gripper, gripper.max_width)

    def viewpoints(self) -> np.ndarray:
        """(5, 3): above the middle of the region, then lower above each quarter of it."""
        low, high, _ = self._cell.region
        shares = np.array([(0.5, 0.5), (0.3, 0.25), (0.7, 0.25), (0.7, 0.75), (0.3, 0.75)])
        heights = low[2] + self._cell.view_height * np.array([1, 0.85, 0.85, 0.85, 0.85])
        return np.column_stack([low[:2] + shares * (high - low)[:2], heights])

    def to_view(self, q: np.ndarray, eye: np.ndarray, seen: Sequence[View], placed: int) -> Trajectory:
        """Put the camera at `eye`, or as far above as the tool needs, with the picture's width along the region."""
        low, high, _ = self._cell.region
        T_base_camera = rigid(frame_along(-UP, np.eye(3)[(high - low)[:2].argmax()]), eye)
        around = self._from_above(seen, placed)
        T_base_camera[:3, 3] += self._way_out(
            T_base_camera @ self._T_camera_tool, self._empty_hand, _top(around.solids), UP
        )
        poses = [T_base_camera @ flip @ self._T_camera_tool for flip in (np.eye(4), HALF_TURN)]
        return self._nearest_that_works(q, poses, lambda pose: self.paths.travel(q, pose, self._empty_hand, around))

    def tour(self, q: np.ndarray, view: View, placed: int) -> list[Move]:
        """Moves that show the camera the middle of the region from many sides. Those ruled out are left out."""
        low, high, _ = self._cell.region
        middle, around = (low + high) / 2, self._from_above([view], placed)
        near = view.points[np.linalg.norm(view.points[:, :2] - middle[:2], axis=1) < 0.1, 2]
        middle[2], moves = np.median(near) if len(near) else low[2], list[Move]()
        R_base_camera = (self.paths.tool(q) @ invert(self._T_camera_tool))[:3, :3]
        for step in range(TOUR_POSES):
            bearing, far = 2 * np.pi * step / TOUR_POSES, step % 2
            lean = TOUR_LEANS[step % 3] * np.array([np.cos(bearing), np.sin(bearing), 0])
            R = turn(lean) @ R_base_camera @ turn((0, 0, TOUR_ROLL * np.sin(2.5 * bearing)))
            pose = rigid(R, middle - TOUR_DISTANCES[far] * R[:, 2]) @ self._T_camera_tool
            pose[:3, 3] += self._way_out(pose, self._empty_hand, _top(around.solids), -R[:, 2])
            with contextlib.suppress(NoPathError):
                moves.append(
                    Move("tour", self.paths.travel(moves[-1].end if moves else q, pose, self._empty_hand, around))
                )
        return moves

    def pick(self, q: np.ndarray, offer: Offer, seen: Sequence[View], placed: int) -> Pick:
        """Every move of one pick, or none. `offer` belongs to the last of the views."""
        view = seen[-1]
        target = view.objects[offer.detection]
        if not self._cell.region.contains(target[:3, 3]):
            raise NoPathError("it is outside the region")
        if -offer.T_frame_tool[2, 2] < np.cos(MAX_TILT):
            raise NoPathError("its grasp is too far from upright")
        above, hand = self._from_above(seen, placed), hand_boxes(self._gripper, offer.width)
        among = Surroundings(np.delete(view.objects, offer.detection, 0), points=above.points)
        ceiling = _top(above.solids)

        def plan(T_base_tool: np.ndarray) -> Pick:
            load = Load(carried(invert(T_base_tool), target), offer.width, placed)
            back = self._way_out(T_base_tool, hand, ceiling, -T_base_tool[:3, 2])
            align = Move("align", self.paths.travel(q, rigid(translation=back) @ T_base_tool, hand, above))
            approach = Move("approach", self.paths.straight(align.end, -back, hand, among, CAREFUL))
            return Pick(load, [align, approach], *self._delivery(approach.end, load, among))

        return self._nearest_that_works(q, [offer.T_frame_tool, offer.T_frame_tool @ HALF_TURN], plan)

    def put_down(self, q: np.ndarray, load: Load) -> Pick:
        """From wherever the arm stopped, with nothing known of the stack."""
        return Pick(load, [], *self._delivery(q, load, Surroundings()))

    def to_safety(self, q: np.ndarray, placed: int) -> list[Move]:
        """From wherever the empty arm stopped: fingers out the way they came in, then straight up."""
        moves: list[Move] = []
        ceiling, hand = self._ceiling(placed), hand_boxes(self._gripper, 0.0)
        pose = self.paths.tool(q)
        if self._way_out(pose, self._empty_hand, ceiling, UP)[2] > HEADROOM / 2:
            if -pose[2, 2] < np.cos(MAX_TILT):
                raise NoPathError("the tool is low and does not point down; jog it above the stack's height")
            out = -self._gripper.reach * pose[:3, 2]
            rise = self._way_out(rigid(translation=out) @ pose, self._empty_hand, ceiling, UP)
            for shift in (out, rise):
                moves.append(
                    Move("clear", self.paths.straight(moves[-1].end if moves else q, shift, hand, Surroundings()))
                )
        return moves

    def _delivery(self, q: np.ndarray, load: Load, among: Surroundings) -> tuple[list[Move], Move]:
        """The load goes over the whole region, since no picture shows all of it."""
        above = replace(self._from_above([], load.slot), points=among.points)
        cell, paths, pose = self._cell, self.paths, self.paths.tool(q)
        hand = hand_boxes(self._gripper, load.width)
        loaded, ceiling = np.array([*hand, load.box]), _top(above.solids)
        lift = Move("lift", paths.straight(q, self._way_out(pose, loaded, ceiling, UP), loaded, among))

        # The object keeps the same side up, and its longest level side goes along the pattern's x.
        held = carried(pose, load.box)
        upright = int(np.abs(held[2, :3]).argmax())
        height = 2 * held[3, upright]
        if abs(height - cell.place_pitch[2]) > 0.003:
            raise NoPathError(f"it stands {height:.3f} m high, and the pattern's layers are {cell.place_pitch[2]:g} m")
        R_box_place = frame_along(np.eye(3)[upright] * np.sign(held[2, upright]), np.eye(3)[int(upright == 0)])
        T_place_tool = rigid(R_box_place.T, (0, 0, height / 2 + cell.place_gap)) @ invert(pose_of(load.box))
        beside = Surroundings(self._pile(load.slot), points=above.points)

        def plan(T_base_tool: np.ndarray) -> tuple[list[Move], Move]:
            rise = self._way_out(T_base_tool, loaded, ceiling, UP)
            carry = Move("carry", paths.travel(lift.end, rigid(translation=rise) @ T_base_tool, loaded, above))
            lower = Move("lower", paths.straight(carry.end, -rise, loaded, beside, CAREFUL))
            # The next move sets out knowing nothing of the stack.
            back = self._way_out(T_base_tool, hand, self._ceiling(load.slot + 1), -T_base_tool[:3, 2])
            return [lift, carry, lower], Move("retreat", paths.straight(lower.end, back, hand, beside))

        poses = [cell.place(load.slot) @ flip @ T_place_tool for flip in (np.eye(4), HALF_TURN)]
        return self._nearest_that_works(lift.end, poses, plan)

    def _way_out(self, T_base_tool: np.ndarray, hand: np.ndarray, ceiling: float, direction: np.ndarray) -> np.ndarray:
        """The shift along `direction` that brings all of `hand` above `ceiling`."""
        boxes = carried(T_base_tool, hand)
        lowest = (boxes[:, 2, 3] - half_height(boxes)).min()
        return direction * max(ceiling + HEADROOM - lowest, 0.005) / direction[2]

    def _ceiling(self, placed: int) -> float:
        """Above which the arm is safe with nothing seen."""
        return _top(self._from_above([], placed).solids)

    def _pile(self, placed: int) -> np.ndarray:
        """The taken places of the two top layers. Each is as large as its share of the pattern, less the play."""
        size = np.subtract(self._cell.place_pitch, (0.01, 0.01, 0))
        slots = range(max(placed - 2 * self._cell.layer_slots, 0), placed)
        boxes = [box(self._cell.place(slot) @ rigid(translation=(0, 0, size[2] / 2)), size) for slot in slots]
        return np.array(boxes) if boxes else NO_BOXES

    def _from_above(self, seen: Sequence[View], placed: int) -> Surroundings:
        """For free travel: the region is solid up to the highest thing seen in it, or all of it if nothing was seen."""
        low, high, _ = self._cell.region
        points = np.concatenate([np.empty((0, 3)), *(view.points for view in seen)])
        if seen:
            over = ((points[:, :2] > low[:2]) & (points[:, :2] < high[:2])).all(1)
            objects = np.concatenate([view.objects for view in seen])
            high = np.array([*high[:2], max(points[over, 2].max(initial=low[2] + 0.01), _top(objects))])
        return Surroundings(solids=np.array([box_between(low, high), *self._pile(placed)]), points=points)

    def _nearest_that_works(self, q: np.ndarray, poses: Iterable[np.ndarray], plan: Callable[[np.ndarray], T]) -> T:
        def effort(pose: np.ndarray) -> float:
            try:
                end = self.paths.solve(pose, q)
            except NoPathError:
                return np.inf
            return float(np.abs(end - q).max() + 0.2 * abs(end[5]))  # the second term keeps the cables unwound

        errors = []
        for pose in sorted(poses, key=effort):
            try:
                return plan(pose)
            except NoPathError as error:
                errors.append(error)
        raise errors[0]


def _top(boxes: np.ndarray) -> float:
    return float((boxes[:, 2, 3] + half_height(boxes)).max(initial=-np.inf))
