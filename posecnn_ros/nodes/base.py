"""What all the nodes share: checked parameters, diagnostics, and a clean start and stop."""

import difflib
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar

import cv2
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from posecnn_ros.errors import InputError
from posecnn_ros.settings import Settings

S = TypeVar("S", bound=Settings)
OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
RELIABLE, BEST_EFFORT = ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT
SILENCE = 2.0  # seconds without a report after which a node says what it is waiting for


class BaseNode(Node):
    def __init__(self, name: str, namespace: str = "", diagnosed: bool = True) -> None:
        super().__init__(name, namespace=namespace or None)
        self.stopping = threading.Event()
        self._workers: list[threading.Thread] = []
        self._failure: BaseException | None = None
        self._diagnoses, self._reported, self._logged = dict[bytes, tuple[str, dict[str, Any]]](), 0.0, (OK, 0.0)
        self._outputs: deque[tuple[float, float]] = deque(maxlen=200)  # when each went out, and its picture's age
        self._mistyped, self._steady = "", Clock(clock_type=ClockType.STEADY_TIME)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        if diagnosed:
            self.every(0.5, self._publish_status)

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

    def every(self, seconds: float, callback: Callable[[], None]) -> Timer:
        """By the wall clock, which goes on when simulated time stops or jumps."""
        return self.create_timer(seconds, callback, clock=self._steady)

    def subscribe(self, topics: Mapping[str, Any], callback: Callable[[Any], None], depth: int = 2) -> None:
        """Follow the first of the `topics`, given with their types, that has a publisher.

        That is done reliably, as large images need, unless a publisher offers best effort only.
        """
        chosen = next(iter(topics)), RELIABLE
        subscription = self.create_subscription(topics[chosen[0]], chosen[0], callback, depth)

        def match() -> None:
            nonlocal chosen, subscription
            for topic, kind in topics.items():
                if offers := self.offers(topic):
                    best = topic, BEST_EFFORT if BEST_EFFORT in offers else RELIABLE
                    if best != chosen:
                        self.destroy_subscription(subscription)
                        chosen, qos = best, QoSProfile(depth=depth, reliability=best[1])
                        subscription = self.create_subscription(kind, topic, callback, qos)
                    return

        self.every(0.5, match)

    def offers(self, topic: str) -> list[ReliabilityPolicy]:
        """Of each publisher."""
        return [
            each.qos_profile.reliability for each in self.get_publishers_info_by_topic(self.resolve_topic_name(topic))
        ]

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

    def count(self, stamp: float) -> None:
        """Note an output for the picture of `stamp`, towards the rate and latency on /diagnostics."""
        self._outputs.append((time.monotonic(), self.now() - stamp))

    def report(self, level: bytes, message: str, *, routine: bool = False, **values: Any) -> None:
        """Set what /diagnostics says of this node. Trouble that is not routine is logged too, but not often."""
        # The newest report of each level is kept until the worst has gone out, so that one bad frame is heard of.
        self._diagnoses = {k: v for k, v in self._diagnoses.items() if k > level} | {level: (message, values)}
        self._reported = time.monotonic()
        if level != OK and not routine and (level != self._logged[0] or self._reported > self._logged[1] + 5):
            self._logged = (level, self._reported)
            self.get_logger().warning(message)

    def waiting_for(self) -> str:
        """Why nothing has been reported lately."""
        return "nothing has happened"

    def _publish_status(self) -> None:
        now, diagnoses = time.monotonic(), self._diagnoses
        self._diagnoses = {min(diagnoses): diagnoses[min(diagnoses)]} if diagnoses else {}
        if not self._diagnostics.get_subscription_count():
            return
        level, (text, values) = (
            max(diagnoses.items()) if now < self._reported + SILENCE else (WARN, (self.waiting_for(), {}))
        )
        if self._outputs:
            ages = [age for at, age in list(self._outputs) if at > now - SILENCE]
            values = (
                values | {"rate_hz": len(ages) / SILENCE} | ({"latency_ms": round(1000 * max(ages))} if ages else {})
            )
        if self._mistyped:
            level, text = max(level, WARN), f"{text}; {self._mistyped}"
        pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        message = DiagnosticArray(
            status=[DiagnosticStatus(level=level, name=self.get_name(), message=text, values=pairs)]
        )
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)

    def listen(self, duration: float) -> None:
        """Serve callbacks for so many seconds."""
        deadline = time.monotonic() + duration
        while (left := deadline - time.monotonic()) > 0:
            self._serving.spin_once(min(left, 0.1))

    @cached_property
    def _serving(self) -> SingleThreadedExecutor:
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        return executor

    def spin(self) -> None:
        """Serve callbacks until a signal, and then until the workers have tidied up."""
        for name in sorted(name for name in self._parameter_overrides if not self.has_parameter(name)):
            meant = "".join(f"; was {each} meant?" for each in difflib.get_close_matches(name, self._parameters, 1))
            self._mistyped = f"{name} is not a parameter of this node, and has no effect{meant}"
            self.get_logger().warning(self._mistyped)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self.stopping.set())
        try:
            while not self.stopping.is_set():
                self._serving.spin_once(0.1)
        finally:
            self.stopping.set()
            while any(worker.is_alive() for worker in self._workers):
                self._serving.spin_once(0.02)
        if self._failure:
            raise self._failure


def make_room_for_images() -> None:
    """Use our Fast DDS profile, unless the user has transport settings of their own."""
    own = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS")
    if not any(map(os.environ.get, own)) and not Path("DEFAULT_FASTRTPS_PROFILES.xml").exists():
        os.environ[own[0]] = str(resources.files("posecnn_ros.nodes") / "fastdds.xml")


@contextmanager
def visiting() -> Iterator[None]:
    """ROS for a command. A signal becomes a KeyboardInterrupt, and the context outlives it for last messages."""
    make_room_for_images()
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    except InvalidNamespaceException as error:
        raise InputError(str(error)) from error
    finally:
        rclpy.shutdown()


def run_node(kind: Callable[[], BaseNode]) -> int:
    make_room_for_images()
    cv2.setNumThreads(1)  # the nodes share the cores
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
