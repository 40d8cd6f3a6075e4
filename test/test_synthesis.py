import itertools

import cv2
import numpy as np
import pytest

from jenga_select.boxes import box, first_overlap
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import invert, move
from posecnn_ros.network import layout
from posecnn_ros.objects.model import FOCAL
from posecnn_ros.synthesis import layouts
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.synthesis.scenes import CAMERA, KINDS, Staging, Synthesiser
from posecnn_ros.synthesis.sensor import stereo_depth
from posecnn_ros.training.crops import cut


@pytest.fixture(scope="module")
def pictures():
    return Pictures.procedural(np.random.default_rng(0))


@pytest.mark.parametrize("kind", KINDS)
def test_every_labelled_pixel_lies_on_its_object(kind, brick, pictures, rng):
    shot = Synthesiser([brick], pictures, rng).shot(kind)
    assert shot.instances.any()
    for label in np.unique(shot.instances)[1:]:
        rows, columns = np.nonzero(shot.instances == label)
        points = shot.camera.unproject(np.stack([columns, rows], 1), shot.depth[rows, columns])
        assert (
            np.abs(move(invert(shot.T_camera_object[label - 1]), points)) < np.array([0.1201, 0.0576, 0.0356])
        ).all()


@pytest.mark.parametrize("axis", "xyz")
def test_loose_objects_mostly_stand_as_the_user_says(axis, brick, pictures, rng):
    synthesiser = Synthesiser([brick], pictures, rng, staging=Staging(upright=axis))
    worlds = [synthesiser.compose("clutter") for _ in range(4)]
    rises = [body.T_world_body[2, "xyz".index(axis)] for w in worlds for body in w.bodies[: len(w.classes)]]
    assert 0.6 < np.mean(np.greater(rises, np.cos(0.3))) < 1


def test_stacked_objects_do_not_run_into_each_other(brick, rng):
    for _ in range(8):
        boxes = [box(T, brick.size)[None, None] for T in layouts.stack(rng, brick)[:40]]
        assert all(first_overlap(a, b, -0.004)[0] < 0 for a, b in itertools.combinations(boxes, 2))


def test_a_crops_labels_explain_its_cells(shot, brick, pictures, rng):
    """Whatever the turn and zoom, the labelled pose puts the brick's outline around the cells of its instance."""
    for _ in range(6):
        crop = cut(rng, shot, [brick], pictures)
        for index, (centre, size, R) in enumerate(zip(crop.centres, crop.sizes, crop.rotations, strict=True)):
            camera = Camera(FOCAL, FOCAL, *centre, 224, 224)
            outline = camera.project(brick.mesh.vertices @ R.T + (0, 0, FOCAL * brick.diameter / size))
            hull = cv2.convexHull(outline.astype(np.float32))
            for cell in (np.argwhere(crop.instances == index)[:, ::-1] + 0.5) * layout.STRIDE:
                assert cv2.pointPolygonTest(hull, cell.tolist(), True) > -0.07 * size


def test_depth_noise_grows_with_the_square_of_distance_and_edges_cast_shadows(rng):
    for distance, expected in ((0.5, 0.001), (1.5, 0.0085)):  # a D435 at 848x480
        assert stereo_depth(rng, np.full((480, 640), distance, np.float32), CAMERA).std() == pytest.approx(
            expected, rel=0.15
        )
    step = np.where(np.arange(640) < 320, 1.0, 0.5).astype(np.float32) * np.ones((480, 1), np.float32)
    assert np.count_nonzero(stereo_depth(rng, step, CAMERA)[240] == 0) == pytest.approx(615 * 0.05, abs=2)
