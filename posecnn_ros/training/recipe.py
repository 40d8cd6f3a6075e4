"""What a user asks of a training run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from posecnn_ros.errors import InputError
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.model import FOCAL, GENERAL
from posecnn_ros.synthesis.scenes import DISTANCES, Staging

IMAGENET = Path("imagenet")
REACH = (0.8, 18.0)  # diameters from the camera; from further off, a D435i gives an object too few pixels


@dataclass(frozen=True, kw_only=True)
class Recipe:
    minutes: float
    backgrounds: Sequence[Path] = ()
    start: Path | None = None  # a model whose weights to begin with, or IMAGENET
    network: str = "default"
    only: str | None = None  # "posecnn" or "surface": the other stage stays as it is in `start`
    average: bool = False  # end midway between the trained weights and those of `start`
    rotation_loss: str = "pose"
    distance: Sequence[float] | None = None  # metres from the camera: one, or the least and the most
    upright: str | None = None  # the axis of the meshes that mostly points up
    real: Sequence[Path] = ()
    cutouts: Sequence[Path] = ()
    real_share: float = 0.5
    keep_meshes: bool = True
    seed: int = 0

    @property
    def start_model(self) -> Path | None:
        start = self.start or (IMAGENET if self.network == "paper" else GENERAL)
        return None if start == IMAGENET else start

    @property
    def distances(self) -> tuple[float, float, float] | None:
        """The nearest, the likeliest and the farthest."""
        if not self.distance:
            return None
        likeliest = float(np.exp(np.log(self.distance).mean()))
        return min(*self.distance, likeliest / 1.3), likeliest, max(*self.distance, likeliest * 1.3)

    @property
    def staging(self) -> Staging:
        return Staging(self.distances, self.upright)

    def focal(self, objects: Sequence[KnownObject]) -> float:
        """At which the objects, at the working distance, have the size on the picture that suits the network."""
        if not self.distances or not objects:
            return FOCAL
        diameter = float(np.mean([obj.diameter for obj in objects]))
        if not REACH[0] <= self.distances[1] / diameter <= REACH[1]:
            low, high = np.multiply(REACH, diameter)
            raise InputError(f"--distance is in metres, and for objects of this size must be {low:.2g} to {high:.2g}")
        return round(min(FOCAL * self.distances[1] / (DISTANCES[1] * diameter), 2 * FOCAL))
