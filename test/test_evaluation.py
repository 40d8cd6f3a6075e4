import json

import numpy as np
import pytest
from support import HALF_TURNS, random_pose

from posecnn_ros.errors import InputError
from posecnn_ros.evaluation.poses import matched, toolbox_auc
from posecnn_ros.evaluation.reference import Reference, load_reference
from posecnn_ros.geometry.transforms import move, rigid
from posecnn_ros.sources.bop_writer import write_models
from posecnn_ros.sources.results import Result, read_results, write_results
from posecnn_ros.synthesis.scenes import CAMERA

ROW = ["3", "7", "1", "0.5", "0 -1 0 1 0 0 0 0 1", "10 20 1000", "-1"]
HEADER = ["scene_id", "im_id", "obj_id", "score", "R", "t", "time"]


def test_each_error_is_its_definition(rng):
    points = rng.normal(0, 0.05, (60, 3))
    reference = Reference("", points, 0.2, np.array(HALF_TURNS, float))
    for _ in range(10):
        found, true = (rigid(translation=(0, 0, 1)) @ random_pose(rng, 0.05) for _ in range(2))
        ours, twins = move(found, points), [move(true @ flip, points) for flip in HALF_TURNS]
        assert reference.add(found, true) == pytest.approx(np.linalg.norm(ours - twins[0], axis=1).mean())
        assert reference.adds(found, true) == pytest.approx(
            np.linalg.norm(twins[0][:, None] - ours, axis=2).min(1).mean()
        )
        assert reference.mssd(found, true) == pytest.approx(np.linalg.norm(ours - twins, axis=2).max(1).min())
        flat = np.linalg.norm(CAMERA.project(ours) - CAMERA.project(np.array(twins)), axis=2)
        assert reference.mspd(found, true, CAMERA) == pytest.approx(flat.max(1).min())


def test_the_toolboxs_area_has_its_known_values():
    assert toolbox_auc([0.05]) == pytest.approx(1)
    assert toolbox_auc([0.01, 0.02, 0.05, 0.2]) == pytest.approx(0.675)
    assert toolbox_auc([np.inf]) == 0


def test_a_better_scored_pose_takes_its_instance_first_and_only_within_the_threshold():
    taken = matched(np.array([(3.0, 9), (1, 4)]), np.array([2, 5]))
    assert taken.tolist() == [[1, 3], [np.inf, 4]]


def test_written_models_give_the_bricks_symmetries(tmp_path, brick):
    write_models(tmp_path, [brick], "computed")
    reference = load_reference(tmp_path, 1)
    assert reference.diameter == pytest.approx(0.2728, abs=1e-4)
    assert max(reference.mssd(np.eye(4), np.array(flip, float)) for flip in HALF_TURNS) < 1e-6
    with pytest.raises(InputError, match="other objects or labels"):
        write_models(tmp_path, [brick], "model-labelled")
    assert json.loads((tmp_path / "dataset_info.json").read_text())["labels"] == "computed"


def test_results_come_back_as_written(tmp_path, rng):
    results = [Result(*rng.integers(0, 99, 3).tolist(), rng.random(), random_pose(rng)) for _ in range(20)]
    write_results(tmp_path / "r.csv", results)
    for ours, read in zip(results, read_results(tmp_path / "r.csv"), strict=True):
        assert read[:4] == pytest.approx(ours[:4], abs=1e-6)
        assert np.allclose(read.T_camera_object, ours.T_camera_object, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (f"{','.join(ROW)}\n", "utf-8"),
        (f"Scene ID,Im ID,Obj ID,Score,R,T\n3.0,7.0,1.0,{','.join(ROW[3:6])}", "utf-8"),
        (f"{';'.join(HEADER)}\r\n{';'.join(ROW)}\r\n;;;;;;\r\n", "utf-8-sig"),
        ("\t".join(HEADER).upper() + "\n\n" + "\t".join(ROW), "utf-16"),
        (f"Résultats\n{', '.join(HEADER[::-1])}\n{', '.join(ROW[::-1])}", "cp1252"),
    ],
)
def test_results_read_as_spreadsheets_save_them(text, encoding, tmp_path):
    (tmp_path / "r.csv").write_bytes(text.encode(encoding))
    (result,) = read_results(tmp_path / "r.csv")
    assert result[:4] == (3, 7, 1, 0.5)
    assert result.T_camera_object[:3].tolist() == [[0, -1, 0, 0.01], [1, 0, 0, 0.02], [0, 0, 1, 1]]


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [(3, "nan", "score"), (3, "0,5", "8 columns"), (4, "1 0 0", "nine"), (4, "1 1 1 1 1 1 1 1 1", "not a rotation")],
)
def test_a_bad_row_is_named(column, value, cause, tmp_path):
    (tmp_path / "r.csv").write_text(f"{','.join(HEADER)}\n{','.join([*ROW[:column], value, *ROW[column + 1 :]])}")
    with pytest.raises(InputError, match=f"line 2.*{cause}"):
        read_results(tmp_path / "r.csv")
