"""Start and end ROS in a process: for a node, or for a command that visits the graph."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

import cv2
import rclpy
from rclpy.exceptions import InvalidNamespaceException
from rclpy.signals import SignalHandlerOptions

from posecnn_ros.errors import InputError
from posecnn_ros.nodes.base import BaseNode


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
