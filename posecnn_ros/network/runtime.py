"""Run a trained network with ONNX Runtime: from a picture to coarse poses."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from posecnn_ros.frame import Frame
from posecnn_ros.geometry.transforms import ray_rotation
from posecnn_ros.network import layout
from posecnn_ros.network.session import open_session
from posecnn_ros.network.voting import vote
from posecnn_ros.objects.model import DENSE, ROTATION, Model

ROTATIONS = 8  # kept for each instance
LARGEST = 125.0  # pixels: an object's diameter at the large end of what training shows most


class Proposal(NamedTuple):
    """What PoseCNN alone says about one instance."""

    label: int  # its class
    area: float  # the pixels that voted
    certainty: float  # how sure those were of their label
    centre: np.ndarray  # (3,) in the camera's frame
    rotations: np.ndarray  # (k, 3, 3) R_camera_object, the likeliest first
    odds: np.ndarray  # (k,) the probability of each


class Network:
    def __init__(self, model: Model, threads: int, device: str = "cpu") -> None:
        self._dense, self._rotation = (open_session(model.folder / name, threads, device) for name in (DENSE, ROTATION))
        self._diameters = model.diameters
        self._usual, self._sizes = model.focal, [obj.diameter for obj in model.objects]

    def _focal(self, depth: np.ndarray | None) -> float:
        """The focal length to resize to: the usual one, or less if depth says that objects would look too large."""
        readings = np.empty(0) if depth is None else depth[::16, ::16][depth[::16, ::16] > 0]
        if not len(readings) or not self._sizes:
            return self._usual
        fitting = LARGEST * float(np.sort(readings)[int(0.3 * len(readings))]) * len(self._sizes) / sum(self._sizes)
        return min(max(fitting, self._usual / 4), self._usual)

    def propose(self, frame: Frame) -> tuple[np.ndarray, list[Proposal]]:
        """The index (int16) of the proposal that each pixel voted for, or -1, and the proposals."""
        colour, camera, wanted = frame.colour, frame.camera, self._focal(frame.depth)
        # Whole cells, so that the cells' masks scale back to the picture exactly.
        columns, rows = (
            max(1, round(side * wanted / focal / layout.STRIDE))
            for side, focal in ((camera.width, camera.fx), (camera.height, camera.fy))
        )
        small = camera.resized(columns * layout.STRIDE, rows * layout.STRIDE)
        while colour.shape[1] > 2 * small.width:
            colour = cv2.resize(colour, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        picture = cv2.resize(colour, (small.width, small.height))
        below, right = -small.height % layout.MULTIPLE, -small.width % layout.MULTIPLE
        picture = cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_CONSTANT)

        outputs = self._dense.run(None, {"input": picture[None]})
        votes = vote(*(np.ascontiguousarray(output[0, :rows, :columns]) for output in outputs))
        distances = (small.fx + small.fy) / 2 * self._diameters[votes.classes] / votes.sizes
        centres = small.unproject(votes.centres, distances)

        rotations, odds = np.empty((0, 1, 3, 3)), np.empty((0, 1))
        if len(centres):
            # The default network pools over masks, and the paper's over boxes.
            offered = {"input": votes.pooled, "features": outputs[2], "boxes": votes.boxes.astype(np.float32)}
            inputs = {wanted.name: offered[wanted.name] for wanted in self._rotation.get_inputs()}
            each = np.arange(len(centres)), votes.classes
            quaternions, logits = (out[each] for out in self._rotation.run(None, inputs))
            likely = each[0][:, None], np.argsort(-logits, axis=1)[:, :ROTATIONS]
            odds = np.exp(logits[likely] - np.logaddexp.reduce(logits, axis=1, keepdims=True)).astype(float)
            relative = Rotation.from_quat(quaternions[likely].reshape(-1, 4)).as_matrix()
            rotations = ray_rotation(centres)[:, None] @ relative.reshape(*odds.shape, 3, 3)

        owners = cv2.resize(
            votes.cells.astype(np.int16), (camera.width, camera.height), interpolation=cv2.INTER_NEAREST
        )
        areas = np.bincount(votes.cells[votes.cells >= 0], minlength=len(centres)) * (owners.size / votes.cells.size)
        facts = votes.classes.tolist(), areas.tolist(), votes.certainties.tolist(), centres, rotations, odds
        return owners, list(map(Proposal, *facts))
