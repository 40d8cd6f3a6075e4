"""What all the nodes share: checked parameters, subscriptions that follow their publisher, and workers."""

import difflib
import signal
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import cached_property
from typing import Any, TypeVar

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.timer import Timer

from posecnn_ros.nodes.diagnostics import Diagnostics
from posecnn_ros.settings import Settings

S = TypeVar("S", bound=Settings)
RELIABLE, BEST_EFFORT = ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT


class BaseNode(Node):
    def __init__(self, name: str, namespace: str = "", diagnosed: bool = True) -> None:
        super().__init__(name, namespace=namespace or None)
        self.stopping = threading.Event()
        self._workers: list[threading.Thread] = []
        self._failure: BaseException | None = None
        self._steady, self.diagnostics = Clock(clock_type=ClockType.STEADY_TIME), Diagnostics(self, self.waiting_for)
        self.report = self.diagnostics.report
        if diagnosed:
            self.every(0.5, self.diagnostics.publish)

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
        self.diagnostics.count(self.now() - stamp)

    def waiting_for(self) -> str:
        """Why nothing has been reported lately."""
        return "nothing has happened"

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
            self.diagnostics.standing_warning = f"{name} is not a parameter of this node, and has no effect{meant}"
            self.get_logger().warning(self.diagnostics.standing_warning)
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
