"""An endless stream of training batches, cut from synthetic shots and from any labelled frames."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch.utils.data import IterableDataset, get_worker_info

from posecnn_ros.network.losses import Batch
from posecnn_ros.network.surface import CloseUps
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.synthesis.scenes import Shot, Synthesiser
from posecnn_ros.training import close_ups, crops

POOL = 192  # shots kept for cutting; each step replaces one


class Step(NamedTuple):
    crops: Batch | None
    close_ups: CloseUps | None


@dataclass
class Batches(IterableDataset[Step]):
    objects: Sequence[KnownObject]
    pictures: Pictures
    seed: Sequence[int]
    crops: int  # in each step
    close_ups: int
    planes: np.ndarray  # of each object's surface codes
    real: Sequence[Callable[[], Shot]] = ()
    real_share: float = 0.0

    def __iter__(self) -> Iterator[Step]:
        worker = get_worker_info()
        rng = np.random.default_rng([*self.seed, worker.id if worker else 0])
        synthesiser = Synthesiser(self.objects, self.pictures, rng)
        pool: list[Shot] = []

        def cut(how: Callable, count: int) -> list:
            return [how(rng, pool[i], self.objects, self.pictures) for i in rng.integers(len(pool), size=count)]

        while True:
            # A young pool fills faster, or its first shots would be seen far too often.
            for _ in range(1 if len(pool) == POOL else 4):
                real = self.real and rng.random() < self.real_share
                make = self.real[int(rng.integers(len(self.real)))] if real else synthesiser.shot
                pool = [*pool[1 - POOL :], make()]
            yield Step(
                crops.collate(cut(crops.cut, self.crops)) if self.crops else None,
                close_ups.collate(cut(close_ups.frame_one, self.close_ups), self.planes) if self.close_ups else None,
            )
