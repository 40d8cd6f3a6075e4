import cv2
import numpy as np
import pytest
from support import random_pose

from posecnn_ros.errors import InputError
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.directions import common_direction
from posecnn_ros.geometry.transforms import frame_along, invert, look_at, move, ray_rotation, rigid, turn, unit
from posecnn_ros.geometry.tree import NoTransformError, TransformTree

CAMERA = Camera(612.0, 610.0, 314.0, 238.0, 640, 480)


def test_transforms_invert_and_compose(rng):
    for _ in range(50):
        A, B, points = random_pose(rng), random_pose(rng), rng.normal(size=(4, 3))
        assert np.allclose(invert(A), np.linalg.inv(A))
        assert np.allclose(move(A @ B, points), move(A, move(B, points)))


def test_a_frame_along_any_direction_is_a_rotation(rng):
    for z in [*rng.normal(size=(30, 3)), *np.eye(3), *-np.eye(3)]:
        R = frame_along(z)
        assert np.allclose(R.T @ R, np.eye(3))
        assert np.linalg.det(R) == pytest.approx(1)
        assert np.allclose(R[:, 2], unit(z))


def test_a_camera_that_looks_at_a_point_has_it_in_the_middle_and_the_sky_on_top():
    T = look_at(np.array([1.0, 2, 1]), np.zeros(3))
    assert np.allclose(CAMERA.project(move(T, np.zeros(3))), (314, 238))
    assert CAMERA.project(move(T, np.array([0, 0, 0.1])))[1] < 238


def test_ray_rotation_is_the_shortest_turn_onto_the_ray(rng):
    for point in rng.normal(size=(30, 3)) + np.array([0, 0, 4]):
        axis = np.cross((0, 0, 1), unit(point))
        assert np.allclose(ray_rotation(point[None])[0], turn(unit(axis) * np.arccos(unit(point)[2])))


def test_projection_agrees_with_opencv_and_undoes(rng):
    points = rng.normal(size=(20, 3)) + np.array([0, 0, 6])
    expected = cv2.projectPoints(points, np.zeros(3), np.zeros(3), CAMERA.matrix, None)[0][:, 0]
    assert np.allclose(CAMERA.project(points), expected)
    assert np.allclose(CAMERA.unproject(expected, points[:, 2]), points)


def test_resizing_keeps_the_corners_of_the_picture():
    corner = CAMERA.unproject(np.array([639.5, 479.5]), np.array(1.0))
    assert np.allclose(CAMERA.resized(200, 100).project(corner), (199.5, 99.5))


@pytest.mark.parametrize(
    "K", [[0] * 9, [np.nan] * 9, [0.9, 0, 0.5, 0, 0.9, 0.5, 0, 0, 1], [918, 0, 650, 0, 918, 360, 0, 0, 1]]
)
def test_impossible_intrinsics_are_refused(K):
    with pytest.raises(InputError, match="intrinsics"):
        Camera.from_matrix(K, 640, 480)


def test_a_common_direction_ignores_outliers_and_needs_a_quorum(rng):
    vectors = unit(np.vstack([rng.normal((0, 0, 1), 0.005, (6, 3)), rng.normal(size=(6, 3))]))
    assert common_direction(vectors, np.ones(12), 0.05, 3)[2] > np.cos(0.01)
    assert common_direction(vectors[4:], np.ones(8), 0.05, 3) is None


def test_the_tree_chains_through_a_shared_ancestor(rng):
    tree, (A, B, C) = TransformTree(), (random_pose(rng) for _ in range(3))
    tree.add("root", "a", A)
    tree.add("a", "b", B)
    tree.add("root", "c", C)
    assert np.allclose(tree.lookup("c", "b", 5.0), np.linalg.inv(C) @ A @ B)
    assert np.allclose(tree.lookup("unknown", "unknown", 0.0), np.eye(4))
    with pytest.raises(NoTransformError, match="no transform joins"):
        tree.lookup("c", "unknown", 0.0)


def test_the_tree_interpolates_and_never_extrapolates():
    tree = TransformTree()
    tree.add("a", "b", rigid(turn((0, 0, 1.0)), (2, 0, 0)), 101.0)
    tree.add("a", "b", np.eye(4), 100.0)
    assert np.allclose(tree.lookup("a", "b", 100.25), rigid(turn((0, 0, 0.25)), (0.5, 0, 0)))
    for stamp in (99.9, 101.1):
        with pytest.raises(NoTransformError, match="is known from"):
            tree.lookup("a", "b", stamp)
    tree.add("a", "b", np.eye(4), 3.0)  # the clock has jumped back
    assert np.allclose(tree.lookup("a", "b", 3.0), np.eye(4))
