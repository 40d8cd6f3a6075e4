import json
import time

import cv2
import numpy as np
import pytest
from support import write_bop

from posecnn_ros.errors import InputError
from posecnn_ros.frame import Frame
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import rigid, turn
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
    straight = undistorted(Frame(colour, None, camera), coefficients).colour[..., 0]
    assert np.allclose(np.argwhere(straight > 127).mean(0)[::-1], camera.project(point), atol=0.7)


@pytest.fixture
def rs():
    return pytest.importorskip("pyrealsense2", exc_type=ImportError)


def record(rs, path, T_colour_depth, frames):
    """A recording made by the real SDK: a wall at 1 m, in quarter millimetres, with an IMU at 200 Hz."""
    device = rs.software_device()
    device.register_info(rs.camera_info.name, "software camera")
    sensors = {name: device.add_sensor(name) for name in ("depth", "color", "motion")}
    sensors["depth"].add_read_only_option(rs.option.depth_units, 0.00025)
    profiles = {}
    for uid, (name, fmt, bpp, focal) in enumerate(
        (("depth", rs.format.z16, 2, 100), ("color", rs.format.bgr8, 3, 150))
    ):
        stream, lens = rs.video_stream(), rs.intrinsics()
        lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy = 160, 120, focal, focal, 80, 60
        stream.type, stream.uid, stream.fmt, stream.bpp, stream.fps = getattr(rs.stream, name), uid, fmt, bpp, 25
        stream.width, stream.height, stream.intrinsics = 160, 120, lens
        profiles[name] = sensors[name].add_video_stream(stream)
    for uid, name in enumerate(("gyro", "accel"), 2):
        stream = rs.motion_stream()
        stream.type, stream.uid, stream.fmt, stream.fps = getattr(rs.stream, name), uid, rs.format.motion_xyz32f, 200
        profiles[name] = sensors["motion"].add_motion_stream(stream)
    for name, T in (("color", T_colour_depth), ("gyro", np.eye(4)), ("accel", np.eye(4))):
        extrinsics = rs.extrinsics()
        extrinsics.rotation, extrinsics.translation = T[:3, :3].T.ravel().tolist(), T[:3, 3].tolist()
        profiles["depth"].register_extrinsics_to(profiles[name], extrinsics)

    recorder = rs.recorder(str(path), device)
    for name, sensor in sensors.items():
        sensor.open([profiles["gyro"], profiles["accel"]] if name == "motion" else [profiles[name]])
        sensor.start(lambda frame: None)
    for tick in range(8 * frames):
        for name, reading in (("gyro", (0, 0, 0)), ("accel", (0, -9.75, 0))):
            sample, vector = rs.software_motion_frame(), rs.vector()
            vector.x, vector.y, vector.z = reading
            sample.data, sample.timestamp, sample.frame_number = vector, 1000 + 5 * tick, tick
            sample.profile = profiles[name].as_motion_stream_profile()
            sensors["motion"].on_motion_frame(sample)
        images = {
            "depth": np.full((120, 160), 4000, np.uint16),
            "color": np.full((120, 160, 3), (0, 0, tick), np.uint8),
        }
        for name, pixels in images.items() if tick % 8 == 7 else ():
            image = rs.software_video_frame()
            image.stride, image.bpp, image.depth_units = pixels[0].nbytes, pixels[0, 0].nbytes, 0.00025
            image.profile, image.pixels = profiles[name].as_video_stream_profile(), pixels
            image.timestamp, image.frame_number = 1000 + 5 * tick, tick // 8
            sensors[name].on_video_frame(image)
        time.sleep(0.002)
    time.sleep(0.3)
    for sensor in sensors.values():
        sensor.stop()
        sensor.close()
    del recorder


def test_a_recording_gives_every_frame_aligned_with_its_imu_samples(rs, tmp_path):
    T_colour_depth = rigid(turn((0, 0.05, 0)), (0.015, 0, 0))
    record(rs, tmp_path / "wall.db3", T_colour_depth, frames=20)
    captures = list(read_captures(tmp_path / "wall.db3"))
    assert [each.frame.colour[0, 0, 0] for each in captures] == list(range(7, 160, 8))
    assert sum(len(each.imu) for each in captures) >= 155
    last = captures[-1]
    assert np.allclose(last.imu[0].acceleration, (0, -9.75, 0))
    assert np.allclose(last.T_colour_imu, T_colour_depth, atol=1e-6)
    points = last.frame.camera.unproject(np.mgrid[:120, :160][::-1].transpose(1, 2, 0), last.frame.depth)
    assert np.abs((points - T_colour_depth[:3, 3]) @ T_colour_depth[:3, 2] - 1).max() < 0.001


@pytest.mark.usefixtures("rs")
def test_a_real_d435_recording(shared):
    (read,) = read_captures(shared / "data/realsense/single_depth_color_640x480.bag")
    assert read.frame.colour.shape == (480, 640, 3)
    assert (read.frame.depth > 0).mean() > 0.3
    assert read.T_colour_depth[0, 3] == pytest.approx(0.015, abs=0.001)


@pytest.mark.usefixtures("rs")
def test_a_damaged_recording_is_named(tmp_path):
    (tmp_path / "cut.bag").write_bytes(b"#ROSBAG V2.0\n")
    with pytest.raises(InputError, match=r"cut\.bag"):
        list(read_captures(tmp_path / "cut.bag"))
