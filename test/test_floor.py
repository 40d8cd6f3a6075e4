import numpy as np
import pytest
import trimesh

from posecnn_ros.bodies import Bodies
from posecnn_ros.frame import Detection
from posecnn_ros.geometry.transforms import look_at, rigid, turn, unit
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh import Mesh
from posecnn_ros.refine.floor import grounded

T_CAMERA_WORLD = look_at(np.array([0.0, -0.6, 0.8]), np.zeros(3))
LYING = [
    (np.eye(3), 0.0355),
    (turn((np.pi, 0, 0)), 0.0355),
    (turn((np.pi / 2, 0, 0)), 0.0575),
]  # and the centre's height
NOISE = 0.012  # metres along the viewing ray


def corrected(obj, true, rng):
    """The errors in position before and after."""
    rays, found, covariances = unit(true[:, :3, 3]), true.copy(), np.zeros((len(true), 6, 6))
    found[:, :3, 3] += rays * rng.normal(0, NOISE, (len(true), 1))
    found[:, :3, :3] = turn(rng.normal(0, 0.02, (len(true), 3))) @ true[:, :3, :3]
    covariances[:, :3, :3] = 0.02**2 * np.eye(3)
    covariances[:, 3:, 3:] = NOISE**2 * rays[:, :, None] * rays[:, None] + 0.0005**2 * np.eye(3)
    moved = grounded(Bodies([Detection(obj, T, 0.9) for T in found]), covariances)
    return np.linalg.norm(np.array([found, moved])[..., :3, 3] - true[:, :3, 3], axis=2)


def scattered(rng, count, lift=0.0):
    ways = [LYING[i] for i in rng.integers(len(LYING), size=count)]
    poses = [rigid(turn((0, 0, rng.uniform(0, 7))) @ R, (*rng.uniform(-0.3, 0.3, 2), z + lift)) for R, z in ways]
    return T_CAMERA_WORLD @ poses


def test_objects_on_one_floor_come_nearer_their_true_distance(brick, rng):
    before, after = np.hstack([corrected(brick, scattered(rng, 8), rng) for _ in range(20)])
    assert after.mean() < 0.65 * before.mean()


def test_an_object_on_top_of_another_is_left_there(brick, rng):
    for _ in range(10):
        before, after = corrected(brick, np.vstack([scattered(rng, 6), scattered(rng, 1, lift=0.071)]), rng)
        assert after[-1] == pytest.approx(before[-1], abs=0.002)


def test_balls_whose_turn_says_nothing_of_the_floor_are_not_harmed(rng):
    sphere = trimesh.creation.icosphere(2, 0.04)
    ball = KnownObject.from_mesh(1, "ball", Mesh(np.array(sphere.vertices), np.array(sphere.faces)))
    scenes = rigid(np.eye(3)) * np.ones((10, 5, 1, 1))
    scenes[..., :3, :3] = turn(rng.normal(0, 2, (50, 3))).reshape(10, 5, 3, 3)
    scenes[..., :2, 3], scenes[..., 2, 3] = rng.uniform(-0.3, 0.3, (10, 5, 2)), 0.04
    before, after = np.hstack([corrected(ball, T_CAMERA_WORLD @ scene, rng) for scene in scenes])
    assert after.mean() < 1.1 * before.mean()
