"""Run a trained surface network: from a detection to its mask, and matches between pixels and surface points."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from safetensors import safe_open
from scipy.special import expit

from posecnn_ros.files import reading
from posecnn_ros.frame import Frame
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.network.close_up import close_up, framing, regridded
from posecnn_ros.network.decoding import decode
from posecnn_ros.network.layout import CLOSE_UP_STRIDE
from posecnn_ros.network.session import open_session
from posecnn_ros.objects import codes
from posecnn_ros.objects.model import SURFACE, WEIGHTS, Model

MAX_MATCHES, MAX_LARGE_MATCHES = 120, 300
SURE = 1.0  # the logit of the mask from which a cell is matched


@dataclass(frozen=True)
class Look:
    matches: np.ndarray  # (n, 9) a folded point in diameters from the centre, its normal, the pixel, and a weight
    logits: np.ndarray  # of the mask
    grid: np.ndarray  # from their cells to the picture
    camera: Camera

    @property
    def weight(self) -> float:
        """How many sure matches it amounts to."""
        return float(self.matches[:, 8].sum())

    def owners(self) -> np.ndarray:
        """The size of the picture, int16: 0 where the object shows, and -1 elsewhere."""
        owners, (window, logits) = np.full((self.camera.height, self.camera.width), -1, np.int16), self._placed
        owners[window] += logits > 0
        return owners

    def silhouette(self) -> np.ndarray:
        """The size of the picture, uint8: the brighter, the likelier that the object shows."""
        picture, (window, logits) = np.zeros((self.camera.height, self.camera.width), np.uint8), self._placed
        picture[window] = cv2.GaussianBlur(255 * expit(logits), (5, 5), 0.7)
        return picture

    @cached_property
    def _placed(self) -> tuple[tuple[slice, slice], np.ndarray]:
        """The part of the picture that was looked at, and the logit of each pixel in it."""
        grid, size = self.grid, np.array([self.camera.width, self.camera.height])
        low = np.clip(grid[:, 2], 0, size - 1).astype(int)
        high = np.clip(grid @ (*self.logits.shape, 1), low + 1, size).astype(int)
        logits = cv2.warpAffine(self.logits, grid - np.outer(low, (0, 0, 1)), (high - low).tolist(), borderValue=(-9,))
        return np.s_[low[1] : high[1], low[0] : high[0]], logits


class Matcher:
    """Any number of threads may call it at once."""

    def __init__(self, model: Model, regress: bool, device: str = "cpu") -> None:
        self._diameters = model.diameters
        self._regress, self._most = regress, MAX_LARGE_MATCHES if model.large else MAX_MATCHES
        self._session = open_session(model.folder / SURFACE, 1, device)
        with reading(model.folder / WEIGHTS, "the weights"), safe_open(model.folder / WEIGHTS, "numpy") as file:
            self._bits, self._coordinates, planes = (
                file.get_tensor(f"surface.{name}").astype(np.float32) for name in ("bits", "coordinates", "planes")
            )
        self._parts = [codes.parts(obj, each.reshape(-1, 4)) for obj, each in zip(model.shapes, planes, strict=False)]

    def look(self, frame: Frame, label: int, centre: np.ndarray) -> Look:
        """Take a close look at the object of class `label` whose centre in the camera's frame is about `centre`."""
        diameter = self._diameters[label]
        square = framing(frame.camera.project(centre), frame.camera.fx * diameter / centre[2])
        inputs = {"input": close_up(frame.colour, square)[None], "classes": np.array([label])}
        logits, features = (output[0] for output in self._session.run(None, inputs))

        rows, columns = np.nonzero(cv2.resize(logits, features.shape[:2], interpolation=cv2.INTER_AREA) > SURE)
        chosen = np.linspace(0, len(rows) - 1, min(len(rows), self._most)).astype(int)
        rows, columns = rows[chosen], columns[chosen]
        features, grid = features[rows, columns], regridded(square, CLOSE_UP_STRIDE)
        matches = np.zeros((len(rows), 9))
        if self._regress:
            matches[:, :3] = features @ self._coordinates[label, :, :-1].T + self._coordinates[label, :, -1]
            matches[:, 8] = 0.5
        elif label < len(self._parts):  # an object with no mesh has only a mask
            matches[:, [0, 1, 2, 3, 4, 5, 8]] = decode(features, self._bits[label], self._parts[label])
        matches[:, 6:8] = np.column_stack([columns, rows]) @ grid[:, :2].T + grid[:, 2]
        return Look(matches, logits, regridded(square, CLOSE_UP_STRIDE / 2), frame.camera)
