"""`posecnn predict`."""

import argparse
import json
from typing import Any

from posecnn_ros.cli.offline import OfflineRun, Outcome
from posecnn_ros.files import write_file
from posecnn_ros.frame import Scene
from posecnn_ros.overlay import draw_scene
from posecnn_ros.sources import coco
from posecnn_ros.sources.capture import Capture


def predict(args: argparse.Namespace) -> None:
    offline = OfflineRun(args, *filter(None, [args.coco]))
    images, annotations = list[dict[str, Any]](), list[dict[str, Any]]()
    model = offline.estimator.model
    ids = {obj.name: obj.obj_id for obj in model.objects} | model.meshless_ids

    def process(capture: Capture, scene: Scene) -> Outcome:
        if args.coco:
            seen = [
                *((found.obj.name, found.score) for found in scene.detections),
                *((b.name, b.score) for b in scene.blobs),
            ]
            for label, (name, score) in enumerate(seen, 1):
                annotations.append(coco.annotation(len(images), ids[name], scene.instances == label) | {"score": score})
            size = {"width": scene.camera.width, "height": scene.camera.height}
            images.append({"id": len(images), "scene_id": capture.scene_id, "im_id": capture.im_id, **size})
        rows = [(found, found.score) for found in scene.detections]
        return Outcome(rows, lambda: draw_scene(capture.frame.colour, scene))

    offline.write(offline.run(process))
    if args.coco:
        write_file(args.coco, json.dumps(coco.document(ids, images, annotations)).encode())
