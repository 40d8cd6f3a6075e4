"""Datasets that we write, read back by us and by COCO's own tools; and YCB-Video's layout."""

import json
import shutil

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO
from scipy.io import savemat

from jenga_select.cli.main import main as jenga
from jenga_select.evaluation.labels import label
from posecnn_ros.cli.main import main as posecnn
from posecnn_ros.cli.train import identities
from posecnn_ros.errors import InputError
from posecnn_ros.frame import Detection
from posecnn_ros.geometry.transforms import invert, move, rigid
from posecnn_ros.network.losses import UNKNOWN
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh_file import read_mesh
from posecnn_ros.objects.model import BRICK, Catalogue
from posecnn_ros.sources.inputs import read_captures, stored_frames
from posecnn_ros.sources.results import Result, write_results
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.training import crops
from posecnn_ros.training.real import as_shot, labelled_frames


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    root = tmp_path_factory.mktemp("stacks")
    for split, shards in (("test", ["0", "1"]), ("train", ["1"])):
        assert jenga(["dataset", "--out", str(root), "--split", split, "--images", "2", "--shard", *shards]) == 0
    return root


def test_labels_follow_jengas_rule(brick):
    poses = [
        rigid(translation=(0.245 * i, 0.12 * j, 0.071 * k)) for k in (0, 1) for i in (-1, 0, 1) for j in (-1, 0, 1)
    ]
    labels = label([Detection(brick, T, 1) for T in poses], np.array([0, 0, 1]))
    assert [each["carries_load"] for each in labels] == [True] * 9 + [False] * 9
    assert np.flatnonzero([each["graspable"] for each in labels]).tolist() == [9, 11, 15, 17]  # the top corners
    # The floor is no neighbour, so a brick alone under another has five free directions.
    assert label([Detection(brick, T, 1) for T in poses[::9]], np.array([0, 0, 1]))[0]["graspable"]


def test_a_shard_is_the_same_wherever_it_is_made_and_is_never_overwritten(dataset, tmp_path, capsys):
    command = ["dataset", "--out", str(tmp_path), "--split", "test", "--images", "2", "--shard", "1"]
    assert jenga(command) == 0
    for file in (file for file in tmp_path.rglob("*") if file.is_file()):
        assert file.read_bytes() == (dataset / file.relative_to(tmp_path)).read_bytes()
    others = [dataset / name / "scene_gt.json" for name in ("test/000000", "test/000001", "train/000001")]
    assert len({file.read_text() for file in others}) == 3
    assert jenga(command) == 1
    assert "there already" in capsys.readouterr().err


def test_poses_masks_depth_and_gravity_agree(dataset, brick):
    for stored in stored_frames(dataset, "test"):
        frame, truths = stored.frame(use_depth=True), stored.truths()
        upright = [np.abs(stored.acceleration() @ truth.T_camera_object[:3, :3]).max() for truth in truths]
        assert np.median(upright) == pytest.approx(9.81)
        for truth, mask in zip(truths, stored.masks(), strict=True):
            assert truth.visible == mask.sum() / max(truth.labels["px_count_all"], 1)
            rows, columns = np.nonzero(mask & (frame.depth > 0))
            points = frame.camera.unproject(np.stack([columns, rows], 1), frame.depth[rows, columns])
            inside = (np.abs(move(invert(truth.T_camera_object), points)) < brick.size / 2 + 0.02).all(1)
            assert len(inside) < 1000 or inside.mean() > 0.9


def test_cocos_own_tools_read_the_same_masks(dataset):
    scene = dataset / "test/000000"
    coco, stored = COCO(scene / "scene_gt_coco.json"), stored_frames(scene, "test")[1]
    shown = [(index, mask) for index, mask in enumerate(stored.masks()) if mask.any()]
    for entry, (index, mask) in zip(coco.loadAnns(coco.getAnnIds(1)), shown, strict=True):
        assert (coco.annToMask(entry) == mask).all()
        whole = cv2.imread(str(scene / f"mask/000001_{index:06d}.png"), cv2.IMREAD_GRAYSCALE) > 0
        assert (coco.annToMask({**entry, "segmentation": entry["amodal_segmentation"]}) == whole).all()
        assert whole[mask].all()
        assert entry["graspable"] == stored.truths()[index].labels["graspable"]


def true_results(dataset, keep, change=lambda T: T):
    return [
        Result(stored.scene_id, stored.im_id, 1, truth.visible, change(truth.T_camera_object))
        for stored in stored_frames(dataset, "test")
        for truth in stored.truths()
        if keep(truth)
    ]


def test_poses_3_cm_off_score_what_they_should(dataset, tmp_path, capsys):
    write_results(tmp_path / "r.csv", true_results(dataset, bool, lambda T: T @ rigid(translation=(0.03, 0, 0))))
    command = ["evaluate", str(dataset), str(tmp_path / "r.csv"), "--json", "--curves", str(tmp_path / "c.PNG")]
    assert posecnn(command) == 0
    figures = json.loads(capsys.readouterr().out)
    # 30 mm is over two of the ten thresholds, which are 13.6 mm apart.
    assert (figures["ar_mssd"], figures["auc_add"], figures["half_visible_mssd_0.05d"]) == (0.8, 0.7, 0)
    assert cv2.imread(str(tmp_path / "c.PNG")).std() > 10


@pytest.mark.parametrize("graspable", [True, False])
def test_the_protocol_rewards_graspable_picks_only(graspable, dataset, tmp_path, capsys):
    write_results(tmp_path / "r.csv", true_results(dataset, lambda truth: truth.labels["graspable"] == graspable))
    assert jenga(["evaluate", str(dataset), str(tmp_path / "r.csv"), "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    if graspable:
        assert (figures["map_top1"], figures["map_all"], figures["recall_all"]) == (1, 1, 1)
    else:
        assert figures["ap_mssd_top1"] <= 0.5  # at the loosest thresholds a neighbour passes


def test_results_in_metres_or_of_another_set_are_refused(dataset, tmp_path, capsys):
    in_metres = true_results(dataset, bool, lambda T: rigid(T[:3, :3], T[:3, 3] / 1000))
    for results, cause in ((in_metres, "millimetres"), ([Result(9, 9, 9, 1, np.eye(4))], "no result has")):
        write_results(tmp_path / "r.csv", results)
        assert posecnn(["evaluate", str(dataset), str(tmp_path / "r.csv")]) == 1
        assert cause in capsys.readouterr().err


def test_the_ablations_run_every_rule(dataset, capsys):
    assert jenga(["evaluate", str(dataset), "--true-poses", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert rows["all poses"]["recall_all"] > rows["stack"]["recall_all"] > 0
    assert rows["all poses"]["map_all"] < rows["stack"]["map_top1"]
    assert rows["paper, visibility 0.5"]["returned"] >= rows["paper, visibility 0.95"]["returned"]


def test_training_takes_the_train_split_only_with_or_without_masks(dataset, model, tmp_path):
    shots = [as_shot(stored, model) for stored in labelled_frames([dataset], model)]
    stored = stored_frames(dataset / "train", "train")
    assert len(shots) == 2
    assert (shots[0].colour == stored[0].frame(use_depth=False).colour).all()
    assert all((mask == (shots[0].instances == i)).mean() > 0.9999 for i, mask in enumerate(stored[0].masks(), 1))
    bare = shutil.copytree(dataset / "train", tmp_path / "bare", ignore=shutil.ignore_patterns("mask*"))
    assert (as_shot(labelled_frames([bare], model)[0], model).instances == shots[0].instances).mean() > 0.97

    command = ["train", str(BRICK / "objects/obj_000001.ply"), "--start", str(BRICK), "--minutes", "0.001"]
    assert posecnn([*command, "--out", str(tmp_path / "model"), "--real", str(dataset), "--real-share", "1"]) == 0
    assert json.loads((tmp_path / "model/model.json").read_text())["recipe"]["real_frames"] == 2


def test_ycb_videos_lists_keep_test_frames_out_of_training(tmp_path, capture, shot):
    for video in ("0000", "0048"):
        (tmp_path / "data" / video).mkdir(parents=True)
        stem = tmp_path / "data" / video / "000036"
        cv2.imwrite(f"{stem}-color.png", shot.colour[..., ::-1])
        cv2.imwrite(f"{stem}-depth.png", np.uint16(capture.frame.depth * 10000 + 0.5))
        meta = {"intrinsic_matrix": shot.camera.matrix, "factor_depth": 10000, "cls_indexes": 21}
        savemat(f"{stem}-meta.mat", meta | {"poses": shot.T_camera_object[0, :3]})
    assert [each.scene_id for each in read_captures(tmp_path)] == [0, 48]
    (tmp_path / "image_sets").mkdir()
    (tmp_path / "image_sets/keyframe.txt").write_text("0048/000036\r\n\r\n")
    (read,) = read_captures(tmp_path)
    assert (read.scene_id, read.im_id, read.frame.camera) == (48, 36, shot.camera)
    assert np.allclose(read.frame.depth, capture.frame.depth, atol=1e-4)
    assert np.allclose(stored_frames(tmp_path, "test")[0].truths()[0].T_camera_object, shot.T_camera_object[0])
    with pytest.raises(InputError, match=r"train\.txt"):
        stored_frames(tmp_path, "train")


def test_real_ycb_video_frames_match_their_meshes_and_poses(shared, tmp_path, capsys):
    root = shared / "data/ycb_video"
    paths = sorted(root.glob("models/*/textured_simple.obj"))
    assert identities(paths) == [(8, "009_gelatin_box"), (14, "025_mug"), (21, "061_foam_brick")]
    objects = [
        KnownObject.from_mesh(*name, read_mesh(path)[0]) for name, path in zip(identities(paths), paths, strict=True)
    ]
    frames = stored_frames(root, "test")
    shot, depth = as_shot(frames[0], Catalogue(objects)), frames[0].frame(use_depth=True).depth
    for index, mask in enumerate(frames[0].masks(), 1):
        assert (shot.instances == index).sum() > 0.95 * mask.sum()
        assert np.median(np.abs(shot.depth - depth)[(shot.instances == index) & (depth > 0)]) < 0.006

    shift = rigid(translation=(0, 0, 0.02))
    rows = [Result(f.scene_id, f.im_id, t.obj_id, 1, shift @ t.T_camera_object) for f in frames for t in f.truths()]
    write_results(tmp_path / "r.csv", rows)
    assert posecnn(["evaluate", str(root), str(tmp_path / "r.csv"), "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["instances"], figures["auc_add"]) == (6, 0.8)


def test_a_model_labelled_set_does_not_teach_that_what_it_missed_is_background(dataset, model, tmp_path, rng):
    copy = shutil.copytree(dataset, tmp_path / "copy")
    index = json.loads((copy / "dataset_info.json").read_text())
    (copy / "dataset_info.json").write_text(json.dumps(index | {"labels": "model-labelled"}))
    for folder, doubts in ((dataset, False), (copy, True)):
        shot = as_shot(labelled_frames([folder], model)[0], model)
        batch = crops.collate([crops.cut(rng, shot, model.objects, Pictures(np.zeros(0), [])) for _ in range(4)])
        assert (batch.instances == -1).any()
        assert bool((batch.instances == UNKNOWN).any()) == doubts
