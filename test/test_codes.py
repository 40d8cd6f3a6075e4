"""Surface codes, from a point to its code and from matches back to a pose."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import random_pose

from posecnn_ros.geometry.transforms import invert, move, rigid, turn, unit
from posecnn_ros.network.close_up import close_up, framing
from posecnn_ros.network.decoding import decode
from posecnn_ros.objects import codes, shapes
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh import Mesh
from posecnn_ros.refine.inputs import shape_of
from posecnn_ros.refine.pnp import centre_match, solve_pnp
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.synthesis.scenes import CAMERA
from posecnn_ros.training.close_ups import Framer

CUBE = shapes.cube()
MESHES = {
    "brick": shapes.brick(),
    "cup": shapes.lathe(np.array([(0, 0), (0.03, 0), (0.045, 0.12), (0, 0.12)]), 48),
    "wedge": Mesh(CUBE.vertices * (0.2, 0.1, 0.05) * (1 + (CUBE.vertices @ (0.6, 0.5, 0.3)))[:, None], CUBE.faces),
}


@pytest.fixture(scope="module", params=MESHES)
def obj(request):
    placed = rigid(turn((0.4, -0.9, 0.3)), (0.5, -0.2, 0.1))
    return KnownObject.from_mesh(1, request.param, MESHES[request.param].moved(placed))


def test_symmetric_points_share_a_code_and_a_code_names_a_small_part(obj):
    planes, points = codes.split_planes(obj), obj.mesh.sample(500)[0]
    leaves = codes.encode(planes, codes.folded(obj, points))
    twins = (points - obj.centre) @ obj.symmetry.sampled()[-1].T + obj.centre
    assert (codes.encode(planes, codes.folded(obj, twins)) == leaves).mean() > 0.97
    gaps = np.linalg.norm(codes.parts(obj, planes)[leaves, :3] - codes.folded(obj, points), axis=1)
    assert np.percentile(gaps, 95) < 0.03


def test_doubtful_bits_decode_to_the_point_between(obj):
    """The features are the point itself, and each bit is as unsure as noise of 1% of the diameter would make it."""
    planes, points = codes.split_planes(obj), codes.folded(obj, obj.mesh.sample(300)[0])
    bits = planes * np.float32([170, 170, 170, -170])
    decoded = decode(np.float32(points), bits, codes.parts(obj, planes))
    assert np.median(np.linalg.norm(decoded[:, :3] - points, axis=1)) < 0.008
    assert np.median(decode(np.float32(points), 0 * bits, codes.parts(obj, planes))[:, 6]) < 0.1 * np.median(
        decoded[:, 6]
    )


def test_pnp_survives_a_third_of_wrong_matches_and_a_wrong_first_guess(obj, rng):
    points, normals = obj.mesh.sample(300)
    errors = []
    for _ in range(60):
        R, centre = random_pose(rng)[:3, :3], np.append(rng.normal(0, 0.5, 2), 4) * obj.diameter
        T = rigid(R, centre - R @ obj.centre)
        seen = np.einsum("ni,ni->n", normals @ R.T, move(T, points)) < 0
        pixels = CAMERA.project(move(T, points[seen])) + rng.normal(0, 1, (seen.sum(), 2))
        pixels[::3] = rng.permutation(pixels[::3])
        folded = codes.folded(obj, points[seen], normals[seen]) * np.repeat([obj.diameter, 1], 3)
        matches = np.column_stack([folded, pixels, np.ones(len(pixels))])
        matches = np.concatenate([matches, centre_match(CAMERA, centre + rng.normal(0, 0.02 * obj.diameter, 3))])
        turns = [Rotation.from_quat(rng.normal(size=4)).as_matrix(), turn(0.3 * unit(rng.normal(size=3))) @ R]
        guesses = np.array([rigid(each, 1.08 * centre - each @ obj.centre) for each in turns])
        found, agreement = solve_pnp(CAMERA, shape_of(obj), matches, guesses, np.array([0.6, 0.4]))
        S = obj.symmetry.nearest(found[:3, :3].T @ R)
        errors.append(np.linalg.norm(move(found @ rigid(S, obj.centre - S @ obj.centre) - T, points), axis=1).mean())
        assert 0.3 < agreement < 0.9
    # On a turned part a match names only a circle, so a nearer pose with more tilt often fits as well.
    assert np.percentile(errors, 75 if obj.symmetry.axis is None else 50) < 0.05 * obj.diameter


@pytest.mark.parametrize("size", [30, 100, 400])
def test_a_close_up_is_centred_on_its_object_at_any_size(size):
    v, u = np.indices((480, 640))
    spot = np.uint8(255 * np.exp(-((u - 300.3) ** 2 + (v - 250.6) ** 2) / (0.1 * size) ** 2))
    picture = close_up(np.dstack([spot] * 3), framing(np.array([300.3, 250.6]), size, 0.7))[..., 0]
    assert (np.indices(picture.shape) * picture).sum((1, 2)) / picture.sum() == pytest.approx([47.5, 47.5], abs=0.1)


def test_the_points_that_training_teaches_lie_on_the_surface(shot, brick, rng):
    samples = [Framer(shot, [brick]).take(rng, Pictures(np.empty(0), [])) for _ in range(10)]
    x, y, z = np.abs(np.concatenate([sample.points for sample in samples]).T * brick.diameter)
    outer = np.abs(np.max([x - 0.12, y - 0.0575, z - 0.0355], axis=0))
    assert len(x) > 500
    assert np.percentile(np.minimum(outer, np.abs(np.hypot(x - 0.055, y) - 0.018)), 98) < 0.003


def test_a_tilted_scans_axis_is_found_exactly(rng):
    mesh, T = MESHES["cup"], random_pose(rng)
    rough = Mesh(mesh.vertices + rng.normal(0, 2e-4, mesh.vertices.shape), mesh.faces).moved(T)
    axis = KnownObject.from_mesh(1, "cup", rough).symmetry.axis
    assert abs(invert(T)[2, :3] @ axis) > np.cos(np.radians(0.3))
