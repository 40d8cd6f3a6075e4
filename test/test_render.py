import numpy as np
import pytest
import trimesh
from support import random_pose

from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import look_at, move, rigid, turn, unit
from posecnn_ros.objects.mesh import Mesh
from posecnn_ros.render.colour import Body, Material, render_colour
from posecnn_ros.render.light import Lighting
from posecnn_ros.render.raster import rasterise
from posecnn_ros.synthesis.props import block

CAMERA = Camera(90.0, 80.0, 30.3, 22.1, 64, 48)


def traced(points, faces):
    """Depth by solving for every ray and every front-facing triangle."""
    rays = CAMERA.unproject(np.mgrid[:48, :64][::-1].transpose(1, 2, 0), np.ones((48, 64)))
    depth = np.full((48, 64), np.inf)
    for corners in points[faces]:
        if np.linalg.det(corners) < -1e-15:
            weights = rays @ np.linalg.inv(corners)
            depth = np.where((weights >= 0).all(2), np.minimum(depth, 1 / weights.sum(2)), depth)
    return np.where(np.isinf(depth), 0, depth)


@pytest.mark.parametrize("distance", [0.6, 0.3, 0.1])  # the last reaches behind the camera
def test_depth_agrees_with_ray_tracing(brick, rng, distance):
    for _ in range(4):
        points = move(rigid(translation=(0.05, 0, distance)) @ random_pose(rng, 0.005), brick.mesh.vertices)
        expected = traced(points, brick.mesh.faces)
        assert expected.any()
        assert (np.abs(rasterise(points, brick.mesh.faces, CAMERA)[0] - expected) > 1e-5).mean() < 0.002


def test_light_follows_lambert_and_casts_a_shadow():
    grey = Material(np.full(3, 0.5))
    bodies = [
        block(np.array([9, 9, 0.1]), rigid(translation=(0, 0, -0.05)), grey),
        block(np.full(3, 0.2), rigid(translation=(0, 0, 0.4)), grey),
    ]
    lighting = Lighting(np.array([(1.0, 0, 1)]), np.ones((1, 3)), np.zeros(1), np.full(3, 0.1), np.zeros(3), 1.0)
    T = look_at(np.array([0, 0, 3.0]), np.zeros(3))
    seen = render_colour(bodies, lighting, np.zeros((1, 2, 2, 3), np.uint8), CAMERA, T)
    (u0, v0), (u1, v1) = CAMERA.project(move(T, np.array([(-0.4, 0, 0), (0.4, 0, 0)]))).round().astype(int)
    assert seen.radiance[v0, u0, 0] == pytest.approx(0.5 * 0.1, rel=1e-4)
    assert seen.radiance[v1, u1, 0] == pytest.approx(0.5 * (0.1 + np.sqrt(0.5)), rel=1e-4)
    assert (seen.body[22, 30], seen.depth[22, 30]) == (1, pytest.approx(2.5))


def test_a_faceted_ball_is_lit_as_a_round_one():
    sphere, camera = trimesh.creation.icosphere(2, 0.25), Camera(100.0, 100.0, 32.0, 32.0, 64, 64)
    lighting = Lighting(np.array([(0.3, 0, -1)]), np.ones((1, 3)), np.zeros(1), np.zeros(3), np.zeros(3), 2.0)
    body = Body(Mesh(sphere.vertices, sphere.faces), rigid(translation=(0, 0, 1)), Material(np.ones(3)))
    seen = render_colour([body], lighting, np.zeros((1, 2, 2, 3), np.uint8), camera, np.eye(4))
    pixels = np.argwhere(seen.depth[16:48, 16:48] > 0) + 16
    normals = unit(camera.unproject(pixels[:, ::-1], seen.depth[tuple(pixels.T)]) - (0, 0, 1))
    # Flat faces would be 0.1 off.
    assert np.abs(seen.radiance[tuple(pixels.T)][:, 0] - normals @ unit(lighting.directions[0])).max() < 0.04


def test_a_face_seen_edge_on_keeps_to_its_own_colours(rng):
    colours = np.uint8([(255, 0, 0), (0, 255, 0), (0, 0, 255)])
    lighting = Lighting(np.array([(1.0, 0, 1)]), np.zeros((1, 3)), np.zeros(1), np.ones(3), np.zeros(3), 1.0)
    camera, shown = Camera(50.0, 50.0, 16.0, 16.0, 32, 32), 0
    for _ in range(40):
        corners = np.array([(-0.2, 0, 1), (0.2, 0, 1), (0, 0, 2)]) @ turn((0, 0, np.pi / 4)) + rng.normal(
            0, 1e-15, (3, 3)
        )
        body = Body(Mesh(corners, np.array([(0, 1, 2), (2, 1, 0)]), colours), np.eye(4), Material(np.ones(3)))
        seen = render_colour([body], lighting, np.zeros((1, 2, 2, 3), np.uint8), camera, np.eye(4))
        assert 0 <= seen.radiance.min() <= seen.radiance.max() < 1.01
        shown += np.count_nonzero(seen.depth)
    assert shown
