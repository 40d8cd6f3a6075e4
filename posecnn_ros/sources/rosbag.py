"""Read ROS 2 bags, sqlite3 or MCAP, with no ROS installed."""

import contextlib
import sqlite3
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from posixpath import commonpath
from typing import Any

import numpy as np

from posecnn_ros.errors import FileError, InputError
from posecnn_ros.files import reading
from posecnn_ros.geometry.tree import NoTransformError, TransformTree
from posecnn_ros.sources.capture import Capture, ImuSample
from posecnn_ros.sources.messages import add_transforms, imu_sample, is_depth, seconds
from posecnn_ros.sources.pairing import MAX_SKEW, with_imu
from posecnn_ros.sources.streams import FrameMessages, Streams

SUFFIXES = (".db3", ".mcap")
HISTORY = 64  # images that may wait for a partner; a recorder does not keep topics in step
OUR_OUTPUTS = ("/posecnn/overlay", "/posecnn/instances", "/sim/film")


def is_bag(path: Path) -> bool:
    return any(each.suffix.lower() in SUFFIXES or each.name == "metadata.yaml" for each in [path, *path.glob("*")])


class Bag:
    def __init__(self, path: Path, reader: Any) -> None:
        self.path, self._reader = path, reader

    @property
    def from_realsense_sdk(self) -> bool:
        """Its recordings are bags too, with topics that only it understands."""
        return any(topic.startswith("/device_0/") for topic in self._reader.topics)

    def messages(self, topics: Mapping[str, str]) -> Iterator[tuple[str, Any]]:
        """Those of the `topics`, each with its key, in the order of recording."""
        keys = {topic: key for key, topic in topics.items()}
        wanted = [each for each in self._reader.connections if each.topic in keys]
        with reading(self.path, "the bag"):
            for connection, _, data in self._reader.messages(wanted) if wanted else ():
                yield keys[connection.topic], self._reader.deserialize(data, connection.msgtype)

    def first(self, topic: str) -> Any:
        for _, message in self.messages({"": topic}):
            return message
        raise FileError(self.path, f"the messages of {topic} are missing from its files")

    def topics(self, camera: str = "", use_depth: bool = True) -> dict[str, str]:
        """Those that there are of colour, info, depth, depth_info, imu, tf and static. Types and contents tell them.

        `camera` is a part of the colour topic's name, for a bag with several.
        """
        images = {topic: self.first(topic) for topic in self._of_type("Image", "CompressedImage")}
        depths = [topic for topic, image in images.items() if is_depth(image)]
        colours = [topic for topic in images if topic not in depths and camera in topic]
        colours = [topic for topic in colours if "infra" not in topic] or colours
        colours = sorted({*colours} - {f"{topic}/compressed" for topic in colours})
        if len(colours) != 1:
            choice = f"choose among {', '.join(colours)} with --camera (`camera` for a node)"
            lack = f"no colour images{camera and f' in a topic named like {camera}'}"
            raise FileError(
                self.path, choice if colours else f"{lack}; it has {', '.join(self._reader.topics) or 'no topics'}"
            )
        colour, frame_id = colours[0], images[colours[0]].header.frame_id
        infos = {topic: self.first(topic).header.frame_id for topic in self._of_type("CameraInfo")}

        def nearest(topics: list[str], to: str) -> str:
            """The one that shares the deepest namespace."""
            shared = {topic: len(commonpath([f"/{topic}", f"/{to}"])) for topic in topics}
            return min(topics, key=lambda topic: (-shared[topic], len(topic), topic), default="")

        def info_of(topic: str) -> str:
            beside = [each for each in infos if topic.startswith(each.rpartition("/")[0] + "/")]
            return nearest([each for each in infos if infos[each] == images[topic].header.frame_id] or beside, topic)

        aligned = [topic for topic in depths if images[topic].header.frame_id == frame_id]
        depth = nearest(aligned or depths, colour) if use_depth else ""
        found = {"colour": colour, "info": info_of(colour), "depth": depth, "depth_info": depth and info_of(depth)}
        if not found["info"]:
            raise FileError(self.path, f"no CameraInfo topic has the namespace of {colour}, or its frame {frame_id!r}")
        if found["depth_info"] == found["info"]:
            del found["depth_info"]
        # realsense-ros's accel/sample and gyro/sample each fill only half of the message.
        found["imu"] = nearest([topic for topic in self._of_type("Imu") if not topic.endswith("/sample")], colour)
        for key, ending in (("tf", "/tf"), ("static", "/tf_static")):
            found[key] = nearest([topic for topic in self._of_type("TFMessage") if topic.endswith(ending)], colour)
        return {key: topic for key, topic in found.items() if topic}

    def _of_type(self, *kinds: str) -> list[str]:
        return [
            topic
            for topic, about in self._reader.topics.items()
            if str(about.msgtype).rpartition("/")[2] in kinds
            and about.msgcount
            and not topic.removesuffix("/compressed").endswith(OUR_OUTPUTS)
        ]


@contextlib.contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """A bag's folder, or one of its files."""
    from rosbags.highlevel import AnyReader
    from rosbags.typesys import Stores, get_typestore

    whole = path.parent if path.name == "metadata.yaml" else path
    if path.is_dir() and not (path / "metadata.yaml").exists():  # its recorder was killed
        if len(files := [each for each in path.iterdir() if each.suffix.lower() in SUFFIXES]) != 1:
            raise FileError(path, "metadata.yaml is missing; run `ros2 bag reindex` on it, or give one of its files")
        (whole,) = files
    with contextlib.ExitStack() as stack:
        with reading(path, "the bag"):
            if Path(f"{whole}-journal").exists():
                # SQLite undoes a write that was cut short as it opens the file, but not in the mode that rosbags uses.
                with contextlib.closing(sqlite3.connect(whole)) as database:
                    database.execute("PRAGMA schema_version")
            # Humble's bags hold no message definitions.
            reader = stack.enter_context(AnyReader([whole], default_typestore=get_typestore(Stores.ROS2_HUMBLE)))
        yield Bag(path, reader)


def read_bag(path: Path, use_depth: bool = True, camera: str = "") -> Iterator[Capture]:
    """Every colour image, numbered from 0. If the bag has depth, those with none near in time are left out."""
    with open_bag(path) as bag:
        yield from with_imu(_Reading(bag, bag.topics(camera, use_depth)).events())


class _Reading:
    def __init__(self, bag: Bag, topics: dict[str, str]) -> None:
        self._bag, self._topics, self._tree = bag, topics, TransformTree()
        self._streams = Streams(self._tree, "depth" in topics, HISTORY)
        # What does not change is read first, since it may have been recorded after the first pictures.
        with reading(bag.path, "the transforms"):
            for _, message in bag.messages({"": topics.get("static", "")}):
                add_transforms(self._tree, message, static=True)
        for kind in {"info", "depth_info"} & topics.keys():
            self._streams.add(kind, bag.first(topics[kind]))
        self._lenses, lens = dict[float, Any](), self._streams.info  # by stamp; each frame's may be recorded after it
        for _, info in bag.messages({"": topics["info"]}):
            same = all(np.array_equal(getattr(lens, key), getattr(info, key)) for key in ("k", "d", "width", "height"))
            self._lenses[seconds(info.header.stamp)] = lens = lens if same else info
        self._imu_frame = bag.first(topics["imu"]).header.frame_id if "imu" in topics else None

    def events(self) -> Iterator[Capture | ImuSample]:
        numbers, count, given = dict[int, int](), 0, 0
        moving = {kind: topic for kind, topic in self._topics.items() if kind not in ("tf", "static")}
        for kind, message in chain(self._bag.messages(moving), [("end", None)]):
            if kind == "imu":
                yield imu_sample(message)
                continue
            if kind == "colour":
                numbers[id(message)], count = count, count + 1
            if message:
                self._streams.add(kind, message)
            for messages in self._streams.ready(ended=kind == "end"):
                given += 1
                yield self._capture(numbers.pop(id(messages.colour)), messages)
        lack = f"{count - given} of {count} colour images have no depth image within {MAX_SKEW} s"
        if not given:
            raise FileError(self._bag.path, f"{lack}; --no-depth works from colour alone")
        if given < count:
            print(f"{self._bag.path}: {lack}, and are left out", file=sys.stderr)

    def _capture(self, number: int, messages: FrameMessages) -> Capture:
        header = messages.colour.header
        messages = messages._replace(info=self._lenses.get(seconds(header.stamp), messages.info))
        try:
            capture = Capture(0, number, messages.frame(), seconds(header.stamp), [])
        except InputError as error:
            raise FileError(self._bag.path, f"frame {number}: {error}") from error
        if self._imu_frame is None:
            return replace(capture, imu_problem="the bag has no Imu topic with both acceleration and rotation")
        try:
            return replace(capture, T_colour_imu=self._tree.lookup(header.frame_id, self._imu_frame, capture.stamp))
        except NoTransformError as error:
            return replace(capture, imu_problem=f"{error}; record /tf_static too")
