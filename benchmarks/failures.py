"""Draw docs/failures.jpg: instances that are missed or misplaced, the truth in green and the nearest result in red."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from common import output

from posecnn_ros.estimator import Estimator
from posecnn_ros.evaluation.cases import LabelledSet
from posecnn_ros.files import write_image
from posecnn_ros.geometry.transforms import move
from posecnn_ros.network.close_up import framing, regridded
from posecnn_ros.network.layout import CLOSE_UP
from posecnn_ros.objects.model import load_model
from posecnn_ros.render.raster import all_moved, rasterise
from posecnn_ros.sources.results import Result

COLUMNS, SIDE = 6, 160


def failures(folder: Path, use_depth: bool) -> list[np.ndarray]:
    """Of the half-visible instances that are over 5% of a diameter off, some from the worst to the best."""
    labelled, estimator = LabelledSet(folder), Estimator(load_model())
    obj, ranked = estimator.model.objects[0], []
    results = [
        Result(stored.scene_id, stored.im_id, obj.obj_id, found.score, found.T_camera_object)
        for stored in labelled.frames
        for found in estimator.estimate(stored.frame(use_depth)).detections
    ]
    for case in labelled.cases(results):
        for true in (truth.T_camera_object for truth in case.truths if truth.visible >= 0.5):
            errors = [case.reference.mssd(T, true) / obj.diameter for T in case.found]
            if (error := min(errors, default=1)) > 0.05:
                ranked.append((error, case.frame, [true, case.found[np.argmin(errors)]] if error < 0.25 else [true]))
    ranked.sort(key=lambda row: -row[0])
    tiles = []
    for index in np.linspace(0, len(ranked), COLUMNS, endpoint=False).astype(int):
        error, stored, shown = ranked[index]
        frame = stored.frame(use_depth=False)
        for T, ink in zip(shown, ((0, 255, 0), (255, 0, 0)), strict=False):
            mask = rasterise(all_moved(T, obj.mesh.vertices), obj.mesh.faces, frame.camera)[0] > 0
            outline = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
            cv2.drawContours(frame.colour, outline, -1, ink)
        centre = move(shown[0], obj.centre)
        square = framing(frame.camera.project(centre), frame.camera.fx * obj.diameter / centre[2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        tile = cv2.warpAffine(frame.colour, regridded(square, CLOSE_UP / SIDE), (SIDE, SIDE), flags=flags)
        caption = f"{1000 * error * obj.diameter:.0f} mm" if len(shown) > 1 else "missed"
        tiles.append(cv2.putText(tile, caption, (4, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 0), 1, cv2.LINE_AA))
    return tiles


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        output("jenga", "dataset", "--out", folder, "--split", "test", "--images", 60)
        rows = [failures(Path(folder), use_depth) for use_depth in (True, False)]
    write_image(Path(__file__).parents[1] / "docs/failures.jpg", np.vstack([np.hstack(row) for row in rows]))
