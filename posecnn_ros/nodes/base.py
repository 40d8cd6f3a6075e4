"""What all the nodes share: checked parameters, diagnostics, and a clean start and stop."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import fields
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from posecnn_ros.errors import InputError
from posecnn_ros.settings import Settings

S = TypeVar("S", bound=Settings)
OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
SILENCE = 2.0  # seconds without a report after which a node says what it is waiting for


class BaseNode(Node):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.stopping = threading.Event()
        self._workers: list[threading.Thread] = []
        self._failure: BaseException | None = None
        self._diagnosis, self._reported, self._logged = DiagnosticStatus(), 0.0, (OK, 0.0)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.create_timer(0.5, self._publish_status)

    def read_settings(self, kind: type[S]) -> S:
        """Declare the fields of `kind` as read-only parameters, and return their checked values."""
        given = self._parameter_overrides
        settings = kind.from_mapping({each.name: given[each.name].value for each in fields(kind) if each.name in given})
        for each in fields(kind):
            about, limits, choices = map(each.metadata.get, ("about", "limits", "choices"))
            descriptor = ParameterDescriptor(description=about, read_only=True)
            descriptor.additional_constraints = f"one of {', '.join(choices)}" if choices else ""
            if limits and each.type is float:
                descriptor.floating_point_range = [
                    FloatingPointRange(from_value=float(limits[0]), to_value=float(limits[1]))
                ]
            elif limits and each.type is int:
                descriptor.integer_range = [IntegerRange(from_value=limits[0], to_value=limits[1], step=1)]
            value = getattr(settings, each.name)
            self.declare_parameter(each.name, list(value) if type(value) is tuple else value, descriptor, True)
        return settings

    def now(self) -> float:
        return self.get_clock().now().nanoseconds * 1e-9

    def subscribe(self, kind: Any, topic: str, callback: Callable[[Any], None], depth: int = 2) -> None:
        """Subscribe reliably, as large images need, unless a publisher offers best effort only."""
        qos = QoSProfile(depth=depth)
        subscription = self.create_subscription(kind, topic, callback, qos)

        def match() -> None:
            nonlocal subscription
            offers = self.get_publishers_info_by_topic(subscription.topic_name)
            if any(offer.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers):
                timer.cancel()
                self.destroy_subscription(subscription)
                qos.reliability = ReliabilityPolicy.BEST_EFFORT
                subscription = self.create_subscription(kind, topic, callback, qos)

        timer = self.create_timer(0.25, match)

    def start_worker(self, work: Callable[[], None]) -> None:
        """Run `work` beside the callbacks. It must return once `stopping` is set; the node ends when it does."""

        def guarded() -> None:
            try:
                work()
            except BaseException as error:
                self._failure = error
            finally:
                self.stopping.set()

        self._workers.append(threading.Thread(target=guarded, daemon=True))
        self._workers[-1].start()

    def report(self, level: bytes, message: str, *, routine: bool = False, **values: Any) -> None:
        """Set what /diagnostics says of this node. Trouble that is not routine is logged too, but not often."""
        pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        self._diagnosis = DiagnosticStatus(level=level, name=self.get_name(), message=message, values=pairs)
        self._reported = time.monotonic()
        if level != OK and not routine and (level != self._logged[0] or self._reported > self._logged[1] + 5):
            self._logged = (level, self._reported)
            self.get_logger().warning(message)

    def waiting_for(self) -> str:
        """Why nothing has been reported lately."""
        return "nothing has happened"

    def _publish_status(self) -> None:
        status = self._diagnosis
        if time.monotonic() > self._reported + SILENCE:
            status = DiagnosticStatus(level=WARN, name=self.get_name(), message=self.waiting_for())
        if self._diagnostics.get_subscription_count():
            message = DiagnosticArray(status=[status])
            message.header.stamp = self.get_clock().now().to_msg()
            self._diagnostics.publish(message)

    def spin(self) -> None:
        """Serve callbacks until a signal, and then until the workers have tidied up."""
        for name in sorted(name for name in self._parameter_overrides if not self.has_parameter(name)):
            self.get_logger().warning(f"{name} is not a parameter of this node, and has no effect")
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self.stopping.set())
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        try:
            while not self.stopping.is_set():
                executor.spin_once(0.1)
        finally:
            self.stopping.set()
            while any(worker.is_alive() for worker in self._workers):
                executor.spin_once(0.02)
        if self._failure:
            raise self._failure


def make_room_for_images() -> None:
    """Use our Fast DDS profile, unless the user has transport settings of their own."""
    own = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS")
    if not any(map(os.environ.get, own)) and not Path("DEFAULT_FASTRTPS_PROFILES.xml").exists():
        os.environ[own[0]] = str(resources.files("posecnn_ros.nodes") / "fastdds.xml")


def run_node(kind: Callable[[], BaseNode]) -> int:
    make_room_for_images()
    # rclpy's own handler would close the context before a node could send its last messages.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = kind()
        node.spin()
        node.destroy_node()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        pass
    finally:
        rclpy.shutdown()
    return 0
