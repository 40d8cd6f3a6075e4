import json

import cv2
import numpy as np
import pytest
from support import write_bop

from posecnn_ros.errors import InputError
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.sources.inputs import read_captures
from posecnn_ros.sources.registration import undistorted


@pytest.mark.parametrize("entry", ["", "test", "test/000003", "test/000003/rgb/000007.png"])
def test_a_dataset_opens_at_any_level(entry, tmp_path, capture):
    write_bop(tmp_path, capture, depth_scale=0.1)
    (read,) = read_captures(tmp_path / entry)
    assert (read.scene_id, read.im_id, read.frame.camera) == (3, 7, capture.frame.camera)
    assert np.array_equal(read.frame.colour, capture.frame.colour)
    assert np.allclose(read.frame.depth, capture.frame.depth, atol=1e-4)
    assert np.allclose(read.imu[-1].acceleration, capture.imu[-1].acceleration)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(encoding, tmp_path, capture):
    scene = write_bop(tmp_path, capture)
    path = scene / "scene_camera.json"
    path.write_text(path.read_text(), encoding, newline="\r\n")
    (scene / "rgb" / "000007.png").rename(scene / "rgb" / "000007.PNG")
    (scene / "rgb" / "Thumbs.db").touch()
    assert [read.frame.camera for read in read_captures(tmp_path)] == [capture.frame.camera]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("scene_camera.json", b"{", "scene_camera.json: cannot read JSON"),
        ("scene_camera.json", b"{}", "scene_camera.json: cannot read frame 7"),
        ("scene_camera.json", json.dumps({"7": {"cam_K": [0] * 9}}).encode(), "scene_camera.json.*intrinsics"),
        ("scene_imu.json", b'{"7": {"linear_acceleration": [1]}}', "scene_imu.json"),
        ("rgb/000007.png", b"\x89PNG", "rgb/000007.png.*damaged"),
        ("depth/000007.png", cv2.imencode(".png", np.ones((9, 9), np.uint16))[1].tobytes(), "depth/000007.png.*9x9"),
        (
            "depth/000007.png",
            cv2.imencode(".png", np.ones((480, 640), np.uint8))[1].tobytes(),
            "depth/000007.png.*8 bits",
        ),
    ],
    ids=range(7),
)
def test_a_damaged_file_is_named(name, content, cause, tmp_path, capture):
    (write_bop(tmp_path, capture) / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        list(read_captures(tmp_path))


def test_undistortion_moves_a_point_to_its_pinhole_pixel():
    camera, coefficients, point = (
        Camera(600.0, 600.0, 320.0, 240.0, 640, 480),
        [-0.2, 0.05, 0, 0, 0],
        np.array([0.4, 0.3, 1]),
    )
    bent = cv2.projectPoints(point, np.zeros(3), np.zeros(3), camera.matrix, np.array(coefficients))[0].ravel()
    colour = cv2.circle(np.zeros((480, 640, 3), np.uint8), bent.round().astype(int).tolist(), 3, (255, 0, 0), -1)
    straight = undistorted(colour, camera, coefficients)[..., 0]
    assert np.allclose(np.argwhere(straight > 127).mean(0)[::-1], camera.project(point), atol=0.7)
