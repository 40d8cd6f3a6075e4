"""Read ROS 2 bags, sqlite3 or MCAP, with no ROS installed."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from posecnn_ros.errors import FileError
from posecnn_ros.files import reading


def read_bag(path: Path, wanted: Mapping[str, str]) -> Iterator[tuple[str, Any]]:
    """Each message of the `wanted` topics, with its key, in the order of recording.

    A topic is given by how its name ends, such as color/image_raw, so that any namespace will do.
    """
    from rosbags.highlevel import AnyReader
    from rosbags.typesys import Stores, get_typestore

    with reading(path, "the bag"), AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as bag:
        keys = {}
        for key, ending in wanted.items():
            topics = [
                t for t in bag.topics if t.endswith(f"/{ending}") and "aligned_depth" not in t.removesuffix(ending)
            ]
            if len(topics) != 1:
                raise FileError(path, f"it must have one topic that ends in {ending}; it has {', '.join(bag.topics)}")
            keys[topics[0]] = key
        for connection, _, data in bag.messages([each for each in bag.connections if each.topic in keys]):
            yield keys[connection.topic], bag.deserialize(data, connection.msgtype)
