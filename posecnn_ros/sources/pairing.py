"""Bring together what a camera's separate streams say about one moment."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Generic, TypeVar

from posecnn_ros.sources.capture import Capture, ImuSample

T = TypeVar("T")
SAME = 0.001  # seconds between the stamps of synchronised images
CLOSE = 0.02  # over half a frame at 30 Hz: no nearer depth image is worth waiting for
MAX_SKEW = 0.125  # three quarters of a frame at 6 Hz, the camera's slowest
IMU_SPAN = (-1.0, 0.05)  # seconds around a frame from which samples go with it


class Pairing(Generic[T]):
    """Give each colour image the depth image nearest in time. Stamps may jump, either way."""

    def __init__(self, history: int = 8) -> None:
        self.colours: deque[tuple[float, T]] = deque(maxlen=history)
        self.depths: deque[tuple[float, T]] = deque(maxlen=history)

    def depth_at(self, stamp: float, ended: bool = False) -> tuple[float, T] | None:
        """None while a nearer one may still come, unless the streams have `ended`."""
        nearest = min(reversed(self.depths), key=lambda depth: abs(depth[0] - stamp), default=None)
        if nearest is None:
            return None
        return (
            nearest if abs(nearest[0] - stamp) <= (MAX_SKEW if ended or self.depths[-1][0] > stamp else CLOSE) else None
        )

    def pairs(self, ended: bool = False) -> list[tuple[T, T]]:
        """Those that are ready, in order. Colour images before them that have no depth are dropped."""
        ready, waiting = [], 0
        for stamp, colour in list(self.colours):
            waiting += 1
            if depth := self.depth_at(stamp, ended):
                ready.append((colour, depth[1]))
                for _ in range(waiting):
                    self.colours.popleft()
                waiting = 0
                while abs(depth[0] - stamp) < SAME and self.depths.popleft() is not depth:
                    pass
        return ready


def with_imu(events: Iterable[Capture | ImuSample]) -> Iterator[Capture]:
    """Give each frame its IMU samples. They may be recorded after it, so it waits until the next frame."""
    samples, held = deque[ImuSample](maxlen=4000), None
    for event in events:
        if isinstance(event, ImuSample):
            samples.append(event)
            continue
        if held:
            yield replace(held, imu=_taken(samples, held.stamp))
        held = event
    if held:
        yield replace(held, imu=_taken(samples, held.stamp))


def _taken(samples: deque[ImuSample], stamp: float) -> list[ImuSample]:
    """The first unbroken run around `stamp`. It leaves `samples`, with all before it."""
    run, end = list[ImuSample](), 0
    for index, sample in enumerate(samples):
        if IMU_SPAN[0] <= sample.stamp - stamp <= IMU_SPAN[1]:
            run.append(sample)
            end = index + 1
        elif run:
            break
    for _ in range(end):
        samples.popleft()
    return run
