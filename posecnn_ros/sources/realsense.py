"""A RealSense camera, or a recording of one, through pyrealsense2.

Each sensor is opened by itself. An SDK pipeline would drop IMU samples, and stall when the IMU does.
"""

import contextlib
import queue
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from posecnn_ros.errors import FileError, InputError
from posecnn_ros.files import reading
from posecnn_ros.frame import Frame, depth_in_metres
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import rigid
from posecnn_ros.sources.capture import Capture, ImuSample
from posecnn_ros.sources.registration import align_depth, undistorted

RECORDING_SUFFIXES = (".bag", ".db3")
SILENCE = 5.0  # seconds without a picture after which a camera counts as lost
DEPTH_SIZE = (848, 480)  # the maker's choice for a D435
_TO_RGB = {
    "bgr8": cv2.COLOR_BGR2RGB,
    "rgba8": cv2.COLOR_RGBA2RGB,
    "bgra8": cv2.COLOR_BGRA2RGB,
    "rgb8": None,
}


class Mode(NamedTuple):
    width: int
    height: int
    fps: int


@dataclass(frozen=True)
class _Reading:
    stream: str
    stamp: float
    data: np.ndarray


def _sdk() -> Any:
    try:
        import pyrealsense2
    except ImportError as error:
        raise InputError(f"RealSense input needs the `camera` extra and the system's libusb-1.0: {error}") from error
    return pyrealsense2


def read_recording(path: Path, use_depth: bool = True) -> Generator[Capture, None, None]:
    """Every colour frame that has a depth frame, as fast as they are asked for."""
    rs, count = _sdk(), 0
    with reading(path, "the RealSense recording"):
        context = rs.context()
        playback = context.load_device(str(path))
        playback.set_real_time(False)
        streams = _Streams(playback, lambda profile: use_depth or profile.stream_type() != rs.stream.depth, wait=True)
        playback.pause()  # or the first sensor would run ahead of the others
        with streams.running():
            playback.resume()
            for capture in streams.captures(lambda: playback.current_status() == rs.playback_status.stopped):
                count += 1
                yield capture
    if not count:
        raise FileError(path, "the recording has no colour frame with a depth frame of the same moment")


def read_camera(serial: str, mode: Mode, stop: Callable[[], bool]) -> Generator[Capture, None, None]:
    """Frames of a connected camera, until `stop` says so or an InputError says what went wrong."""
    rs = _sdk()

    def wanted(profile: Any) -> bool:
        if not profile.is_video_stream_profile():
            return True
        video, size = profile.as_video_stream_profile(), mode[:2]
        if profile.stream_type() == rs.stream.depth:
            size = DEPTH_SIZE
        return (video.width(), video.height(), profile.fps()) == (*size, mode.fps)

    try:
        devices = [d for d in rs.context().query_devices() if serial in ("", d.get_info(rs.camera_info.serial_number))]
        if not devices:
            raise InputError(f"no RealSense camera{serial and ' ' + serial} is connected")
        if devices[0].get_info(rs.camera_info.usb_type_descriptor).startswith("2"):
            raise InputError("the camera is on a USB 2 link, which cannot carry its streams; check port and cable")
        streams = _Streams(devices[0], wanted, wait=False)
        if "depth" not in streams.profiles:
            raise InputError(f"the camera has no {DEPTH_SIZE[0]}x{DEPTH_SIZE[1]} depth at {mode.fps} Hz")
        with streams.running():
            yield from streams.captures(stop)
    except RuntimeError as error:
        hint = "; install the RealSense udev rules" if "ermission" in str(error) else ""
        raise InputError(f"the camera failed: {error}{hint}") from error


class _Streams:
    """A device's colour, depth and motion streams, paired by their stamps."""

    def __init__(self, device: Any, wanted: Callable[[Any], bool], wait: bool) -> None:
        self._readings: queue.Queue[_Reading] = queue.Queue(64)
        self._wait, self._open = wait, True
        self.profiles: dict[str, Any] = {}
        self._sensors = []
        formats = {"color": _TO_RGB, "depth": ["z16"], "accel": ["motion_xyz32f"], "gyro": ["motion_xyz32f"]}
        for sensor in device.query_sensors():
            # The two IMU chips that a D435i may have offer different rates; 200 Hz or near is plenty.
            offered = sorted(sensor.get_stream_profiles(), key=lambda profile: -abs(profile.fps() - 200))
            chosen = {
                p.stream_type().name: p
                for p in offered
                if p.format().name in formats.get(p.stream_type().name, ()) and wanted(p)
            }
            if chosen:
                self._sensors.append((sensor, list(chosen.values())))
                self.profiles |= chosen
            if "depth" in chosen:
                self._depth_scale = sensor.get_option(_sdk().option.depth_units)
        if "color" not in self.profiles:
            raise InputError("there is no colour stream of the size, rate and format needed")

    @contextlib.contextmanager
    def running(self) -> Generator[None, None, None]:
        with contextlib.ExitStack() as stack:
            for sensor, profiles in self._sensors:
                sensor.open(profiles)
                stack.callback(sensor.close)
                sensor.start(self._on_frame)
                stack.callback(sensor.stop)
            try:
                yield
            finally:
                self._open = False

    def _on_frame(self, frame: Any) -> None:
        """Runs on the SDK's threads. Copying at once gives the frame back to the SDK's small pool."""
        if frame.is_motion_frame():
            motion = frame.as_motion_frame().get_motion_data()
            data = np.array([motion.x, motion.y, motion.z])
        else:
            data = np.array(frame.get_data())
        item = _Reading(frame.get_profile().stream_type().name, frame.get_timestamp() / 1000, data)
        while self._open:
            with contextlib.suppress(queue.Full):
                self._readings.put(item, self._wait, 0.1)
                return
            if not self._wait:
                return

    def captures(self, ended: Callable[[], bool]) -> Generator[Capture, None, None]:
        colour_profile = self.profiles["color"]
        camera, distortion = _lens(colour_profile)
        T_colour_depth, T_colour_imu = (
            _extrinsics(self.profiles[name], colour_profile) if name in self.profiles else np.eye(4)
            for name in ("depth", "accel")
        )
        needed = {"color", "depth"} & self.profiles.keys()
        latest: dict[str, _Reading] = {}
        imu: list[ImuSample] = []
        number, deadline = 0, time.monotonic() + SILENCE
        while not (ended() and (self._readings.empty() or not self._wait)):
            if time.monotonic() > deadline:
                raise InputError(f"no picture came for {SILENCE:g} s")
            try:
                item = self._readings.get(timeout=0.1)
            except queue.Empty:
                continue
            latest[item.stream] = item
            if item.stream == "accel" and "gyro" in latest:
                imu.append(ImuSample(item.stamp, item.data, latest["gyro"].data))
            stamps = [latest[name].stamp for name in needed if name in latest]
            if len(stamps) < len(needed) or np.ptp(stamps) > 0.75 / colour_profile.fps():
                continue
            colour, depth = latest.pop("color"), None
            if "depth" in needed:
                metres = depth_in_metres(latest.pop("depth").data, self._depth_scale)
                depth = align_depth(metres, _lens(self.profiles["depth"])[0], T_colour_depth, camera)
            conversion = _TO_RGB[colour_profile.format().name]
            rgb = colour.data if conversion is None else cv2.cvtColor(colour.data, conversion)
            frame = Frame(undistorted(Frame(rgb, None, camera), distortion).colour, depth, camera)
            yield Capture(0, number, frame, colour.stamp, imu, T_colour_imu, T_colour_depth)
            number, deadline, imu = number + 1, time.monotonic() + SILENCE, []


def _lens(profile: Any) -> tuple[Camera, list[float]]:
    k = profile.as_video_stream_profile().get_intrinsics()
    return Camera.from_matrix([k.fx, 0, k.ppx, 0, k.fy, k.ppy, 0, 0, 1], k.width, k.height), list(k.coeffs)


def _extrinsics(source: Any, target: Any) -> np.ndarray:
    """T_target_source. The SDK stores its rotation column by column."""
    extrinsics = source.get_extrinsics_to(target)
    return rigid(np.reshape(extrinsics.rotation, (3, 3)).T, extrinsics.translation)
