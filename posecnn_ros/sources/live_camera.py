"""A connected RealSense, kept running through unplugging and clock faults."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from posecnn_ros.errors import InputError
from posecnn_ros.sources.capture import Capture, ImuSample
from posecnn_ros.sources.realsense import Reading, Sensors, explained, quietly, sdk

DEPTH_SIZE = (848, 480)  # the maker's choice for a D435
FIRST_PICTURE, NEXT_PICTURE = 5.0, 1.5  # seconds that each may take before the camera counts as lost
IMU_SILENCE = 1.0
RETRY = 2.5  # seconds; the SDK has crashed when it was used sooner after a reset
MAX_DELAY = 0.3  # seconds from a true stamp to its arrival


class Stamps:
    """One stream's stamps, on the host's clock.

    The SDK's fit to that clock may be missing at first, is wrong for a second whenever the camera's counter wraps,
    every 72 minutes, and on some boards is years off. Then the stream's own intervals go on from its arrival.
    """

    def __init__(self) -> None:
        self._offset, self._last = 0.0, 0.0

    def sane(self, stamp: float, arrival: float) -> float:
        if -0.01 < arrival - stamp < MAX_DELAY:
            self._offset = 0.0
        elif not 0 <= arrival - stamp - self._offset < MAX_DELAY:
            self._offset = arrival - stamp
        stamp += self._offset
        self._last = self._last + 1e-6 if 0 <= self._last - stamp < MAX_DELAY else stamp
        return self._last


@dataclass
class LiveCamera:
    serial: str
    size: tuple[int, int]
    fps: int
    on_imu: Callable[[ImuSample], None]  # called for every sample, on a thread of the SDK's
    stopping: threading.Event
    # Fresh handles each time: old ones do not survive a reset or a replug.
    devices: Callable[[], Any] = lambda: sdk().context().query_devices()

    def frames(self) -> Iterator[Capture | str]:
        """Until `stopping` is set: the frames, and in place of them what is wrong with the camera."""
        while not self.stopping.is_set():
            try:
                yield from self._streamed(self._device())
            except (InputError, RuntimeError) as error:
                yield str(error) if isinstance(error, InputError) else f"the camera failed: {explained(error)}"
                self.stopping.wait(RETRY)

    def _device(self) -> Any:
        info = sdk().camera_info
        devices = {device.get_info(info.serial_number): device for device in self.devices()}
        if (device := devices.get(self.serial or min(devices, default=""))) is None:
            others = f"; there is {', '.join(devices)}" if devices else "; check the cable and the udev rules"
            raise InputError(f"no RealSense camera{self.serial and ' ' + self.serial} is connected{others}")
        if device.supports(info.usb_type_descriptor) and device.get_info(info.usb_type_descriptor).startswith("2"):
            raise InputError("the camera is on a USB 2 link, which cannot carry its streams; check port and cable")
        return device

    def _sensors(self, device: Any) -> Sensors:
        modes, wanted = {"color": set[str](), "depth": set[str]()}, {"color": self.size, "depth": DEPTH_SIZE}

        def suits(profile: Any) -> bool:
            if not profile.is_video_stream_profile():
                return True
            video, stream = profile.as_video_stream_profile(), profile.stream_type().name
            modes[stream].add(f"{video.width()}x{video.height()}x{profile.fps()}")
            return (video.width(), video.height(), profile.fps()) == (*wanted[stream], self.fps)

        sensors = Sensors(device, suits)
        for stream, (width, height) in wanted.items():
            if stream not in sensors.profiles:
                offered = ", ".join(sorted(modes[stream]))
                raise InputError(f"the camera has no {stream} mode {width}x{height}x{self.fps}, only {offered}")
        if not {"accel", "gyro"} <= sensors.profiles.keys():
            sensors.imu_problem = "the camera offers no IMU; on a D435i that means that the udev rules are missing"
        for sensor in device.query_sensors():
            if sensor.supports(priority := sdk().option.auto_exposure_priority):
                sensor.set_option(priority, 0)  # or the frame rate would sag in dim light
        return sensors

    def _streamed(self, device: Any) -> Iterator[Capture]:
        sensors, pictures, imu_heard = self._sensors(device), queue.Queue[Reading](6), time.monotonic()
        clocks = {stream: Stamps() for stream in sensors.profiles}

        def deliver(item: Reading | ImuSample) -> None:
            nonlocal imu_heard
            if isinstance(item, ImuSample):
                imu_heard = time.monotonic()
                self.on_imu(item)
            else:
                with contextlib.suppress(queue.Full):
                    pictures.put_nowait(item)

        with sensors.running(deliver, lambda stream, stamp: clocks[stream].sane(stamp, time.time())):
            deadline, worked = time.monotonic() + FIRST_PICTURE, False
            while time.monotonic() < deadline:
                if self.stopping.is_set():
                    return
                with contextlib.suppress(queue.Empty):
                    for capture in sensors.captures(pictures.get(timeout=0.1)):
                        silent = "the IMU has gone silent; plug the camera in again"
                        problem = sensors.imu_problem or silent * (time.monotonic() > imu_heard + IMU_SILENCE)
                        yield replace(capture, imu_problem=problem)
                        deadline, worked = time.monotonic() + NEXT_PICTURE, True
        if worked:
            raise InputError("the camera has stopped sending pictures; check its cable")
        quietly(device.hardware_reset)
        raise InputError("the camera is connected but sends no picture, and has been told to reset")
