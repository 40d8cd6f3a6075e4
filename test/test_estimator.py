from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import brick_error, random_pose

from posecnn_ros import live
from posecnn_ros.bodies import Bodies
from posecnn_ros.errors import InputError
from posecnn_ros.estimator import Estimator, EstimatorSettings
from posecnn_ros.frame import Detection, Frame
from posecnn_ros.geometry.transforms import look_at, rigid, turn, unit
from posecnn_ros.network.session import onnxruntime
from posecnn_ros.objects.families import find_kin
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh import Mesh
from posecnn_ros.refine.levelling import levels
from posecnn_ros.refine.masks import scene_of
from posecnn_ros.refine.plane import plane_normal
from posecnn_ros.render.colour import Body, Material
from posecnn_ros.synthesis.demo import as_capture
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.synthesis.props import block
from posecnn_ros.synthesis.scenes import Synthesiser, World
from posecnn_ros.synthesis.sensor import add_noise, stereo_depth


def errors(scene, shot):
    return np.array([brick_error(found.T_camera_object, shot.T_camera_object) for found in scene.detections])


def test_a_stack_gives_exact_poses_and_visible_masks(estimator, capture, shot):
    scene = estimator.estimate(capture.frame)
    assert (errors(scene, shot) < 0.005).sum() >= 7
    for label, (found, error) in enumerate(zip(scene.detections, errors(scene, shot), strict=True), 1):
        if found.score > 0.6:
            mask = scene.instances == label
            true = shot.instances == np.bincount(shot.instances[mask]).argmax()
            assert error < 0.008
            assert (mask & true).sum() / (mask | true).sum() > 0.8


@pytest.mark.parametrize("size", [(1280, 960), (480, 360), (848, 600)])
def test_the_resolution_does_not_matter(size, estimator, capture, shot):
    frame = capture.frame
    depth = cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
    scene = estimator.estimate(Frame(cv2.resize(frame.colour, size), depth, frame.camera.resized(*size)))
    assert (errors(scene, shot) < 0.006).sum() >= 6


def test_colour_alone_still_works(estimator, capture, shot):
    assert (errors(estimator.estimate(replace(capture.frame, depth=None)), shot) < 0.025).sum() >= 5


def test_a_close_look_improves_on_posecnn_alone(model, capture, shot):
    def median_error(matching):
        estimator = Estimator(model, EstimatorSettings(matching=matching), align=False)
        return np.median(errors(estimator.estimate(replace(capture.frame, depth=None)), shot)[:7])

    assert median_error("codes") < 0.8 * median_error("none")


def test_a_brick_behind_a_neighbour_does_not_slide_onto_it(estimator, brick, rng):
    """Seen aslant, its hidden side lies just under the neighbour's top."""
    poses = [rigid(translation=(0.244 * i, 0.119 * j, 0.0355)) for i in (-1, 0, 1) for j in (-1, 0, 1)]
    bodies = [Body(brick.mesh, T, Material(np.array([0.5, 0.3, 0.2]))) for T in poses]
    world = World([*bodies, block(np.array([9, 9, 0.1]), rigid(translation=(0, 0, -0.05)), Material())], [0] * 9, 0.27)
    shot = Synthesiser([brick], Pictures.procedural(rng), rng).photograph(
        world, look_at(np.array([0.1, -0.6, 0.95]), np.zeros(3))
    )
    assert (errors(estimator.estimate(as_capture(shot).frame), shot) < 0.006).sum() == 9


def test_poses_from_elsewhere_get_masks_and_are_scored_by_the_depth(brick, capture, shot):
    poses = [*shot.T_camera_object[:-1], rigid(translation=(0, 0, -0.04)) @ shot.T_camera_object[-1]]
    exact = scene_of([Detection(brick, T, 0) for T in shot.T_camera_object], None, shot.camera)
    assert (exact.instances == shot.instances).mean() > 0.999
    # The loose brick is left out, and only the depth says what it hides.
    scene = scene_of([Detection(brick, T, 0) for T in poses[:-1]], capture.frame.depth, shot.camera)
    assert (scene.instances[shot.instances == len(poses)] > 0).mean() < 0.2
    assert scene.detections[np.bincount(scene.instances.ravel())[1:].argmax()].score > 0.9
    assert scene_of([Detection(brick, poses[-1], 1)], capture.frame.depth, shot.camera).detections[0].score < 0.1


def test_the_tables_normal_is_found_among_clutter(capture, shot):
    assert plane_normal(capture.frame.depth, shot.camera) @ shot.up > np.cos(np.radians(1))
    assert plane_normal(0 * capture.frame.depth, shot.camera) is None


def test_the_result_does_not_depend_on_threads(model, estimator, capture):
    alone, together = (
        each.estimate(capture.frame) for each in (Estimator(model, EstimatorSettings(threads=1)), estimator)
    )
    assert np.allclose(
        *([found.T_camera_object for found in scene.detections] for scene in (alone, together)), atol=1e-4
    )


def test_poses_are_in_the_users_own_mesh_frame(model, brick, capture, shot):
    offset = rigid(translation=(3.0, -2.0, 1.0))
    far = KnownObject.from_mesh(1, "brick", brick.mesh.moved(offset))
    scene = Estimator(replace(model, objects=[far])).estimate(capture.frame)
    assert brick_error(scene.detections[0].T_camera_object @ offset, shot.T_camera_object) < 0.005


def test_two_sizes_of_one_shape_are_told_apart_by_depth_and_not_guessed_without(model, brick, capture, shot, rng):
    placed = random_pose(rng)
    small = KnownObject.from_mesh(2, "small", Mesh(0.6 * brick.mesh.vertices, brick.mesh.faces).moved(placed))
    estimator = Estimator(replace(model, objects=[brick, small], kin=find_kin([brick, small])))
    for scale, obj, offset in ((1.0, brick, np.eye(4)), (0.6, small, placed)):
        found = estimator.estimate(replace(capture.frame, depth=capture.frame.depth * np.float32(scale))).detections
        assert len(found) >= 6
        assert all(each.obj is obj for each in found)
        T = found[0].T_camera_object @ offset
        assert brick_error(rigid(T[:3, :3], T[:3, 3] / scale), shot.T_camera_object) < 0.006
    assert estimator.estimate(replace(capture.frame, depth=None)).detections == []


def test_absent_objects_are_not_reported(estimator, brick, rng, capture):
    synthesiser = Synthesiser([brick], Pictures.procedural(rng), rng)
    for _ in range(5):
        world = synthesiser.compose("clutter")
        world = replace(world, bodies=world.bodies[len(world.classes) :], classes=[])
        shot = synthesiser.photograph(world, rigid(np.diag([1, -1, -1]), (0, 0, 1.2)))
        assert estimator.estimate(as_capture(shot).frame).detections == []
    for level in (0, 255):
        assert (
            estimator.estimate(replace(capture.frame, colour=np.full((480, 640, 3), level, np.uint8))).detections == []
        )


@pytest.mark.parametrize("scale", [0.0, 0.001, 0.1, 0.5, 2.54, 10.0, 1000.0])
def test_empty_depth_or_depth_in_another_unit_gives_nothing_and_says_why(scale, estimator, capture):
    scene = estimator.estimate(replace(capture.frame, depth=capture.frame.depth * np.float32(scale)))
    assert scene.detections == []
    assert ("check the units" in scene.problem) == (scale > 0)


def test_icp_recovers_from_10_mm_and_4_degrees(estimator, brick, capture, shot, rng):
    truths = shot.T_camera_object[np.argsort(-np.bincount(shot.instances.ravel())[1:])[:5]].repeat(4, 0)
    nudges = [rigid(turn(np.radians(4) * unit(rng.normal(size=3))), 0.01 * unit(rng.normal(size=3))) for _ in truths]
    refined = estimator.refine(capture.frame, [Detection(brick, T, 0) for T in truths @ nudges])
    assert (
        np.mean([brick_error(found.T_camera_object, T) < 0.005 for found, T in zip(refined, truths, strict=True)])
        >= 0.9
    )


def test_a_wrong_pose_scores_low(estimator, brick, capture, shot):
    top = shot.T_camera_object[-1]
    guesses = [
        top,
        top @ rigid(turn((0, 0, np.pi / 2))),
        rigid(translation=(-0.3, 0.4, 0)) @ top,
        rigid(translation=(0, 0, -1)),
    ]
    right, *wrong = estimator.refine(capture.frame, [Detection(brick, T, 0) for T in guesses])
    assert right.score > 0.7
    assert max(found.score for found in wrong) < 0.3


def test_the_largest_plane_is_found_through_a_far_cameras_noise(shot, rng):
    errors = [
        np.degrees(np.arccos(plane_normal(stereo_depth(rng, scale * shot.depth, shot.camera), shot.camera) @ shot.up))
        for scale in (0.5, 1, 1.4)
    ]
    assert max(errors) < 0.4
    assert plane_normal(rng.uniform(0.5, 2, shot.depth.shape).astype(np.float32), shot.camera) is None


@pytest.mark.parametrize("count", [1, 4])
def test_near_objects_that_really_lean_are_not_levelled_to_the_floor(count, brick):
    floor, leaning = np.array([0, 0, -1.0]), turn((np.radians(2), 0, 0))
    near, far = (
        levels(Bodies([Detection(brick, rigid(leaning, (0, 0.12 * i, z)), 1) for i in range(count)]), floor)
        for z in (0.45, 1.6)
    )
    assert np.allclose(far[:, 1], floor)
    assert far[:, 0].any(1).all()
    assert not near[:, 0].any() or np.allclose(near[:, 1], leaning @ floor)


def test_cuda_is_refused_where_there_is_none(model):
    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("there is a GPU build")
    with pytest.raises(InputError, match="onnxruntime-gpu"):
        Estimator(model, EstimatorSettings(device="cuda"))


def test_a_live_picture_is_looked_at_anew_only_when_it_changes(estimator, capture, rng, monkeypatch):
    frame, sighted = capture.frame, []
    monkeypatch.setattr(live, "REFRESH", 1e9)
    monkeypatch.setattr(estimator, "sight", lambda frame, sight=estimator.sight: sighted.append(frame) or sight(frame))
    follower = live.LiveEstimator(estimator)
    first, again = follower.estimate(frame), follower.estimate(frame)
    assert [each.score for each in first.detections] == pytest.approx([each.score for each in again.detections])
    noisy = follower.estimate(replace(frame, colour=add_noise(rng, frame.colour, 0.04)))
    assert brick_error(noisy.detections[0].T_camera_object, [each.T_camera_object for each in first.detections]) < 0.001
    assert len(sighted) == 1

    # A clear thing over the best brick shows only in the depth, and in too little of it to count as a change.
    covered = np.where(first.instances == 1, frame.depth - np.float32(0.05), frame.depth)
    left = follower.estimate(replace(frame, depth=covered)).detections
    assert brick_error(first.detections[0].T_camera_object, [each.T_camera_object for each in left]) > 0.02

    speck = cv2.circle(frame.colour.copy(), (50, 50), 3, (255, 0, 255), -1)
    for change in (
        {"colour": np.roll(frame.colour, 1, 1)},
        {"colour": speck},
        {"depth": 1.05 * frame.depth},
        {"depth": None},
    ):
        follower.estimate(frame)
        follower.estimate(changed := replace(frame, **change))
        assert sighted[-1] is changed


def test_guesses_that_no_camera_could_see_come_back_unmoved_with_no_score(estimator, capture, brick):
    poses = [rigid(None, place) for place in ((0, 0, 0), (0, 0, -1), (1e7, 0, 1), (0, 0, 1e7))]
    refined = estimator.refine(capture.frame, [Detection(brick, T, 1) for T in poses])
    assert [each.score for each in refined] == [0] * 4
    assert np.array_equal([each.T_camera_object for each in refined], poses)
