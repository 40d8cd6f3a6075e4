"""A RealSense device's streams, and recordings of them, through pyrealsense2.

Each sensor is opened by itself. An SDK pipeline would drop IMU samples, and stall when the IMU does.
"""

import contextlib
import queue
import time
from collections.abc import Callable, Iterator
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
from posecnn_ros.sources.pairing import Pairing, with_imu
from posecnn_ros.sources.registration import align_depth, undistorted

RECORDING_SUFFIXES = (".bag", ".db3")
IMU_RATE = 200  # Hz. The two chips that a D435i may have offer different rates, and the nearest is taken.
GYRO_AGE = 0.1  # seconds, beyond which a rotation rate does not go with an acceleration
STALLED = 10.0  # seconds in which a recording gives nothing
_TO_RGB = {"bgr8": cv2.COLOR_BGR2RGB, "rgba8": cv2.COLOR_RGBA2RGB, "bgra8": cv2.COLOR_BGRA2RGB, "rgb8": None}
_FORMATS = {"color": _TO_RGB, "depth": ["z16"], "accel": ["motion_xyz32f"], "gyro": ["motion_xyz32f"]}


class Reading(NamedTuple):
    stream: str  # color or depth
    stamp: float
    pixels: np.ndarray


def sdk() -> Any:
    try:
        import pyrealsense2
    except ImportError as error:
        raise InputError(f"RealSense input needs the `camera` extra and the system's libusb-1.0: {error}") from error
    return pyrealsense2


class Sensors:
    """A device's colour, depth and motion streams."""

    def __init__(self, device: Any, wanted: Callable[[Any], bool]) -> None:
        self.profiles: dict[str, Any] = {}
        self.imu_problem = ""
        self._sensors, self._pairing, self._count = [], Pairing[Reading](), 0
        for sensor in device.query_sensors():
            offered = sorted(sensor.get_stream_profiles(), key=lambda profile: -abs(profile.fps() - IMU_RATE))
            chosen = {
                p.stream_type().name: p
                for p in offered
                if p.format().name in _FORMATS.get(p.stream_type().name, ()) and wanted(p)
            }
            if chosen:
                self._sensors.append((sensor, chosen))
                self.profiles |= chosen
            if "depth" in chosen:
                self._depth_scale = sensor.get_option(sdk().option.depth_units)

    @contextlib.contextmanager
    def running(
        self, deliver: Callable[[Reading | ImuSample], None], clock: Callable[[str, float], float] = lambda _, at: at
    ) -> Iterator[None]:
        """`deliver` runs on the SDK's threads. `clock` turns a stream's stamps into those that it is given."""
        turning: tuple[float, np.ndarray] = -np.inf, np.zeros(3)

        def on_frame(frame: Any) -> None:
            nonlocal turning
            stream = frame.get_profile().stream_type().name
            stamp = clock(stream, frame.get_timestamp() / 1000)
            if not frame.is_motion_frame():
                # Copying at once gives the frame back to the SDK's small pool.
                deliver(Reading(stream, stamp, np.array(frame.get_data())))
                return
            motion = frame.as_motion_frame().get_motion_data()
            vector = np.array([motion.x, motion.y, motion.z])
            if stream == "gyro":
                turning = stamp, vector
            elif abs(stamp - turning[0]) < GYRO_AGE:
                deliver(ImuSample(stamp, vector, turning[1]))

        with contextlib.ExitStack() as stack:
            for sensor, chosen in self._sensors:
                try:
                    sensor.open(list(chosen.values()))
                    stack.callback(quietly, sensor.close)
                    sensor.start(on_frame)
                    stack.callback(quietly, sensor.stop)
                except RuntimeError as error:
                    if "accel" not in chosen:
                        raise
                    self.imu_problem = f"the IMU does not start: {explained(error)}"
            yield

    def captures(self, new: Reading | None) -> list[Capture]:
        """The frames that a reading completes. None says that no more will come."""
        if new and "depth" not in self.profiles:
            return [self._capture(new, None)]
        if new:
            (self._pairing.colours if new.stream == "color" else self._pairing.depths).append((new.stamp, new))
        return [self._capture(*pair) for pair in self._pairing.pairs(ended=new is None)]

    def mounting(self, stream: str) -> np.ndarray:
        """T_colour_stream, from the unit's own calibration. The SDK stores its rotation column by column."""
        if stream not in self.profiles:
            return np.eye(4)
        extrinsics = self.profiles[stream].get_extrinsics_to(self.profiles["color"])
        return rigid(np.reshape(extrinsics.rotation, (3, 3)).T, extrinsics.translation)

    def _capture(self, colour: Reading, depth: Reading | None) -> Capture:
        (camera, distortion), T_colour_depth, aligned = self._lens("color"), self.mounting("depth"), None
        if depth:
            metres = depth_in_metres(depth.pixels, self._depth_scale)
            aligned = align_depth(metres, self._lens("depth")[0], T_colour_depth, camera)
        conversion = _TO_RGB[self.profiles["color"].format().name]
        rgb = colour.pixels if conversion is None else cv2.cvtColor(colour.pixels, conversion)
        frame, self._count = Frame(undistorted(rgb, camera, distortion), aligned, camera), self._count + 1
        return Capture(0, self._count - 1, frame, colour.stamp, [], self.mounting("accel"), T_colour_depth)

    def _lens(self, stream: str) -> tuple[Camera, list[float]]:
        k = self.profiles[stream].as_video_stream_profile().get_intrinsics()
        return Camera.from_matrix([k.fx, 0, k.ppx, 0, k.fy, k.ppy, 0, 0, 1], k.width, k.height), list(k.coeffs)


def quietly(tidy: Callable[[], None]) -> None:
    """A camera that has been unplugged refuses even to stop."""
    with contextlib.suppress(RuntimeError):
        tidy()


def explained(error: RuntimeError) -> str:
    if "ermission" in str(error) or "ACCESS" in str(error):
        return f"{error}; install the RealSense udev rules, 99-realsense-libusb.rules, and plug the camera in again"
    return f"{error}; stop any other program that uses the camera" if "busy" in str(error).lower() else str(error)


def read_recording(path: Path, use_depth: bool = True) -> Iterator[Capture]:
    """Every colour frame that has a depth frame, as fast as they are asked for."""
    sdk()
    count = 0
    with reading(path, "the RealSense recording"):
        for capture in with_imu(_played(path, use_depth)):
            count += 1
            yield capture
    if not count:
        raise FileError(path, "the recording has no colour frame with a depth frame of the same moment")


def _played(path: Path, use_depth: bool) -> Iterator[Capture | ImuSample]:
    rs, arrivals, wanted = sdk(), queue.Queue[Reading | ImuSample](64), True
    context = rs.context()
    playback = context.load_device(str(path))
    playback.set_real_time(False)
    sensors = Sensors(playback, lambda profile: use_depth or profile.stream_type() != rs.stream.depth)
    if "color" not in sensors.profiles:
        raise InputError("there is no colour stream")

    def deliver(item: Reading | ImuSample) -> None:
        while wanted:
            with contextlib.suppress(queue.Full):
                arrivals.put(item, timeout=0.1)
                return

    playback.pause()  # or the first sensor would run ahead of the others
    with sensors.running(deliver):
        playback.resume()
        try:
            deadline = time.monotonic() + STALLED
            while playback.current_status() != rs.playback_status.stopped or not arrivals.empty():
                try:
                    item = arrivals.get(timeout=0.1)
                except queue.Empty:
                    if time.monotonic() > deadline:
                        raise InputError("it breaks off") from None
                    continue
                yield from [item] if isinstance(item, ImuSample) else sensors.captures(item)
                deadline = time.monotonic() + STALLED
            yield from sensors.captures(None)
        finally:
            wanted = False
