"""Write labelled frames as a BOP dataset, each scene with COCO labels too."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from posecnn_ros.errors import FileError
from posecnn_ros.files import new_folder, read_json, write_file
from posecnn_ros.frame import Frame, Scene
from posecnn_ros.geometry.transforms import rigid
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh_file import write_mesh
from posecnn_ros.render.patch import render_patch
from posecnn_ros.sources import bop, coco

FORMAT = 1
COCO = "scene_gt_coco.json"
DEPTH_SCALE = 0.5  # millimetres a unit, which reaches 32 m


class Labelled(NamedTuple):
    im_id: int
    frame: Frame
    scene: Scene  # poses, and where each shows
    acceleration: np.ndarray | None = None
    labels: Sequence[Mapping[str, Any]] = ()  # more to say of each object


def write_models(root: Path, objects: Sequence[KnownObject], labelled_by: str) -> None:
    """Every shard writes the same files here, so their folders can be merged."""
    facts = {str(obj.obj_id): _facts(obj) for obj in objects}
    index = {"format": FORMAT, "labels": labelled_by, "objects": {str(obj.obj_id): obj.name for obj in objects}}
    for name, content in ((bop.INDEX, index), ("models/models_info.json", facts)):
        if (root / name).exists() and read_json(root / name) != content:
            raise FileError(root, "a dataset of other objects or labels is there already; choose another folder")
    for obj in objects:
        write_mesh(root / f"models/obj_{obj.obj_id:06d}.ply", replace(obj.mesh, vertices=1000 * obj.mesh.vertices))
    write_file(root / "models/models_info.json", json.dumps(facts, indent=1).encode())
    write_file(root / bop.INDEX, json.dumps(index, indent=1).encode())


def _facts(obj: KnownObject) -> dict[str, Any]:
    def plain(array: Any, digits: int = 3) -> Any:
        return (np.round(array, digits) + 0.0).tolist()

    vertices, centre = 1000 * obj.mesh.vertices, 1000 * obj.centre
    facts = {"diameter": plain(1000 * obj.diameter)}
    for name, values in (("min", vertices.min(0)), ("size", np.ptp(vertices, axis=0))):
        facts |= {f"{name}_{axis}": value for axis, value in zip("xyz", plain(values), strict=True)}
    if turns := [plain(rigid(R, centre - R @ centre).ravel(), 6) for R in obj.symmetry.rotations[1:]]:
        facts["symmetries_discrete"] = turns
    if obj.symmetry.axis is not None:
        facts["symmetries_continuous"] = [{"axis": plain(obj.symmetry.axis, 6), "offset": plain(centre)}]
    return facts


def write_scene(path: Path, objects: Sequence[KnownObject], frames: Iterable[Labelled]) -> None:
    """The folder appears only once it is whole."""
    tables: dict[str, dict[int, Any]] = defaultdict(dict)
    images, annotations = [], []
    with new_folder(path) as folder:
        for im_id, frame, scene, acceleration, labels in frames:
            camera, name = frame.camera, f"{im_id:06d}"
            _write_png(folder / f"rgb/{name}.png", frame.colour[..., ::-1])
            if frame.depth is not None:
                units = frame.depth * (1000 / DEPTH_SCALE) + 0.5
                _write_png(folder / f"depth/{name}.png", np.where(units < 2**16, units, 0).astype(np.uint16))
            tables[bop.CAMERAS][im_id] = {"cam_K": camera.matrix.ravel().tolist(), "depth_scale": DEPTH_SCALE}
            if acceleration is not None:
                tables[bop.IMU][im_id] = {"linear_acceleration": acceleration.tolist()}
            size = {"width": camera.width, "height": camera.height}
            images.append({"id": im_id, "file_name": f"rgb/{name}.png", **size})
            poses, infos = tables[bop.POSES].setdefault(im_id, []), tables[bop.INFO].setdefault(im_id, [])
            for index, found in enumerate(scene.detections):
                more = labels[index] if labels else {}
                poses.append({**pose_entry(found.T_camera_object), "obj_id": found.obj.obj_id})
                whole, visible, info = _masks(scene, index)
                infos.append({**info, **more})
                _write_png(folder / f"mask/{name}_{index:06d}.png", whole)
                _write_png(folder / f"mask_visib/{name}_{index:06d}.png", visible)
                if info["px_count_visib"]:
                    amodal = {"amodal_segmentation": coco.run_lengths(whole), "visib_fract": info["visib_fract"]}
                    annotations.append({**coco.annotation(im_id, found.obj.obj_id, visible), **amodal, **more})
        document = coco.document({obj.name: obj.obj_id for obj in objects}, images, annotations)
        for name, table in {**tables, COCO: document}.items():
            (folder / name).write_text(json.dumps(table))


def _masks(scene: Scene, index: int) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
    """The whole outline within the picture, the visible part, and BOP's facts about the two."""
    found, camera = scene.detections[index], scene.camera
    side = 3 * max(camera.width, camera.height)
    patch = render_patch(found.obj.mesh.vertices, found.obj.mesh.faces, found.T_camera_object, camera, side)
    outline, shift = (patch.depth > 0) * np.uint8(255), np.array([(1.0, 0, patch.left), (0, 1, patch.top)])
    whole = cv2.warpAffine(outline, shift, (camera.width, camera.height), flags=cv2.INTER_NEAREST)
    visible = (scene.instances == index + 1) * whole
    count, shown = cv2.countNonZero(outline), cv2.countNonZero(visible)
    left, top, width, height = cv2.boundingRect(outline)
    info = {
        "bbox_obj": [left + patch.left, top + patch.top, width, height] if count else [-1] * 4,
        "bbox_visib": list(cv2.boundingRect(visible)) if shown else [-1] * 4,
        "px_count_all": count,
        "px_count_valid": 0 if scene.depth is None else int(np.count_nonzero(scene.depth[whole > 0])),
        "px_count_visib": shown,
        "visib_fract": shown / max(count, 1),
    }
    return whole, visible, info


def pose_entry(T_camera_object: np.ndarray) -> dict[str, Any]:
    return {
        "cam_R_m2c": T_camera_object[:3, :3].ravel().tolist(),
        "cam_t_m2c": (1000 * T_camera_object[:3, 3]).tolist(),
    }


def _write_png(path: Path, image: np.ndarray) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(".png", image)[1].tobytes())
