"""Start and end ROS in a process: for a node, or for a command that visits the graph."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

import cv2
import rclpy
from rclpy.exceptions import InvalidNamespaceException
from rclpy.signals import SignalHandlerOptions

from posecnn_ros.errors import InputError
from posecnn_ros.nodes.base import BaseNode
from posecnn_ros.nodes.diagnostics import ERROR

CANNOT_START = "cannot start: "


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


class _Unfit(BaseNode):
    """Stands in for a node that cannot start. It does nothing but say why."""

    def __init__(self, name: str, cause: InputError) -> None:
        super().__init__(name)
        self._parameter_overrides.clear()  # or each would be warned of as unknown
        self.get_logger().error(said := f"{CANNOT_START}{cause}")
        self.every(0.5, lambda: self.report(ERROR, said, routine=True))


def _started(kind: type[BaseNode]) -> BaseNode:
    node = kind.__new__(kind)  # in two steps, so that a half-built one can be taken off the graph
    try:
        node.__init__()  # type: ignore[misc]
    except InputError as error:
        name = node.get_name()
        node.destroy_node()
        return _Unfit(name, error)
    return node


def run_node(kind: type[BaseNode]) -> int:
    make_room_for_images()
    cv2.setNumThreads(1)  # the nodes share the cores
    # rclpy's own handler would close the context before a node could send its last messages.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = _started(kind)
        node.spin()
        node.destroy_node()
        return int(isinstance(node, _Unfit))
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 0
    finally:
        rclpy.shutdown()
