import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from scripted import CELL, PRONGS, SIZE

from jenga_select.boxes import box, first_overlap
from jenga_select.cli.main import main
from jenga_select.simulation.cell import CONTACT_STOP, TICK, SimulatedCell
from jenga_select.simulation.physics import Physics
from jenga_select.simulation.setup import Setup
from jenga_select.simulation.stacks import random_stack
from jenga_select.simulation.trials import Trials
from posecnn_ros.geometry.transforms import rigid
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh import Mesh


def try_to_lift(brick, miss):
    """Lower the prongs `miss` beside the grasp, close, and rise 0.1 m. The greatest force, and the brick's rise."""
    grasp = np.array([0.9, 0, -0.329]) + miss
    heights = np.concatenate([np.linspace(0.1, 0, 50), np.zeros(30), np.linspace(0, 0.1, 50), np.full(200, 0.1)])
    poses = [rigid(np.diag([1, -1, -1]), grasp + np.array([0, 0, height])) for height in heights]
    physics, force = Physics(CELL, PRONGS, 0.11, brick, [rigid(translation=(0.9, 0, -0.3445))], poses[0]), 0.0
    for step, T in enumerate(poses):
        physics.advance(TICK, T, grip=step >= 50)
        force = max(force, physics.tool_force())
        if force > CONTACT_STOP:
            break
    return force, physics.boxes()[0, 2, 3] + 0.3445, physics.gripping()


def test_a_good_pose_lifts_a_brick_a_bad_one_jams_and_a_high_one_misses(brick):
    force, rise, gripping = try_to_lift(brick, (0.002, -0.002, 0))
    assert (force < CONTACT_STOP, rise, gripping) == (True, pytest.approx(0.1, abs=0.001), True)
    assert try_to_lift(brick, (0, 0.02, 0))[0] > CONTACT_STOP
    assert try_to_lift(brick, (0, 0, 0.045))[1:] == (pytest.approx(0, abs=0.001), False)


@pytest.mark.parametrize("count", [1, 4, 9, 11, 20, 29, 36])
def test_stacks_have_their_count_and_their_gaps_and_stand(count, brick, rng):
    poses = random_stack(rng, CELL, brick.size, count)
    boxes = [box(T, np.add(SIZE, (0.0019, 0.0019, -1e-6)))[None, None] for T in poses]
    assert len(poses) == count
    assert all(first_overlap(a, b, 0.0)[0] < 0 for a, b in itertools.combinations(boxes, 2))
    physics = Physics(CELL, PRONGS, 0.11, brick, poses, rigid(translation=(0, 0, 1)))
    physics.advance(1.0, rigid(translation=(0, 0, 1)), grip=False)
    assert np.abs(physics.boxes() - poses).max() < 0.001


def test_the_imu_is_two_to_three_degrees_off(model, rng):
    cell = SimulatedCell(Setup(model), rng, 1)
    force = np.mean([(cell.tick(), cell.imu())[1].acceleration for _ in range(20)], axis=0)
    assert 1.8 < np.degrees(np.arccos(-force[2] / np.linalg.norm(force))) < 3.2


def test_the_tally_sees_a_collision_and_a_pushed_neighbour(model, rng):
    setup = Setup(model)
    cell = SimulatedCell(setup, rng, 9)
    path = [rigid(np.diag([1, -1, -1]), (x, 0, -0.07)) for x in np.linspace(0.55, 0.85, 150)]
    cell.emulator.q = cell.emulator.commanded = setup.arm.inverse(path[0], cell.emulator.q)
    for T in path:  # sideways through the stack
        cell.emulator.commanded = setup.arm.inverse(T, cell.emulator.q)
        cell.tick()
    tally = cell.tally()
    assert (tally.collisions > 0, tally.max_disturbance_mm > 10, tally.placed) == (True, True, 0)


@pytest.mark.parametrize(("gripper", "objects"), [("prongs", 11), ("jaws", 3), ("suction", 3)])
def test_a_stack_is_cleared_from_pictures_alone(gripper, objects, capsys):
    assert main(["simulate", "--objects", str(objects), "--gripper", gripper, "--json"]) == 0
    printed = capsys.readouterr()
    tally = json.loads(printed.out)
    assert [tally[key] for key in ("objects", "attempts", "placed", "collisions")] == [objects, objects, objects, 0]
    assert tally["max_disturbance_mm"] <= 3
    assert "the region is empty" in printed.err


@pytest.mark.parametrize("gripper", ["jaws", "suction"])
def test_the_cell_shrinks_to_a_small_object(gripper, model, brick, rng):
    """A brick of 30% the size looks the same to the network."""
    small = KnownObject.from_mesh(1, "brick", Mesh(0.3 * brick.mesh.vertices, brick.mesh.faces))
    tally = Trials(Setup(replace(model, objects=[small]), gripper)).clear(rng, 5, print)
    assert (tally.attempts, tally.placed, tally.collisions) == (5, 5, 0)
