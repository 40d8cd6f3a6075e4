import csv
import json
import shutil
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from support import brick_error, write_bop

from jenga_select.cli.main import main as jenga
from posecnn_ros.cli.main import main as posecnn
from posecnn_ros.geometry.transforms import rigid
from posecnn_ros.objects.model import BRICK


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def pose(row):
    return rigid(np.array(row["R"].split(), float).reshape(3, 3), np.array(row["t"].split(), float) / 1000)


def test_rank_puts_the_loose_brick_first_every_time(tmp_path, capture, shot):
    write_bop(tmp_path, capture)
    for name in ("a.csv", "b.csv"):
        assert (
            jenga(["rank", str(tmp_path), "--out", str(tmp_path / name), "--overlay", str(tmp_path / "pictures")]) == 0
        )
    first, again = rows(tmp_path / "a.csv"), rows(tmp_path / "b.csv")
    assert [row["t"] for row in first] == [row["t"] for row in again]
    assert [first[0][key] for key in ("scene_id", "im_id", "obj_id")] == ["3", "7", "1"]
    assert brick_error(pose(max(first, key=lambda row: float(row["score"]))), shot.T_camera_object[-1]) < 0.005
    assert (tmp_path / "pictures" / "000003_000007.jpg").exists()


def test_predict_takes_a_lone_image_with_its_intrinsics(tmp_path, capture, shot, capsys):
    image = (write_bop(tmp_path, capture) / "rgb" / "000007.png").rename(tmp_path / "photo.png")
    command = ["predict", str(image), "--out", str(tmp_path / "poses.csv")]
    assert posecnn(command) == 1
    assert "--intrinsics" in capsys.readouterr().err
    assert posecnn([*command, "--intrinsics", *map(str, shot.camera[:4])]) == 0
    assert brick_error(pose(rows(tmp_path / "poses.csv")[0]), shot.T_camera_object) < 0.03


def test_no_gravity_is_an_error_that_spares_the_old_file(tmp_path, capture, capsys):
    (write_bop(tmp_path, capture) / "scene_imu.json").unlink()
    (tmp_path / "targets.csv").write_text("precious")
    assert jenga(["rank", str(tmp_path), "--out", str(tmp_path / "targets.csv")]) == 1
    assert "no gravity in 1 of 1 frames: no IMU sample" in capsys.readouterr().err
    assert (tmp_path / "targets.csv").read_text() == "precious"


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (["--model", "nowhere"], "nowhere/model.json"),
        (["--rule", "best"], "one of stack, paper"),
        (["--out", "/proc/x.csv"], "cannot write"),
    ],
)
def test_bad_input_ends_with_one_line(extra, cause, tmp_path, capture, capsys):
    write_bop(tmp_path, capture)
    assert jenga(["rank", str(tmp_path), "--out", str(tmp_path / "out.csv"), *extra]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_inspect_prints_only_json(capsys):
    assert posecnn(["inspect", str(BRICK / "objects" / "obj_000001.ply"), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["size_m"], facts["symmetries"]) == ([0.24, 0.115, 0.071], 4)


def test_help_loads_no_heavy_library():
    code = "import sys, jenga_select.cli.main, posecnn_ros.cli.main; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_inspect_and_grasps_draw_and_the_listed_grasps_can_be_taught(tmp_path, capsys):
    assert posecnn(["inspect", "box:75x25x15", "--picture", str(tmp_path / "box.png")]) == 0
    assert cv2.imread(str(tmp_path / "box.png")).shape == (640, 1280, 3)
    assert posecnn(["inspect", "box:75x25x15", "--picture", str(tmp_path / "box.txt")]) == 1
    capsys.readouterr()

    assert jenga(["grasps", "--gripper", "suction", "--json", "--picture", str(tmp_path / "grasps.jpg")]) == 0
    listed = json.loads(capsys.readouterr().out)
    assert cv2.imread(str(tmp_path / "grasps.jpg")).std() > 10
    folder = shutil.copytree(BRICK, tmp_path / "model")
    (folder / "grasps.yaml").write_text(json.dumps(listed))
    assert jenga(["grasps", "--model", str(folder), "--json"]) == 0
    taught = json.loads(capsys.readouterr().out)
    assert taught["gripper"] == listed["gripper"] == "large_suction"
    assert sorted(each["position"] for each in taught["grasps"]) == sorted(
        each["position"] for each in listed["grasps"]
    )


@pytest.mark.parametrize("side", [5000, 60_000])
def test_a_huge_picture_is_refused_from_its_header(side, tmp_path, capsys):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    chunks = [
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in (header, b"IDAT")
    ]
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    options = ["--intrinsics", "600", "600", "320", "240", "--out", str(tmp_path / "out.csv")]
    assert posecnn(["predict", str(tmp_path / "huge.png"), *options]) == 1
    assert "over the limit of" in capsys.readouterr().err
