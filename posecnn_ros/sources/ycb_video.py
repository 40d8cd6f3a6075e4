"""Read YCB-Video in its own layout, whose lengths are metres. Objects are numbered as in its list of classes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from posecnn_ros.errors import FileError
from posecnn_ros.files import read_image, read_text, reading
from posecnn_ros.frame import Frame, depth_in_metres
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import checked_rigid
from posecnn_ros.sources.stored import Truth

CLASSES = "image_sets/classes.txt"
LISTS = {"train": "image_sets/train.txt", "test": "image_sets/keyframe.txt"}
COLOUR = "-color.png"


@dataclass(frozen=True)
class YcbFrame:
    stem: Path  # such as data/0048/000001
    scene_id: int
    im_id: int
    exhaustive = True

    def _file(self, ending: str) -> Path:
        return self.stem.with_name(self.stem.name + ending)

    def _meta(self, *names: str) -> list[Any]:
        from scipy.io import loadmat

        with reading(self._file("-meta.mat"), "the frame's data"), self._file("-meta.mat").open("rb") as file:
            values = loadmat(file, variable_names=names)
            return [values[name] for name in names]

    def frame(self, use_depth: bool) -> Frame:
        colour, (K, factor) = read_image(self._file(COLOUR)), self._meta("intrinsic_matrix", "factor_depth")
        raw = read_image(self._file("-depth.png"), cv2.IMREAD_UNCHANGED) if use_depth else None
        with reading(self._file("-meta.mat"), "the camera"):
            depth = None if raw is None else depth_in_metres(raw, 1 / float(factor.item()))
            return Frame(colour, depth, Camera.from_matrix(K, colour.shape[1], colour.shape[0]))

    def acceleration(self) -> None:
        """The set has no IMU."""

    def truths(self) -> list[Truth]:
        classes, poses = self._meta("cls_indexes", "poses")
        with reading(self._file("-meta.mat"), "the poses"):
            pairs = zip(classes.ravel(), np.atleast_3d(poses).transpose(2, 0, 1), strict=True)
            return [Truth(int(obj_id), checked_rigid(pose[:, :3], pose[:, 3]), 1.0, {}) for obj_id, pose in pairs]

    def masks(self) -> list[np.ndarray]:
        labels = read_image(self._file("-label.png"), cv2.IMREAD_GRAYSCALE)
        return [labels == truth.obj_id for truth in self.truths()]


def frames(folder: Path, split: str) -> list[YcbFrame]:
    """Those of the dataset's list for `split`; or, with no lists, all under a dataset, its data or one video."""
    if any((folder / name).exists() for name in LISTS.values()):
        stems = [folder / "data" / name for name in read_text(folder / LISTS[split]).split()]
    else:
        files = [file for videos in (".", "*", "data/*") for file in folder.glob(f"{videos}/*{COLOUR}")]
        stems = sorted(file.with_name(file.name.removesuffix(COLOUR)) for file in files)
    for stem in stems:
        if not stem.name.isdecimal():
            raise FileError(stem, "not a frame of YCB-Video, which are named like 0048/000001")
    return [YcbFrame(stem, _video(stem), int(stem.name)) for stem in stems]


def _video(stem: Path) -> int:
    name = stem.absolute().parent.name
    return int(name) if name.isdecimal() else 0  # data_syn has no videos


def class_ids(root: Path) -> dict[str, int]:
    """Empty if `root` is not YCB-Video's."""
    names = read_text(root / CLASSES).split() if (root / CLASSES).exists() else []
    return {name: number for number, name in enumerate(names, 1)}
