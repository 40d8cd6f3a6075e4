"""Tell from a path what kind of source it is, and read its frames."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from posecnn_ros.errors import FileError
from posecnn_ros.files import read_image, reading
from posecnn_ros.frame import Frame
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.sources import bop, realsense, rosbag, ycb_video
from posecnn_ros.sources.capture import Capture, still_capture
from posecnn_ros.sources.stored import StoredFrame, as_captures


def read_captures(
    path: Path, use_depth: bool = True, intrinsics: Sequence[float] | None = None, camera: str = ""
) -> Iterator[Capture]:
    """Every frame of a dataset, a bag, a RealSense recording, or one image with its fx, fy, cx and cy.

    `camera` is a part of the colour topic's name, for a bag with several.
    """
    suffix = path.suffix.lower()
    if not path.exists():
        raise FileError(path, "no such file or folder")
    if intrinsics and suffix not in bop.IMAGE_SUFFIXES:
        raise FileError(path, "--intrinsics is for a single image; this input has its own")
    if rosbag.is_bag(path):
        with rosbag.open_bag(path) as bag:
            if not bag.from_realsense_sdk:
                return rosbag.read_bag(path, use_depth, camera)
    if path.is_dir():
        return as_captures(stored_frames(path, "test"), use_depth)
    if suffix in realsense.RECORDING_SUFFIXES:
        return realsense.read_recording(path, use_depth)
    if suffix not in bop.IMAGE_SUFFIXES:
        raise FileError(path, "expected a BOP or YCB-Video folder, a ROS 2 bag, a RealSense recording or an image")
    if intrinsics:
        colour, (fx, fy, cx, cy) = read_image(path), intrinsics
        with reading(path, "the image"):
            lens = Camera.from_matrix([fx, 0, cx, 0, fy, cy, 0, 0, 1], colour.shape[1], colour.shape[0])
        return iter([still_capture(0, 0, 0, Frame(colour, None, lens), None)])
    scene = path.absolute().parent.parent
    if path.absolute().parent.name == "rgb" and path.stem.isdecimal() and (scene / bop.CAMERAS).exists():
        return as_captures([f for f in bop.frames(scene, "test") if f.colour_file.name == path.name], use_depth)
    raise FileError(path, "an image outside a BOP scene needs --intrinsics FX FY CX CY")


def stored_frames(folder: Path, split: str) -> Sequence[StoredFrame]:
    """The train or test frames of a dataset in either layout, or all of the part of one that `folder` is."""
    if not folder.is_dir():
        raise FileError(folder, "no such folder")
    return ycb_video.frames(folder, split) or bop.frames(folder, split)


def meshes_of(path: Path) -> Path | None:
    """The models folder of the dataset that `path` is, or lies in."""
    folders = [path, *path.resolve().parents][:5]
    return next((folder / "models" for folder in folders if (folder / "models").is_dir()), None)
