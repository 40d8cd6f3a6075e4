"""The camera driver and recordings, through the real SDK and its software devices."""

import itertools
import threading
import time

import numpy as np
import pytest

from posecnn_ros.errors import InputError
from posecnn_ros.geometry.transforms import rigid, turn
from posecnn_ros.sources import live_camera
from posecnn_ros.sources.inputs import read_captures
from posecnn_ros.sources.live_camera import LiveCamera, Stamps
from posecnn_ros.sources.realsense import explained

WRAP = 2**32 / 1e6  # seconds


@pytest.fixture
def rs():
    return pytest.importorskip("pyrealsense2", exc_type=ImportError)


class Device:
    """It faces a wall at 1 m, read in quarter millimetres. Pictures come at 25 Hz, and the IMU at 200."""

    def __init__(self, rs, T_colour_depth=None, usb="3.2", accel_rates=(63, 250), depth_size=(848, 480)):
        self.rs, self.device, self.profiles = rs, rs.software_device(), {}
        for name, text in (("name", "software camera"), ("serial_number", "42"), ("usb_type_descriptor", usb)):
            self.device.register_info(getattr(rs.camera_info, name), text)
        self.sensors = {name: self.device.add_sensor(name) for name in ("depth", "color", "motion")}
        self.sensors["depth"].add_read_only_option(rs.option.depth_units, 0.00025)
        self.sizes, uids = {"depth": depth_size, "color": (160, 120)}, itertools.count()
        for name, fmt, bpp, view in (("depth", rs.format.z16, 2, 0.6), ("color", rs.format.bgr8, 3, 0.95)):
            stream, lens, (width, height) = rs.video_stream(), rs.intrinsics(), self.sizes[name]
            lens.width, lens.height, lens.ppx, lens.ppy = width, height, width / 2, height / 2
            lens.fx = lens.fy = view * width
            stream.type, stream.uid, stream.fmt, stream.bpp = getattr(rs.stream, name), next(uids), fmt, bpp
            stream.width, stream.height, stream.intrinsics, stream.fps = width, height, lens, 25
            self.profiles[name] = self.sensors[name].add_video_stream(stream)
        # The last of each is the one that sends.
        for name, rate in [("gyro", 400), ("gyro", 200), *(("accel", rate) for rate in accel_rates)]:
            stream = rs.motion_stream()
            stream.type, stream.uid, stream.fps = getattr(rs.stream, name), next(uids), rate
            stream.fmt = rs.format.motion_xyz32f
            self.profiles[name] = self.sensors["motion"].add_motion_stream(stream)
        for name in self.profiles.keys() - {"depth"}:
            extrinsics, T = (
                rs.extrinsics(),
                T_colour_depth if name == "color" and T_colour_depth is not None else np.eye(4),
            )
            extrinsics.rotation, extrinsics.translation = T[:3, :3].T.ravel().tolist(), T[:3, 3].tolist()
            self.profiles["depth"].register_extrinsics_to(self.profiles[name], extrinsics)

    def send(self, tick, seconds, imu=True):
        rs = self.rs
        for name, reading in (("gyro", (0, 0, 0)), ("accel", (0, -9.75, 0))):
            if imu and name in self.profiles:
                sample, vector = rs.software_motion_frame(), rs.vector()
                vector.x, vector.y, vector.z = reading
                sample.data, sample.timestamp, sample.frame_number = vector, 1000 * seconds, tick
                sample.profile = self.profiles[name].as_motion_stream_profile()
                self.sensors["motion"].on_motion_frame(sample)
        for name, value in (
            (("depth", np.uint16(4000)), ("color", np.uint8((0, 0, tick % 256)))) if tick % 8 == 7 else ()
        ):
            image, pixels = rs.software_video_frame(), np.full((*self.sizes[name][::-1], *value.shape), value)
            image.stride, image.bpp, image.depth_units = pixels[0].nbytes, value.nbytes, 0.00025
            image.profile, image.pixels = self.profiles[name].as_video_stream_profile(), pixels
            image.timestamp, image.frame_number = 1000 * seconds, tick // 8
            self.sensors[name].on_video_frame(image)

    def record(self, path, frames):
        recorder = self.rs.recorder(str(path), self.device)
        for name, sensor in self.sensors.items():
            sensor.open([self.profiles[each] for each in (("gyro", "accel") if name == "motion" else (name,))])
            sensor.start(lambda frame: None)
        for tick in range(8 * frames):
            self.send(tick, 1 + tick / 200)
            time.sleep(0.002)
        time.sleep(0.5)
        for sensor in self.sensors.values():
            sensor.stop()
            sensor.close()
        del recorder


class Running:
    """The driver on a thread, with whatever is plugged in."""

    def __init__(self, *devices, serial=""):
        self.plugged, self.imu, self.frames, self.said, self._stopping = list(devices), [], [], [], threading.Event()
        self._camera = LiveCamera(serial, (160, 120), 25, self.imu.append, self._stopping, self._devices)
        self._thread, self._tick = threading.Thread(target=self._run), 0

    def _devices(self):
        return [each.device for each in self.plugged]

    def _run(self):
        for item in self._camera.frames():
            (self.said if isinstance(item, str) else self.frames).append(item)

    def until(self, done, clock=time.time, imu=True):
        deadline = time.monotonic() + 60
        while not done():
            assert time.monotonic() < deadline, self.said
            for device in self.plugged:
                device.send(self._tick, clock(), imu)
            self._tick += 1
            time.sleep(0.005)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()


@pytest.mark.parametrize("accel_rates", [(63, 250), (100, 400, 200)], ids=["BMI055", "BMI085"])
def test_either_imu_comes_at_its_own_rate_and_pictures_outlive_it(accel_rates, rs):
    with Running(Device(rs, accel_rates=accel_rates)) as camera:
        camera.until(lambda: len(camera.frames) > 20)  # more than the SDK's pool
        assert len(camera.imu) > 7 * 20
        assert np.allclose(camera.frames[-1].frame.depth, 1)
        assert not camera.frames[-1].imu_problem
        camera.until(lambda: "IMU has gone silent" in camera.frames[-1].imu_problem, imu=False)


def test_the_driver_comes_back_after_unplugging(rs, monkeypatch):
    monkeypatch.setattr(live_camera, "RETRY", 0.2)
    with Running(Device(rs), serial="42") as camera:
        camera.until(lambda: camera.frames)
        camera.plugged.clear()
        camera.until(lambda: len(camera.said) > 1)
        assert "stopped sending" in camera.said[0]
        assert "no RealSense camera 42 is connected" in camera.said[1]
        camera.frames.clear()
        camera.plugged.append(Device(rs))
        camera.until(lambda: camera.frames, clock=lambda: time.monotonic() % WRAP)  # with no fit to the host's clock
    assert all(abs(last.stamp - time.time()) < 5 for last in (camera.frames[-1], camera.imu[-1]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"usb": "2.1"}, "USB 2"), ({"depth_size": (640, 480)}, "no depth mode 848x480x25, only 640x480x25")],
)
def test_a_poor_link_is_named(options, cause, rs):
    with Running(Device(rs, **options)) as camera:
        camera.until(lambda: camera.said)
    assert cause in camera.said[0]


def test_missing_udev_rules_are_named_and_leave_the_pictures(rs):
    with Running(Device(rs, accel_rates=())) as camera:
        camera.until(lambda: camera.frames)
    assert "udev" in camera.frames[0].imu_problem
    assert "udev" in explained(RuntimeError("Failed to open scan_element. Last Error: Permission denied"))


@pytest.mark.parametrize(
    "fault",
    [
        lambda t: t - WRAP * (5 < t % 100 < 6),
        lambda t: t - 0.2 * (5 < t % 100 < 6),
        lambda t: (t - 1.7e9 + WRAP - 5) % WRAP,
        lambda t: t + 50 * 365 * 86400,
    ],
    ids=["a wrap in the fit", "a step back", "the camera's own clock", "decades ahead"],
)
def test_stamps_stay_in_order_and_near_the_truth(fault, rng):
    true, stamps = 1.7e9 + np.arange(300) / 30, Stamps()
    given = np.array([stamps.sane(fault(t), t + rng.uniform(0.03, 0.05)) for t in true])
    assert (np.diff(given) > 0).all()
    assert np.abs(given - true).max() < 0.21
    assert np.diff(given)[-30:] == pytest.approx(1 / 30, abs=0.02)


def test_a_recording_gives_every_frame_aligned_with_its_imu_samples(rs, tmp_path):
    T_colour_depth = rigid(turn((0, 0.05, 0)), (0.015, 0, 0))
    Device(rs, T_colour_depth).record(tmp_path / "wall.db3", frames=20)
    captures = list(read_captures(tmp_path / "wall.db3"))
    assert [each.frame.colour[0, 0, 0] for each in captures] == list(range(7, 160, 8))
    assert sum(len(each.imu) for each in captures) >= 155
    last = captures[-3]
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


def test_a_camera_that_never_sends_is_reset_and_an_imu_that_cannot_open_is_named(rs, monkeypatch):
    monkeypatch.setattr(live_camera, "FIRST_PICTURE", 0.3)
    with Running(Device(rs)) as camera:
        while not camera.said:
            time.sleep(0.05)
    assert "sends no picture" in camera.said[0]

    monkeypatch.undo()
    device = Device(rs)
    device.sensors["motion"].open([device.profiles["gyro"]])  # as another program would
    with Running(device) as camera:
        camera.until(lambda: camera.frames, imu=False)
    assert "the IMU does not start" in camera.frames[0].imu_problem
