"""Compose random scenes of known objects, and photograph them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import look_at, move
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.render.colour import Body, render_colour
from posecnn_ros.synthesis import layouts, props
from posecnn_ros.synthesis.distractors import distractor
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.synthesis.sensor import expose

CAMERA = Camera(615.0, 615.0, 319.5, 239.5, 640, 480)
DISTANCES = (2.0, 4.3, 9.0)  # in object diameters: nearest, likeliest, farthest
KINDS = ("stack", "wall", "pile", "clutter")


@dataclass(frozen=True)
class Staging:
    """What a user knows of how the objects will be seen."""

    distances: tuple[float, float, float] | None = None  # in metres, in the place of DISTANCES
    upright: str | None = None  # the axis of the meshes that mostly points up


@dataclass(frozen=True)
class World:
    """The first len(classes) bodies are known objects."""

    bodies: list[Body]
    classes: list[int]
    scale: float  # the main object's diameter
    kind: str = ""


@dataclass(frozen=True)
class Shot:
    """A synthetic picture and the truth about it."""

    colour: np.ndarray  # (h, w, 3) uint8
    depth: np.ndarray  # (h, w) float32, free of noise
    instances: np.ndarray  # (h, w) uint16: an object's index plus one, or 0
    camera: Camera
    classes: np.ndarray  # (n,) index into the synthesiser's objects
    T_camera_object: np.ndarray  # (n, 4, 4)
    up: np.ndarray  # (3,) in the camera's frame
    zoom: float = 1.0  # of the model's focal length, at which it is to be learned
    exhaustive: bool = True  # whether all that is not labelled is known to be background


class Synthesiser:
    def __init__(
        self,
        objects: Sequence[KnownObject],
        pictures: Pictures,
        rng: np.random.Generator,
        whole_stacks: bool = False,
        staging: Staging | None = None,
    ) -> None:
        self._staging = staging or Staging()
        self.objects, self.pictures, self.rng, self._whole_stacks = objects, pictures, rng, whole_stacks

    def shot(self, kind: str | None = None, camera: Camera = CAMERA) -> Shot:
        """A random scene of one of KINDS, from a random place above it."""
        rng, world, distances = self.rng, self.compose(kind), self._staging.distances
        low = rng.random() < {"wall": 0.7, "clutter": 0.3}.get(world.kind, 0.1)
        centres = np.array(
            [move(b.T_world_body, self.objects[c].centre) for b, c in zip(world.bodies, world.classes, strict=False)]
        )
        target = (centres.mean(0) + centres[rng.integers(len(centres))]) / 2 + rng.normal(0, 0.3 * world.scale, 3)
        target[2] = np.median(centres[:, 2]) if world.kind == "clutter" else centres[:, 2].max()
        tilt = np.radians(rng.uniform(62, 87) if low else 62 * rng.random() ** (0.6 if world.kind == "clutter" else 1))
        facing = world.kind == "wall" and rng.random() < 0.6  # a wall runs along x, and is mostly seen from the front
        bearing = rng.normal(np.pi / 2, 0.35) if facing else rng.uniform(0, 2 * np.pi)
        away = layouts.yaw(bearing) @ (np.sin(tilt), 0, np.cos(tilt))
        distance = np.exp(rng.triangular(*np.log(distances or np.multiply(DISTANCES, world.scale))))
        if low and rng.random() < 0.7:
            world = replace(
                world, bodies=[*world.bodies, props.backdrop(rng, self.pictures, world.scale, centres, away)]
            )
        backlit = 0.4 if low and world.kind != "clutter" else 0.12
        shrink, glare = 1.0, props.log_uniform(rng, 2, 25) if rng.random() < backlit else 1.0
        if not distances and rng.random() < (0.4 if world.kind == "wall" else 0.05):
            # From close by, as a frame looks once its depth has had it shrunk: the same size, in steep perspective.
            shrink = rng.uniform(0.3, 0.7)
            distance = max(shrink * distance, 1.1 * world.scale)
            camera = camera._replace(fx=shrink * camera.fx, fy=shrink * camera.fy)
        T_camera_world, bounce = look_at(target + distance * away, target), max(rng.uniform(-0.2, 0.5), 0)
        return replace(self.photograph(world, T_camera_world, camera, glare, bounce), zoom=shrink)

    def photograph(
        self, world: World, T_camera_world: np.ndarray, camera: Camera = CAMERA, glare: float = 1.0, bounce: float = 0.0
    ) -> Shot:
        """Light a world at random, and take its picture.

        Args:
            glare: brightens the last body, the floor or the backdrop. It burns out, and the objects go dark.
            bounce: the share of the light that takes its colour from the surroundings on the picture.
        """
        count = len(world.classes)
        lighting = props.lighting(self.rng, np.array([0, 0, 0.3 * world.scale]), 3.6 * world.scale)
        seen = render_colour(world.bodies, lighting, self.pictures.textures, camera, T_camera_world)
        instances = np.where(seen.body < count, seen.body + 1, 0).astype(np.uint16)
        poses = T_camera_world @ np.array([body.T_world_body for body in world.bodies])[:count]
        if bounce:
            around = cv2.GaussianBlur(seen.radiance[::8, ::8], (0, 0), 3) + 1e-6
            around = 1 - bounce + bounce * around / around.mean(2, keepdims=True)
            seen.radiance[:] *= cv2.resize(around, (camera.width, camera.height))
        if glare > 1:
            seen.radiance[seen.body == len(world.bodies) - 1] *= glare
        colour = expose(seen.radiance, self.rng.uniform(0.3, 1.15) * glare**0.45)
        return Shot(colour, seen.depth, instances, camera, np.array(world.classes), poses, T_camera_world[:3, 2])

    def compose(self, kind: str | None = None) -> World:
        rng = self.rng
        main = int(rng.integers(len(self.objects)))
        obj, scale = self.objects[main], self.objects[main].diameter
        odds = np.array((0.62, 0.14, 0.1, 0.14) if obj.boxy else (0.06, 0, 0.36, 0.58))
        kind = kind or rng.choice(KINDS, p=0.25 * odds + (0, 0, 0, 0.75) if self._staging.upright else odds)
        if kind == "clutter":  # which shows all the objects
            scale = float(np.sqrt(scale * np.mean([each.diameter for each in self.objects])))
        heap, half = layouts.Heap(7 * scale), scale * rng.uniform(0.9, 1.8, 2)
        stuffs = [props.stuff_of(rng, each) for each in self.objects]
        placed = getattr(self, f"_{kind}")(main, heap, half)
        spread = rng.uniform(0, 0.5 if kind == "wall" else 0.15)
        unlike = kind == "clutter" and rng.random() < 0.7  # more looks in one picture
        looks = [props.stuff_of(rng, self.objects[c]) if unlike else stuffs[c] for c, _ in placed]
        bodies = [
            Body(self.objects[c].mesh, T, props.copy_of(rng, look, spread))
            for (c, T), look in zip(placed, looks, strict=True)
        ]

        if kind == "wall" and rng.random() < 0.8:
            bodies += props.mortar(rng, obj, [T for _, T in placed])
        if kind == "pile" and rng.random() < 0.6:
            bodies += props.bin_walls(rng, half + 0.4 * scale, scale)
        for _ in range(rng.integers(8, 36) if kind == "clutter" else rng.integers(0, 9)):
            like = placed[rng.integers(len(placed))][0]
            body, surface = distractor(rng, self.pictures, self.objects[like], stuffs[like])
            R = layouts.tumbled(rng) if rng.random() < 0.3 else layouts.yaw(rng.uniform(0, 7))
            tries = [(R, xy) for xy in rng.normal(0, (1.7 if kind == "clutter" else 2.2) * scale, (2, 2))]
            bodies.append(replace(body, T_world_body=heap.drop(surface, tries)))
        bodies += props.ground(rng, self.pictures, scale, busy=rng.random() < (0.15 if kind == "stack" else 0.85))
        return World(bodies, [c for c, _ in placed], scale, kind)

    def _stack(self, main: int, heap: layouts.Heap, half: np.ndarray) -> list[tuple[int, np.ndarray]]:
        rng, obj = self.rng, self.objects[main]
        poses = layouts.stack(rng, obj, self._whole_stacks)
        heap.add(np.concatenate([move(T, obj.surface) for T in poses]))
        for _ in range(rng.choice([0, 0, 1, 1, 2, 3, 4])):
            tries = [(layouts.resting(rng, obj, 2.5), rng.uniform(-1.5, 1.5, 2) * half)]
            poses.append(heap.drop(obj.surface, tries))
        return [(main, T) for T in poses]

    def _wall(self, main: int, heap: layouts.Heap, half: np.ndarray) -> list[tuple[int, np.ndarray]]:
        poses = layouts.wall(self.rng, self.objects[main])
        heap.add(np.concatenate([move(T, self.objects[main].surface) for T in poses]))
        return [(main, T) for T in poses]

    def _pile(self, main: int, heap: layouts.Heap, half: np.ndarray) -> list[tuple[int, np.ndarray]]:
        rng, placed = self.rng, []
        for _ in range(rng.integers(5, 24)):
            c = main if rng.random() < 0.8 else int(rng.integers(len(self.objects)))
            tries = [(layouts.tumbled(rng), xy) for xy in rng.uniform(-half, half, (4, 2))]
            placed.append((c, heap.drop(self.objects[c].surface, tries)))
        return placed

    def _clutter(self, main: int, heap: layouts.Heap, half: np.ndarray) -> list[tuple[int, np.ndarray]]:
        rng, placed = self.rng, []
        steadiness = rng.choice([-5, -5, 2])  # people stand long things on end
        for c in [main, *rng.integers(len(self.objects), size=rng.integers(5, 20)).tolist()]:
            R = layouts.tumbled(rng) if rng.random() < 0.2 else layouts.resting(rng, self.objects[c], steadiness)
            if self._staging.upright and rng.random() < 0.75:
                R = layouts.standing_up(rng, self._staging.upright)
            tries = [(R, xy) for xy in rng.normal(0, half, (4, 2))]
            placed.append((c, heap.drop(self.objects[c].surface, tries)))
        return placed
