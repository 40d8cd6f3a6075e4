"""The arm, the cell and planned moves, for rviz2."""

from collections.abc import Sequence

import numpy as np
from visualization_msgs.msg import Marker, MarkerArray

from jenga_select.arm.cell import Cell
from jenga_select.arm.collisions import hand_boxes, mount_boxes
from jenga_select.arm.kinematics import Arm
from jenga_select.arm.planner import Move
from jenga_select.arm.trajectory import sample_times
from jenga_select.boxes import carried, pose_of
from jenga_select.grasping.grippers import Gripper
from posecnn_ros.nodes.conversions import header_at
from posecnn_ros.nodes.markers import line_marker, marker

INKS = {"arm": (40, 90, 200), "tool": (190, 190, 195), "fixtures": (110, 110, 110), "path": (255, 160, 0)}


class ArmMarkers:
    def __init__(self, arm: Arm, cell: Cell, gripper: Gripper) -> None:
        self._arm, self._cell, self._header = arm, cell, header_at(0, cell.base_frame)
        hand = carried(cell.T_flange_tool, hand_boxes(gripper, (gripper.min_width + gripper.max_width) / 2))
        self._tool = np.concatenate([mount_boxes(cell, gripper), hand])

    def robot(self, q: np.ndarray) -> MarkerArray:
        """The very boxes that are checked for collisions."""
        tool = carried(self._arm.flange(q), self._tool)
        markers = [
            marker(self._header, group, number, Marker.CUBE, pose_of(box), INKS[group], 2 * box[3, :3])
            for group, boxes in (("arm", self._arm.boxes(q)), ("tool", tool), ("fixtures", self._cell.fixtures))
            for number, box in enumerate(boxes)
        ]
        return MarkerArray(markers=markers)

    def path(self, moves: Sequence[Move]) -> MarkerArray:
        markers = [Marker(header=self._header, action=Marker.DELETEALL)]
        for number, (phase, trajectory) in enumerate(moves):
            tool = self._arm.flange(trajectory.spline()(sample_times(trajectory, 0.2))) @ self._cell.T_flange_tool
            markers.append(line_marker(self._header, phase, number, tool[:, :3, 3], INKS["path"]))
            markers[-1].lifetime.sec = 0
        return MarkerArray(markers=markers)
