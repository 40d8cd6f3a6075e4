"""An endless stream of training batches, cut from synthetic shots, labelled frames and collages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from posecnn_ros.network.losses import Batch
from posecnn_ros.network.surface import CloseUps
from posecnn_ros.objects.model import Catalogue
from posecnn_ros.sources.stored import StoredFrame
from posecnn_ros.synthesis.pasting import Paster
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.synthesis.scenes import Shot, Staging, Synthesiser
from posecnn_ros.training import close_ups, crops
from posecnn_ros.training.real import as_shot, collage_as_shot

POOL = 192  # shots kept for cutting


class Portions(NamedTuple):
    """How much goes into each step."""

    shots: int  # new to the pool
    crops: int
    close_ups: int


class Step(NamedTuple):
    crops: Batch | None
    close_ups: CloseUps | None


@dataclass
class Batches(IterableDataset[Step]):
    catalogue: Catalogue
    pictures: Pictures
    seed: Sequence[int]
    portions: Portions
    planes: np.ndarray  # of each class's surface codes
    staging: Staging | None = None
    frames: Sequence[StoredFrame] = ()
    paster: Paster | None = None
    real_share: float = 0.0  # of frames and collages together

    def served(self, workers: int, pinned: bool = False) -> Iterator[Step]:
        """The stream, made by `workers` other processes or, with none, by this one."""
        if workers:
            cv2.setNumThreads(1)  # a forked worker would wait for ever on threads that it did not inherit
        return iter(DataLoader(self, None, num_workers=workers, pin_memory=pinned))

    def __iter__(self) -> Iterator[Step]:
        worker, shapes, focal = get_worker_info(), self.catalogue.shapes, self.catalogue.focal
        rng = np.random.default_rng([*self.seed, worker.id if worker else 0])
        synthesiser = Synthesiser(shapes, self.pictures, rng, staging=self.staging)
        pool: list[close_ups.Framer] = []

        def some(count: int) -> list[close_ups.Framer]:
            return [pool[i] for i in rng.integers(len(pool), size=count)]

        while True:
            # A young pool fills faster, or its first shots would be seen far too often.
            for _ in range(max(self.portions.shots, 1 if len(pool) == POOL else 4)):
                pool = [*pool[1 - POOL :], close_ups.Framer(self._shot(rng, synthesiser), shapes)]
            wide = [crops.cut(rng, each.shot, shapes, self.pictures, focal) for each in some(self.portions.crops)]
            close = [each.take(rng, self.pictures) for each in some(self.portions.close_ups)]
            yield Step(crops.collate(wide) if wide else None, close_ups.collate(close, self.planes) if close else None)

    def _shot(self, rng: np.random.Generator, synthesiser: Synthesiser) -> Shot:
        if not self.catalogue.objects or rng.random() < self.real_share:
            if self.paster and (not self.frames or rng.random() < 0.5):
                return collage_as_shot(self.paster.collage(rng), self.catalogue)
            if self.frames:
                return as_shot(self.frames[int(rng.integers(len(self.frames)))], self.catalogue)
        return synthesiser.shot()
