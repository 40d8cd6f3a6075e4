"""Topics that cost nothing while no one listens."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

PERIOD = 0.2  # seconds between messages that are only looked at


class Watched:
    """A topic whose messages are made only while it is subscribed to, and at most every `period` seconds."""

    def __init__(self, node: Node, kind: Any, topic: str, period: float = 0.0, depth: int = 1) -> None:
        self._publisher, self._period, self._due = node.create_publisher(kind, topic, depth), period, 0.0

    def offer(self, make: Callable[[], Any]) -> None:
        if time.monotonic() >= self._due and self._publisher.get_subscription_count():
            self._due = time.monotonic() + self._period
            self._publisher.publish(make())
