from dataclasses import replace

import numpy as np
import pytest
from scripted import ARM, CELL, HOME, PRONGS, SIZE, view_of

from jenga_select.arm.cell import Box
from jenga_select.arm.collisions import Collisions, Surroundings
from jenga_select.arm.paths import NoPathError
from jenga_select.arm.planner import Planner
from jenga_select.boxes import NO_BOXES, box, carried
from jenga_select.simulation.emulator import Emulator
from jenga_select.simulation.link import DirectLink
from posecnn_ros.geometry.transforms import rigid, turn

BRICK = rigid(translation=(0.9, 0.1, -0.3445))


def plan(view, cell=CELL, placed=0):
    return Planner(ARM, cell, PRONGS).pick(HOME, view.offers[0], [view], placed)


def run(trajectory):
    """The tool's poses every 4 ms, as the emulator's own interpolation commands them."""
    emulator = Emulator(ARM, trajectory.positions[0])
    emulator.start_traj_mode()
    goal, q = DirectLink(emulator).send(trajectory, 0.001, 0.5), []
    while goal.error_code is None:
        q.append(emulator.commanded)
        emulator.advance(0.004)
    assert goal.error_code == 0
    return ARM.flange(np.array(q)) @ CELL.T_flange_tool


def test_picks_are_slow_straight_short_and_end_in_their_place(rng):
    for slot in (0, 8, 13, 40):
        view = view_of(rigid(turn((0, 0, rng.uniform(-3, 3))), rng.uniform((0.7, -0.4, -0.34), (1.2, 0.4, -0.05))))
        pick = plan(view, placed=slot)
        ends = {}
        for phase, trajectory in [*pick.fetch, *pick.deliver, pick.leave]:
            poses = run(trajectory)
            ends[phase] = poses[-1]
            assert len(trajectory.times) <= 8
            assert np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1).max() <= 0.25 * 0.004
            if phase in ("approach", "lift", "lower", "retreat"):
                assert np.ptp(poses[:, :2, 3], axis=0).max() < 0.0005
        assert np.allclose(ends["approach"][:3, 2:], view.offers[0].T_frame_tool[:3, 2:], atol=1e-6)
        placed = carried(ends["lower"], pick.load.box)
        expected = (-0.2 + 0.26 * (slot % 3), 0.78 + 0.135 * (slot // 3 % 3), -0.38 + 0.071 * (slot // 9 + 0.5) + 0.004)
        assert np.allclose(placed[:3, 3], expected, atol=1e-6)
        assert np.allclose(np.abs(placed[:3, :3]), np.eye(3), atol=1e-6)


def test_what_is_in_the_way_is_named():
    view = view_of(BRICK)
    on_top = np.array([view.objects[0], box(rigid(translation=(0.2, 0, 0.071)) @ BRICK, SIZE)])
    pole = np.array([(0.9, 0.17, z) for z in np.arange(-0.38, 0.0, 0.01)])
    wall = replace(CELL, boxes=[Box(min=(-2, 0.6, -0.38), max=(2, 0.62, 2))])
    for seen, cell, cause in (
        (replace(view, objects=on_top), CELL, "its load would hit an object"),
        (replace(view, points=pole), CELL, "something that the camera saw"),
        (view, wall, "a box of the cell file"),
        (view_of(rigid(translation=(0.9, 0.1, -0.37))), CELL, "the floor"),
        (view_of(rigid(translation=(0.3, 0.1, -0.3445))), CELL, "outside the region"),
        (view, replace(CELL, place_origin=(0, 2.0, -0.38)), "out of reach"),
        (view_of(BRICK @ rigid(turn((1.2, 0, 0)))), CELL, "upright"),
    ):
        with pytest.raises(NoPathError, match=cause):
            plan(seen, cell)


def test_singularities_limits_and_the_arms_own_body_are_refused():
    paths = Planner(ARM, CELL, PRONGS).paths
    level = np.array([0, 0, 0, 0, 0.3, 0])
    with pytest.raises(NoPathError, match="wrist singularity"):
        paths.straight(level, np.array([0, 0, 0.5]), NO_BOXES, Surroundings())
    with pytest.raises(NoPathError, match="joint 6 would reach its limit"):
        paths.straight(np.array([0, 0, 0, 0, -1.5, 3.64]), np.array([0, -0.005, 0]), NO_BOXES, Surroundings())
    folded = np.array([[0, 0, -1.15, 0, -1.9, 0]])
    assert "would hit link" in Collisions(ARM, CELL, PRONGS).find(folded, NO_BOXES, Surroundings())
