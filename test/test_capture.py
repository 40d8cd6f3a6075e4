"""From a recording to labels, and from labels to collages."""

import json
import shutil

import cv2
import numpy as np
import pytest
import yaml
from pycocotools.coco import COCO
from support import brick_error, write_video

from posecnn_ros.cli.main import main
from posecnn_ros.frame import Frame
from posecnn_ros.geometry.transforms import invert, look_at, move, rigid
from posecnn_ros.objects.model import BRICK, load_model
from posecnn_ros.render.colour import Material
from posecnn_ros.sources.inputs import stored_frames
from posecnn_ros.synthesis import pasting
from posecnn_ros.synthesis.cutouts import Cutout, cut, read_cutouts
from posecnn_ros.synthesis.demo import as_capture, demo_shot
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.synthesis.props import block
from posecnn_ros.synthesis.scenes import CAMERA, Synthesiser, World

FLOOR = block(np.array([9, 9, 0.1]), rigid(translation=(0, 0, -0.05)), Material(np.array([0.3, 0.3, 0.3])))
BROKEN = 9  # a frame whose depth is another's


@pytest.fixture(scope="module")
def shots(brick):
    angles = -1.2 + 0.9 * np.linspace(0, 1, 20) ** 1.5
    return [demo_shot(brick, (0.55 * np.cos(a), 0.55 * np.sin(a), 0.85)) for a in angles]


@pytest.fixture(scope="module")
def captured(shots, tmp_path_factory):
    root, frames = tmp_path_factory.mktemp("capture"), [as_capture(*each[::-1]).frame for each in enumerate(shots)]
    frames[BROKEN] = Frame(frames[BROKEN].colour, frames[BROKEN].depth + np.float32(0.3), CAMERA)
    assert main(["capture", str(write_video(root / "video", frames)), "--out", str(root / "set")]) == 0
    return root / "set"


def test_a_noisy_video_is_labelled_within_2_mm(captured, shots):
    frames = stored_frames(captured, "train")
    assert 12 <= len(frames) < 20
    assert BROKEN not in [stored.im_id for stored in frames]
    errors = []
    for stored in frames:
        shot = shots[stored.im_id]
        errors += [brick_error(truth.T_camera_object, shot.T_camera_object) for truth in stored.truths()]
        labelled = np.any(stored.masks(), axis=0)
        assert (shot.instances[labelled] > 0).mean() > 0.98
        assert len(stored.truths()) >= 8
    assert np.mean(errors) < 0.002
    assert json.loads((captured / "dataset_info.json").read_text())["labels"] == "model-labelled"


def test_a_video_without_the_object_writes_nothing(shots, tmp_path, capsys):
    black = Frame(0 * shots[0].colour, shots[0].depth, CAMERA)
    assert main(["capture", str(write_video(tmp_path / "video", [black] * 3)), "--out", str(tmp_path / "set")]) == 1
    assert "video: no object could be followed" in capsys.readouterr().err
    assert not (tmp_path / "set").exists()


def test_a_pasted_object_shows_the_surface_that_its_pose_says(brick, shot, rng):
    """The cut-out's colours are the coordinates of its own surface, so every pasted pixel can be checked."""
    T, mask, pixels = shot.T_camera_object[-1], shot.instances == len(shot.classes), np.indices((640, 480)).T
    coded = (128 + 1000 * move(invert(T), shot.camera.unproject(pixels, shot.depth))).clip(0, 255).astype(np.uint8)
    picture, left, top = cut(coded, mask)
    camera = CAMERA._replace(cx=CAMERA.cx - left, cy=CAMERA.cy - top)
    paster, scales = pasting.Paster([Cutout("brick", picture, brick, camera, T)], [], Pictures.procedural(rng)), []
    for placed in (each for _ in range(6) for each in paster.collage(rng).placed):
        surface = move(invert(placed.T_camera_object), CAMERA.unproject(pixels, placed.depth))[placed.mask]
        assert np.median(np.abs(placed.picture[placed.mask] - 128.0 - 1000 * surface).max(1)) < 1.5
        scales.append(np.linalg.norm(T[:3, 3]) / np.linalg.norm(placed.T_camera_object[:3, 3]))
    assert 0.5 <= min(scales) < 0.7 < 1.05 < max(scales) <= 1.25


def test_collages_are_blurred_patched_and_overlapped_as_the_paper_has_it(rng, monkeypatch):
    monkeypatch.setattr(pasting, "POISSON", 0.05)
    paster = pasting.Paster([Cutout("tile", np.full((90, 120, 4), 255, np.uint8))], [], Pictures.procedural(rng))
    collages = [paster.collage(rng) for _ in range(200)]
    blurs = [each.blur for each in collages if each.blur]
    assert len(blurs) == pytest.approx(40, abs=15)
    assert 5 <= min(blurs) < max(blurs) <= 15
    assert sum(each.patched for each in collages) == pytest.approx(20, abs=10)
    overlaps = [pasting.iou(a.box, b.box) for each in collages for a in each.placed for b in each.placed if a is not b]
    assert 0.3 < max(overlaps) <= 0.4


def test_pasted_pictures_come_with_coco_and_yolo_labels(captured, tmp_path):
    assert main(["paste", str(captured), "--out", str(tmp_path / "out"), "--images", "10"]) == 0
    coco = COCO(tmp_path / "out/coco.json")
    assert yaml.safe_load((tmp_path / "out/data.yaml").read_text())["names"] == {0: "brick"}
    for image in coco.imgs.values():
        assert cv2.imread(str(tmp_path / "out" / image["file_name"])).shape == (480, 640, 3)
        lines = np.loadtxt(
            tmp_path / "out" / image["file_name"].replace("images", "labels").replace("jpg", "txt"), ndmin=2
        )
        for (label, *box), entry in zip(lines, coco.imgToAnns[image["id"]], strict=True):
            rows, columns = np.nonzero(coco.annToMask(entry))
            spans = [
                columns.min() + columns.max() + 1,
                rows.min() + rows.max() + 1,
                np.ptp(columns) + 1,
                np.ptp(rows) + 1,
            ]
            assert (label, box) == (0, pytest.approx(np.divide(spans, (1280, 960, 640, 480)), abs=1e-5))
            assert len(entry["cam_R_m2c"]) == 9


def test_an_object_with_no_mesh_is_cut_out_and_joins_a_model(captured, brick, rng, tmp_path):
    synthesiser, view = (
        Synthesiser([brick], Pictures.procedural(rng), rng),
        look_at(np.array([0, -0.1, 0.6]), np.zeros(3)),
    )

    def photograph(*bodies):
        return synthesiser.photograph(World([*bodies, FLOOR], [0] * len(bodies), 0.2), view)

    def bag(x, length):
        return block(
            np.array([length, 0.06, 0.03]), rigid(translation=(x, 0, 0.015)), Material(np.array([0.8, 0.1, 0.1]))
        )

    shots = [photograph(bag(x, length)) for x, length in ((0, 0.1), (0, 0.1), (0.3, 0.5), (-0.1, 0.15))]
    empty = write_video(tmp_path / "empty", [as_capture(photograph(), n).frame for n in range(3)])
    video = write_video(tmp_path / "video", [as_capture(shot, n).frame for n, shot in enumerate(shots, 9)])
    both = shutil.copytree(captured, tmp_path / "both")
    assert main(["capture", str(video), "--empty", str(empty), "--name", "bag", "--out", str(both)]) == 0
    # The second repeats the first, and the third reaches out of the picture.
    areas = [(each.picture[..., 3] > 127).sum() for each in read_cutouts(both, []) if each.name == "bag"]
    assert areas == pytest.approx([(shots[i].instances > 0).sum() for i in (0, 3)], rel=0.08)

    command = ["train", "--cutouts", str(both), "--minutes", "0.001"]
    assert (
        main([*command, "--out", str(tmp_path / "two"), str(BRICK / "objects/obj_000001.ply"), "--real", str(both)])
        == 0
    )
    assert load_model(tmp_path / "two").meshless_ids == {"bag": 2}
    assert main([*command, "--out", str(tmp_path / "one")]) == 0
    outputs = ["--out", str(tmp_path / "poses.csv"), "--coco", str(tmp_path / "coco.json")]
    assert main(["predict", str(video), "--model", str(tmp_path / "one"), *outputs]) == 0
    assert COCO(tmp_path / "coco.json").cats[1]["name"] == "bag"
