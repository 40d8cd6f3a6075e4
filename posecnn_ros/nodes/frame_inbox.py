"""Pair the camera's topics into frames, and keep only the newest."""

import threading
import time
from functools import partial
from typing import Any

from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from posecnn_ros.geometry.tree import TransformTree
from posecnn_ros.nodes import names
from posecnn_ros.nodes.base import BaseNode
from posecnn_ros.nodes.diagnostics import SILENCE
from posecnn_ros.sources.pairing import MAX_SKEW
from posecnn_ros.sources.streams import FrameMessages, Streams

# For each kind of message, its topics from the most wanted. Only the first that has a publisher is subscribed to.
TOPICS = {
    "colour": {names.COLOUR: Image, f"{names.COLOUR}/compressed": CompressedImage},
    "info": {names.CAMERA_INFO: CameraInfo},
    "depth": {
        names.DEPTH: Image,
        names.RAW_DEPTH: Image,
        f"{names.DEPTH}/compressedDepth": CompressedImage,
        f"{names.RAW_DEPTH}/compressedDepth": CompressedImage,
    },
}


class FrameInbox:
    def __init__(self, node: BaseNode, tree: TransformTree, kinds: list[str], history: int = 8) -> None:
        """`kinds` are keys of TOPICS."""
        self._node, self.streams = node, Streams(tree, "depth" in kinds, history)
        self._heard = dict.fromkeys(kinds, -SILENCE)
        self._fresh, self._aligning = threading.Event(), False
        self._taken: FrameMessages | None = None
        self.newest: FrameMessages | None = None
        self.count = 0  # of the frames that have come
        for kind in kinds:
            node.subscribe(TOPICS[kind], partial(self._receive, kind))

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
        silent = [next(iter(TOPICS[kind])) for kind, at in self._heard.items() if time.monotonic() > at + SILENCE]
        if silent == [names.DEPTH]:
            return f"no message on {names.DEPTH}; to work from colour alone, set use_depth to false"
        if silent:
            return f"no message on {', '.join(silent)}"
        return f"the stamps of colour and depth differ by more than {MAX_SKEW} s"

    def _receive(self, kind: str, message: Any) -> None:
        self._heard[kind] = time.monotonic()
        self.streams.add(kind, message)
        if kind == "depth" and not self._aligning and (info := self.streams.info):
            # The depth's own camera info is not worth its 30 callbacks a second while the depth is aligned.
            own = message.header.frame_id, getattr(message, "width", 0), getattr(message, "height", 0)
            if own != (info.header.frame_id, info.width, info.height):
                self._aligning = True
                for topic in (names.DEPTH_INFO, names.RAW_DEPTH_INFO):
                    self._node.subscribe({topic: CameraInfo}, partial(self.streams.add, "depth_info"))
        if ready := self.streams.ready():
            self.newest, self.count = ready[-1], self.count + 1
            self._fresh.set()
