import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import HALF_TURNS

from posecnn_ros.frame import Detection, Scene
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.symmetry import Symmetry
from posecnn_ros.geometry.transforms import look_at, rigid, turn, unit
from posecnn_ros.tracking import Tracker

GRID = [rigid(translation=(0.245 * i, 0.12 * j, 0)) for i in (-1, 0, 1) for j in (-1, 0, 1)]


def follow(tracker, brick, poses, stamp):
    scene = Scene([Detection(brick, T, 1) for T in poses], np.zeros((2, 2)), None, Camera(1, 1, 1, 1, 2, 2))
    return tracker.follow(scene, stamp).detections


def test_ids_and_poses_hold_while_the_camera_flies_and_detections_flicker(brick, rng):
    tracker, first = Tracker(), {}
    for frame in range(60):
        t = frame / 30
        T_camera_world = look_at(
            np.array([0.6 * np.sin(t), -0.6 * np.cos(t), 1]), np.array([0, 0.3 * np.sin(3 * t), 0])
        )
        seen = rng.permutation(9)[:7]
        noise = [rigid(translation=rng.normal(0, 0.003, 3)) @ HALF_TURNS[rng.integers(4)] for _ in seen]
        found = follow(tracker, brick, T_camera_world @ np.array(GRID)[seen] @ noise, t)
        for index, each in zip(seen, found, strict=True):
            state = each.track, (T_camera_world[:3, :3].T @ each.T_camera_object[:3, :3]).round(3).tolist()
            assert first.setdefault(index, state) == state
    assert len({track for track, _ in first.values()}) == 9


def test_the_brick_under_a_taken_one_is_another(brick):
    tracker = Tracker()
    before = follow(tracker, brick, GRID, 0)
    after = follow(tracker, brick, [rigid(translation=(0, 0, 0.071)) @ GRID[0], *GRID[1:]], 0.1)
    assert [a.track == b.track for a, b in zip(before, after, strict=True)] == [False] + [True] * 8


@pytest.mark.parametrize("stamp", [12.0, 9.0])
def test_a_gap_or_a_jump_back_starts_afresh(stamp, brick):
    tracker = Tracker()
    before, after = follow(tracker, brick, GRID, 10.0), follow(tracker, brick, GRID, stamp)
    assert not {each.track for each in before} & {each.track for each in after}
    assert follow(tracker, brick, [], stamp) == []


def test_the_nearest_symmetry_of_a_turned_part_beats_a_fine_search(rng):
    axis = unit((1, 2, 3))
    symmetry = Symmetry(np.array([np.eye(3), turn(np.pi * unit((2, -1, 0)))]), axis)
    every = (turn(np.outer(np.linspace(0, 2 * np.pi, 2000), axis))[:, None] @ symmetry.rotations).reshape(-1, 3, 3)
    for R in Rotation.from_quat(rng.normal(size=(20, 4))).as_matrix():
        assert np.allclose(symmetry.nearest(R), every[np.linalg.norm(every - R, axis=(1, 2)).argmin()], atol=0.003)


def test_stamps_that_stand_still_do_not_pile_up_tracks(brick):
    tracker = Tracker()
    first = follow(tracker, brick, GRID, 0)
    for frame in range(1, 40):
        follow(tracker, brick, rigid(translation=(0, 0, frame)) @ GRID, 0)
    assert not {each.track for each in first} & {each.track for each in follow(tracker, brick, GRID, 0)}
