"""Write published messages to a bag that Humble and Jazzy both play."""

import queue
import shutil
import sqlite3
import time
from pathlib import Path
from typing import Any, cast

from rclpy.serialization import serialize_message
from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import Writer
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Writer
from rosbags.typesys import Stores, get_typestore

from posecnn_ros.errors import FileError
from posecnn_ros.nodes.base import BaseNode

RESERVE = 1_000_000_000  # bytes of the disk that are left free
BACKLOG = 500  # messages, about 100 MB
COMMIT_SECONDS = 1.0
_EVER = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST, 1, QosReliability.RELIABLE, QosDurability.TRANSIENT_LOCAL,
    _EVER, _EVER, QosLiveliness.AUTOMATIC, _EVER, avoid_ros_namespace_conventions=False,
)  # fmt: skip


class Recorder:
    """A failure ends the recording, not the node. A killed node leaves a bag without its last second and its index."""

    def __init__(self, node: BaseNode, path: Path) -> None:
        if path.exists():
            raise FileError(path, "it is there already; record to a new folder")
        self._node, self._path, self._queue = node, path, queue.Queue[tuple[str, float, Any]](BACKLOG)
        self.problem = ""
        node.start_worker(self._work)

    def add(self, topic: str, stamp: float, message: Any) -> None:
        try:
            if not self.problem:
                self._queue.put_nowait((topic, stamp, message))
        except queue.Full:
            self.problem = f"the recording to {self._path} has ended: the disk is too slow"

    def _work(self) -> None:
        try:
            with Writer(self._path, version=8) as writer:  # Humble cannot read the metadata of version 9
                self._fill(writer)
        except (OSError, sqlite3.Error) as error:
            self.problem = f"cannot record to {self._path}: {error}"
        self._node.stopping.wait()

    def _fill(self, writer: Writer) -> None:
        types, connections = get_typestore(Stores.ROS2_HUMBLE), {}
        database, committed = cast(Sqlite3Writer, writer.storage).conn, time.monotonic()
        database.execute("PRAGMA synchronous = OFF")  # waiting for the disk would fill the backlog
        while not (self._queue.empty() and (self.problem or self._node.stopping.is_set())):
            if time.monotonic() > committed + COMMIT_SECONDS:
                database.commit()  # the library does so only as it closes
                committed = time.monotonic()
            try:
                topic, stamp, message = self._queue.get(timeout=0.1)
            except queue.Empty:
                continue
            if shutil.disk_usage(self._path).free < RESERVE:
                self.problem = f"the recording to {self._path} has ended: the disk is nearly full"
                return
            if topic not in connections:
                kind = f"{type(message).__module__.partition('.')[0]}/msg/{type(message).__name__}"
                offers = [_LATCHED] * topic.endswith("/tf_static")
                connections[topic] = writer.add_connection(topic, kind, typestore=types, offered_qos_profiles=offers)
            writer.write(connections[topic], round(stamp * 1e9), serialize_message(message))
