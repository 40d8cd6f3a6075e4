"""`posecnn paste`."""

import argparse
import json
import sys

import numpy as np
import yaml
from tqdm import tqdm

from posecnn_ros.files import new_folder, write_image
from posecnn_ros.objects.model import load_model
from posecnn_ros.sources import coco
from posecnn_ros.sources.bop_writer import pose_entry
from posecnn_ros.sources.inputs import meshes_of
from posecnn_ros.synthesis.cutouts import read_cutouts
from posecnn_ros.synthesis.pasting import Paster
from posecnn_ros.synthesis.pictures import Pictures, picture_files
from posecnn_ros.synthesis.scenes import CAMERA

HELD_OUT = 10  # every tenth picture is for validation


def paste(args: argparse.Namespace) -> None:
    objects = load_model(args.model, args.meshes or meshes_of(args.captured)).objects
    rng, cutouts = np.random.default_rng(args.seed), read_cutouts(args.captured, objects)
    paster = Paster(cutouts, picture_files(args.backgrounds), Pictures.procedural(rng))
    names, images, annotations = list(dict.fromkeys(each.name for each in cutouts)), [], []
    with new_folder(args.out) as folder:
        for number in tqdm(range(args.images), unit=" images", disable=None, leave=False):
            collage, entries = paster.collage(rng), []
            for index, placed in enumerate(collage.placed, 1):
                if (mask := collage.instances == index).any():
                    pose = {} if placed.T_camera_object is None else pose_entry(placed.T_camera_object)
                    entries.append(coco.annotation(number, names.index(placed.cutout.name) + 1, mask) | pose)
            stem = f"{'val' if number % HELD_OUT == HELD_OUT - 1 else 'train'}/{number:06d}"
            write_image(folder / f"images/{stem}.jpg", collage.colour)
            (folder / f"labels/{stem}").parent.mkdir(parents=True, exist_ok=True)
            lines = [coco.yolo_line(entry["category_id"] - 1, entry) for entry in entries]
            (folder / f"labels/{stem}.txt").write_text("".join(lines))
            lens = {"width": CAMERA.width, "height": CAMERA.height, "cam_K": CAMERA.matrix.ravel().tolist()}
            images.append({"id": number, "file_name": f"images/{stem}.jpg", **lens})
            annotations += entries
        categories = {name: number for number, name in enumerate(names, 1)}
        (folder / "coco.json").write_text(json.dumps(coco.document(categories, images, annotations)))
        splits = {"train": "images/train", "val": "images/val", "names": dict(enumerate(names))}
        (folder / "data.yaml").write_text(yaml.safe_dump(splits))
    print(f"{args.out}: {args.images} images of {', '.join(names)}, from {len(cutouts)} cut-outs", file=sys.stderr)
