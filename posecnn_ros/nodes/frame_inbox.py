"""Pair the camera's topics into frames, and keep only the newest."""

import threading
import time
from collections import deque
from typing import NamedTuple

from sensor_msgs.msg import CameraInfo, Image

from posecnn_ros.nodes import names
from posecnn_ros.nodes.base import SILENCE, BaseNode
from posecnn_ros.sources.messages import seconds

MAX_SKEW = 0.02  # seconds between a colour image and its depth: over half a frame at 30 Hz


class FrameMessages(NamedTuple):
    colour: Image
    depth: Image | None
    info: CameraInfo


class FrameInbox:
    def __init__(self, node: BaseNode, use_depth: bool) -> None:
        self._use_depth = use_depth
        self._colours: deque[Image] = deque(maxlen=4)
        self._depths: deque[Image] = deque(maxlen=4)
        self._info: CameraInfo | None = None
        self._heard: dict[str, float] = {}
        self._fresh = threading.Event()
        self._taken: FrameMessages | None = None
        self.newest: FrameMessages | None = None
        self._topics = [names.COLOUR, names.CAMERA_INFO, *[names.DEPTH] * use_depth]
        for topic in self._topics:
            kind = CameraInfo if topic == names.CAMERA_INFO else Image
            node.subscribe(kind, topic, lambda message, topic=topic: self._receive(topic, message))  # type: ignore[misc]

    def take(self, timeout: float) -> FrameMessages | None:
        """The newest frame that has not been taken yet. Any before it are dropped."""
        self._fresh.wait(timeout)
        self._fresh.clear()
        newest = self.newest
        if newest is self._taken:
            return None
        self._taken = newest
        return newest

    def waiting_for(self) -> str:
        silent = [topic for topic in self._topics if time.monotonic() > self._heard.get(topic, -SILENCE) + SILENCE]
        if silent == [names.DEPTH]:
            return f"no message on {names.DEPTH}; to work from colour alone, set use_depth to false"
        if silent:
            return f"no message on {', '.join(silent)}"
        return f"the stamps of colour and depth differ by more than {MAX_SKEW} s"

    def _receive(self, topic: str, message: Image | CameraInfo) -> None:
        self._heard[topic] = time.monotonic()
        if topic == names.CAMERA_INFO:
            self._info = message
        else:
            (self._colours if topic == names.COLOUR else self._depths).append(message)
        for age, colour in enumerate(reversed(self._colours)) if self._info else ():
            stamp = seconds(colour.header.stamp)
            skews = [abs(seconds(depth.header.stamp) - stamp) for depth in self._depths]
            if not self._use_depth or min(skews, default=1) <= MAX_SKEW:
                depth = self._depths[skews.index(min(skews))] if self._use_depth else None
                self.newest = FrameMessages(colour, depth, self._info)
                self._fresh.set()
                while len(self._colours) > age:
                    self._colours.popleft()
                while depth and self._depths.popleft() is not depth:
                    pass
                return
