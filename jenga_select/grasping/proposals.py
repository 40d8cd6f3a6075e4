"""Propose grasps from a mesh, by looking at it from each side of its box."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from jenga_select.grasping.grippers import Gripper
from jenga_select.grasping.relief import Relief, relief
from posecnn_ros.geometry.transforms import frame_along, rigid, turn
from posecnn_ros.objects.known import KnownObject

CELLS = 300
OFF_CENTRE = 0.2  # diameters that the tool point may lie beside the centre, or the object would tip
PLAY = 0.002  # the least room between a prong and its hole


class Grasp(NamedTuple):
    T_object_tool: np.ndarray
    width: float  # between the contacts: the holes' centres for prongs, 0 for suction


def propose(obj: KnownObject, gripper: Gripper, sides: slice = slice(None)) -> list[Grasp]:
    """Grasps from the chosen `sides` of the object's box. The two broadest come first."""
    x, y, z = obj.T_object_box[:3, :3].T
    finder = {"prongs": _into_holes, "jaws": _across, "suction": _on_flats}[gripper.kind]
    grasps = []
    for approach, long_side in [(z, x), (-z, x), (y, x), (-y, x), (x, y), (-x, y)][sides]:
        seen = relief(obj, frame_along(approach, long_side), CELLS)
        for T_view_tool, width in finder(seen, gripper):
            if np.hypot(*T_view_tool[:2, 3]) <= OFF_CENTRE * obj.diameter:
                grasps.append(Grasp(seen.T_object_view @ T_view_tool, width))
    return grasps


def _into_holes(seen: Relief, gripper: Gripper) -> Iterator[tuple[np.ndarray, float]]:
    """Pairs of holes that take a prong to its full depth, and whose walls it reaches when it closes."""
    face = seen.depth.min()
    deep = (seen.depth > face + gripper.depth + PLAY).astype(np.uint8)
    count, labels, _, centres = cv2.connectedComponentsWithStats(deep, connectivity=4)
    room = cv2.distanceTransform(deep, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) * seen.cell - gripper.contact_size / 2
    holes = [
        (centres[label] - seen.middle) * seen.cell
        for label in range(1, count)
        if label != labels[0, 0] and PLAY <= room[round(centres[label, 1]), round(centres[label, 0])] < gripper.travel
    ]
    for a, b in itertools.combinations(holes[:16], 2):
        width = float(np.linalg.norm(b - a))
        if gripper.min_width <= width <= gripper.max_width:
            yield rigid(frame_along((0, 0, 1), (*(b - a), 0)), (*(a + b) / 2, face + gripper.tip)), width


def _across(seen: Relief, gripper: Gripper) -> Iterator[tuple[np.ndarray, float]]:
    """Jaws that close through the middle, along either side of the view."""
    at = seen.coordinates()
    for angle, depth in ((0, seen.depth), (np.pi / 2, seen.depth.T)):
        strip = depth[np.abs(at) <= gripper.contact_size / 2].min(0)
        held = at[strip < strip.min() + gripper.depth]
        if len(held) and gripper.min_width <= (width := float(np.ptp(held) + seen.cell)) <= gripper.max_width:
            R = turn((0, 0, angle))
            yield rigid(R, R @ ((held[0] + held[-1]) / 2, 0, strip.min() + gripper.tip)), width


def _on_flats(seen: Relief, gripper: Gripper) -> Iterator[tuple[np.ndarray, float]]:
    """The place nearest the middle that is level enough for the cup's bellows to seal."""
    span = 2 * round(gripper.contact_size / 2 / seen.cell) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (span, span))
    depth = np.minimum(seen.depth, 1e3)
    nearest = cv2.erode(depth, disc)
    rows, columns = np.nonzero((cv2.dilate(depth, disc) - nearest < gripper.travel / 2) & (depth < 1e3))
    if len(rows):
        x, y = seen.coordinates()[columns], seen.coordinates()[rows]
        best = np.hypot(x, y).argmin()
        yield rigid(None, (x[best], y[best], nearest[rows[best], columns[best]])), 0.0
