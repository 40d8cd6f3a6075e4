"""The BOP layout: frames in, result files out. Only here are lengths in millimetres."""

import csv
import io
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from posecnn_ros.errors import FileError
from posecnn_ros.files import read_image, read_json, reading, write_file
from posecnn_ros.frame import Detection, Frame, depth_in_metres
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.sources.capture import Capture, still_capture

CAMERAS, IMU = "scene_camera.json", "scene_imu.json"
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")


class Result(NamedTuple):
    scene_id: int
    im_id: int
    detection: Detection
    score: float
    seconds: float


def scenes(folder: Path) -> list[Path]:
    """The scene folders of a dataset's test split, of a split, or the one scene that `folder` is."""
    for pattern in (CAMERAS, f"*/{CAMERAS}", f"test/*/{CAMERAS}", f"test_*/*/{CAMERAS}"):
        if found := sorted(path.parent for path in folder.glob(pattern)):
            return found
    raise FileError(folder, f"not a BOP dataset, split or scene: there is no {CAMERAS} in it")


def meshes_of(path: Path) -> Path | None:
    """The models folder of the dataset that `path` is, or lies in."""
    folders = [path, *path.resolve().parents][:5]
    return next((folder / "models" for folder in folders if (folder / "models").is_dir()), None)


def read_scenes(folders: list[Path], use_depth: bool, only: Path | None = None) -> Iterator[Capture]:
    numbers = itertools.count()
    for position, scene in enumerate(folders):
        cameras = read_json(scene / CAMERAS)
        imu = read_json(scene / IMU) if (scene / IMU).exists() else {}
        colours, depths = _images(scene / "rgb"), _images(scene / "depth") if use_depth else {}
        if not colours:
            raise FileError(scene / "rgb", "no pictures named by frame number, such as 000000.png")
        for im_id, path in colours.items():
            if only is None or only.name == path.name:
                frame = _frame(path, depths.get(im_id), cameras, str(im_id))
                with reading(scene / IMU, f"frame {im_id}"):
                    entry = imu.get(str(im_id))
                    up = None if entry is None else np.array(entry["linear_acceleration"], float).reshape(3)
                scene_id = int(scene.name) if scene.name.isdecimal() else position
                yield still_capture(scene_id, im_id, next(numbers), frame, up)


def _images(folder: Path) -> dict[int, Path]:
    files = [f for f in folder.glob("*") if f.suffix.lower() in IMAGE_SUFFIXES and f.stem.isdecimal()]
    return dict(sorted((int(f.stem), f) for f in files))


def _frame(colour_file: Path, depth_file: Path | None, cameras: Any, key: str) -> Frame:
    colour = read_image(colour_file)
    raw = read_image(depth_file, cv2.IMREAD_UNCHANGED) if depth_file else None
    with reading(colour_file.parents[1] / CAMERAS, f"frame {key}"):
        camera = Camera.from_matrix(cameras[key]["cam_K"], colour.shape[1], colour.shape[0])
        if raw is None:
            return Frame(colour, None, camera)
        scale = float(cameras[key]["depth_scale"])
        if not 0 < scale < np.inf:
            raise ValueError(f"depth_scale is {scale}")
    with reading(depth_file or colour_file, "the depth"):
        return Frame(colour, depth_in_metres(raw, scale / 1000), camera)


def write_results(path: Path, results: Iterable[Result]) -> None:
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["scene_id", "im_id", "obj_id", "score", "R", "t", "time"])
    for scene_id, im_id, found, score, seconds in results:
        T = found.T_camera_object
        R, t = " ".join(f"{x:.9f}" for x in T[:3, :3].flat), " ".join(f"{1000 * x:.3f}" for x in T[:3, 3])
        table.writerow([scene_id, im_id, found.obj.obj_id, f"{score:.6f}", R, t, f"{seconds:.5f}"])
    write_file(path, text.getvalue().encode())
