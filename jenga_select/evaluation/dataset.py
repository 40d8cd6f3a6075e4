"""JENGA's data: stacks seen from a spherical shell, with poses, masks, gravity and labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jenga_select.evaluation.labels import label
from jenga_select.selection.gravity import G
from posecnn_ros.frame import Detection, Frame, Scene
from posecnn_ros.geometry.transforms import look_at, move, turn
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.sources.bop_writer import Labelled
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.synthesis.scenes import Synthesiser
from posecnn_ros.synthesis.sensor import add_noise, stereo_depth

SPLITS = ("train", "val", "test")
VIEWS = 5  # of each stack
RADII = (3.1, 5.9)  # in diameters of the object
MAX_TILT = np.radians(60)  # from straight above
ROLL = 0.15  # radians, its standard deviation


@dataclass(frozen=True)
class Shard:
    """One scene folder. It depends on nothing but these values, so shards can be made anywhere, in any order."""

    split: str
    number: int
    images: int
    seed: int
    radii: Sequence[float] | None  # of the shell, in metres
    backgrounds: Sequence[Path]

    def frames(self, objects: Sequence[KnownObject]) -> Iterator[Labelled]:
        rng = np.random.default_rng([self.seed, SPLITS.index(self.split), self.number])
        pictures = Pictures.with_photos(rng, self.backgrounds) if self.backgrounds else Pictures.procedural(rng)
        synthesiser = Synthesiser(objects, pictures, rng, whole_stacks=True)
        for im_id in range(self.images):
            if im_id % VIEWS == 0:
                world = synthesiser.compose("stack")
                stacked = zip(world.bodies, world.classes, strict=False)
                middle = np.mean([move(body.T_world_body, objects[c].centre) for body, c in stacked], axis=0)
            # Evenly over the cap of the shell.
            height, radius = (
                rng.uniform(np.cos(MAX_TILT), 1),
                rng.uniform(*self.radii or np.multiply(RADII, world.scale)),
            )
            away = turn((0, 0, rng.uniform(0, 2 * np.pi))) @ (np.sqrt(1 - height**2), 0, height)
            shot = synthesiser.photograph(world, look_at(middle + radius * away, middle, rng.normal(0, ROLL)))
            depth = stereo_depth(rng, shot.depth, shot.camera)
            found = [Detection(objects[c], T, 1.0) for c, T in zip(shot.classes, shot.T_camera_object, strict=True)]
            frame = Frame(add_noise(rng, shot.colour, 0.02), depth, shot.camera)
            scene = Scene(found, shot.instances, depth, shot.camera)
            yield Labelled(im_id, frame, scene, G * shot.up, label(found, shot.up))
