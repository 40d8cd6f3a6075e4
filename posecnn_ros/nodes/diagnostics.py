"""What a node says of itself on /diagnostics."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
SILENCE = 2.0  # seconds without a report after which a node says what it is waiting for
LOG_EVERY = 5.0


class Diagnostics:
    """Any thread may report."""

    def __init__(self, node: Node, waiting_for: Callable[[], str]) -> None:
        self._node, self._waiting_for, self._lock = node, waiting_for, threading.Lock()
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._newest: tuple[bytes, str, dict[str, Any]] = OK, "", {}
        self._worst = self._newest  # since the last message, so that one bad frame is heard of
        self._reported, self._logged = -SILENCE, (OK, 0.0)
        self._outputs: deque[tuple[float, float]] = deque(maxlen=200)  # when each went out, and its picture's age
        self.standing_warning = ""

    def count(self, age: float) -> None:
        """Note an output, so many seconds after its picture's stamp."""
        with self._lock:
            self._outputs.append((time.monotonic(), age))

    def report(self, level: bytes, message: str, *, routine: bool = False, **values: Any) -> None:
        """Trouble that is not routine is logged too, but not often."""
        with self._lock:
            self._newest, self._reported = (level, message, values), time.monotonic()
            self._worst = self._newest if level >= self._worst[0] else self._worst
        if level != OK and not routine and (level != self._logged[0] or self._reported > self._logged[1] + LOG_EVERY):
            self._logged = level, self._reported
            self._node.get_logger().warning(message)

    def publish(self) -> None:
        since = time.monotonic() - SILENCE
        with self._lock:
            (level, text, values), self._worst = self._worst, self._newest
            ages = [age for at, age in self._outputs if at > since]
        if not self._publisher.get_subscription_count():
            return
        if self._reported < since:
            level, text, values = WARN, self._waiting_for(), {}
        if self._outputs:
            values = values | {"rate_hz": len(ages) / SILENCE}
        if ages:
            values = values | {"latency_ms": round(1000 * max(ages))}
        if self.standing_warning:
            level, text = max(level, WARN), f"{text}; {self.standing_warning}"
        status = DiagnosticStatus(level=level, name=self._node.get_name(), message=text)
        status.values = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
