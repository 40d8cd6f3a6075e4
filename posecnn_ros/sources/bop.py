"""Read datasets in the BOP layout, whose lengths are millimetres."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from posecnn_ros.errors import FileError
from posecnn_ros.files import read_image, read_json, reading
from posecnn_ros.frame import Frame, depth_in_metres
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import checked_rigid
from posecnn_ros.sources.stored import Truth

CAMERAS, IMU, POSES, INFO = "scene_camera.json", "scene_imu.json", "scene_gt.json", "scene_gt_info.json"
INDEX, MODEL_LABELLED = "dataset_info.json", "model-labelled"
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")


class SceneFolder:
    def __init__(self, path: Path, position: int) -> None:
        self.path, self._tables = path, dict[str, Any]()
        self.number = int(path.name) if path.name.isdecimal() else position

    def table(self, name: str, optional: bool = False) -> Any:
        if name not in self._tables:
            self._tables[name] = {} if optional and not (self.path / name).exists() else read_json(self.path / name)
        return self._tables[name]

    @cached_property
    def exhaustive(self) -> bool:
        """A model leaves out the objects that it never found."""
        index = self.path.absolute().parent.parent / INDEX
        with reading(index, "the dataset's index"):
            return not index.exists() or read_json(index).get("labels") != MODEL_LABELLED

    def frames(self) -> list["BopFrame"]:
        colours, depths = _images(self.path / "rgb"), _images(self.path / "depth")
        if not colours:
            raise FileError(self.path / "rgb", "no pictures named by frame number, such as 000000.png")
        return [BopFrame(self, self.number, im_id, path, depths.get(im_id)) for im_id, path in colours.items()]


@dataclass(frozen=True)
class BopFrame:
    scene: SceneFolder
    scene_id: int
    im_id: int
    colour_file: Path
    depth_file: Path | None

    @property
    def exhaustive(self) -> bool:
        return self.scene.exhaustive

    def frame(self, use_depth: bool) -> Frame:
        colour = read_image(self.colour_file)
        raw = read_image(self.depth_file, cv2.IMREAD_UNCHANGED) if self.depth_file and use_depth else None
        with reading(self.scene.path / CAMERAS, f"frame {self.im_id}"):
            entry = self.scene.table(CAMERAS)[str(self.im_id)]
            camera = Camera.from_matrix(entry["cam_K"], colour.shape[1], colour.shape[0])
            if raw is None:
                return Frame(colour, None, camera)
            scale = float(entry["depth_scale"])
            if not 0 < scale < np.inf:
                raise ValueError(f"depth_scale is {scale}")
        with reading(self.depth_file or self.colour_file, "the depth"):
            return Frame(colour, depth_in_metres(raw, scale / 1000), camera)

    def acceleration(self) -> np.ndarray | None:
        with reading(self.scene.path / IMU, f"frame {self.im_id}"):
            entry = self.scene.table(IMU, optional=True).get(str(self.im_id))
            return None if entry is None else np.array(entry["linear_acceleration"], float).reshape(3)

    def truths(self) -> list[Truth]:
        with reading(self.scene.path / POSES, f"frame {self.im_id}"):
            poses = [
                (int(each["obj_id"]), checked_rigid(each["cam_R_m2c"], np.array(each["cam_t_m2c"], float) / 1000))
                for each in self.scene.table(POSES)[str(self.im_id)]
            ]
        with reading(self.scene.path / INFO, f"frame {self.im_id}"):
            table = self.scene.table(INFO, optional=True)
            infos = table[str(self.im_id)] if table else [{}] * len(poses)
            if len(infos) != len(poses):
                raise ValueError(f"it lists {len(infos)} objects, and {POSES} {len(poses)}")
            return [
                Truth(*pose, float(info.get("visib_fract", 1)), info) for pose, info in zip(poses, infos, strict=True)
            ]

    def masks(self) -> list[np.ndarray] | None:
        folder = self.scene.path / "mask_visib"
        files = [folder / f"{self.im_id:06d}_{index:06d}.png" for index in range(len(self.truths()))]
        return [read_image(file, cv2.IMREAD_GRAYSCALE) > 0 for file in files] if folder.is_dir() else None


def frames(folder: Path, split: str) -> list[BopFrame]:
    """Those of a dataset's `split`, such as test or test_primesense; of a split's folder; or of one scene."""
    for pattern in (CAMERAS, f"*/{CAMERAS}", f"{split}/*/{CAMERAS}", f"{split}_*/*/{CAMERAS}"):
        if found := sorted(path.parent for path in folder.glob(pattern) if path.parent.suffix != ".partial"):
            return [frame for position, path in enumerate(found) for frame in SceneFolder(path, position).frames()]
    raise FileError(folder, f"not a YCB-Video or BOP dataset with a {split} split: there is no {CAMERAS} in it")


def _images(folder: Path) -> dict[int, Path]:
    files = [f for f in folder.glob("*") if f.suffix.lower() in IMAGE_SUFFIXES and f.stem.isdecimal()]
    return dict(sorted((int(f.stem), f) for f in files))
