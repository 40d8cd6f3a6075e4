"""Where things lie: stacks, piles and loose objects, in a world whose floor is z = 0."""

import itertools

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from posecnn_ros.geometry.transforms import invert, move, rigid, turn
from posecnn_ros.objects.known import KnownObject

# Which of the box's axes points up, and the rotation that makes it so.
_STANDING = [turn((0, -np.pi / 2, 0)), turn((np.pi / 2, 0, 0)), np.eye(3)]


def yaw(angle: float) -> np.ndarray:
    cosine, sine = np.cos(angle), np.sin(angle)
    return np.array([(cosine, -sine, 0), (sine, cosine, 0), (0, 0, 1)])


def _flip(rng: np.random.Generator) -> np.ndarray:
    """One of the four turns that put a box back in its place."""
    return np.diag([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)][rng.integers(4)])


def _standing(rng: np.random.Generator, obj: KnownObject, steadiness: float) -> np.ndarray:
    """R_world_box with a side down: any side at steadiness 0, the broadest as it grows."""
    odds = obj.size**-steadiness
    return _STANDING[rng.choice(3, p=odds / odds.sum())]


def resting(rng: np.random.Generator, obj: KnownObject, steadiness: float) -> np.ndarray:
    """R_world_object for an object put down on one side of its box, facing anywhere."""
    R_world_box = yaw(rng.uniform(0, 2 * np.pi)) @ _standing(rng, obj, steadiness) @ _flip(rng)
    return R_world_box @ obj.T_object_box[:3, :3].T


def standing_up(rng: np.random.Generator, axis: str) -> np.ndarray:
    """R_world_object with the mesh's `axis`, x, y or z, about upright."""
    return yaw(rng.uniform(0, 2 * np.pi)) @ turn(rng.normal(0, 0.06, 3)) @ _STANDING["xyz".index(axis)]


def tumbled(rng: np.random.Generator) -> np.ndarray:
    return Rotation.from_quat(rng.normal(size=4)).as_matrix()


def stack(rng: np.random.Generator, obj: KnownObject, whole: bool = False) -> list[np.ndarray]:
    """T_world_object of a stack of one to four 3x3 units or a smaller grid, part cleared.

    Unless it is to be `whole`, what no camera could see is left out.
    """
    standing = _standing(rng, obj, steadiness=5)
    size = np.abs(standing) @ obj.size
    if size[0] < size[1]:
        standing, size = yaw(np.pi / 2) @ standing, size[[1, 0, 2]]
    shapes = [(3, 3), (3, 3), (3, 6), (3, 6), (6, 3), (6, 6), rng.integers(1, 5, 2), rng.integers(1, 7, 2)]
    counts = np.array(shapes[rng.integers(len(shapes))])
    layers = int(rng.integers(1, 5))
    heights = np.full(counts, layers)
    for _ in range(int(heights.size * rng.uniform(0, 1.3))):
        at = tuple(rng.integers(counts))
        heights[at] = max(heights[at] - 1, 0)
    heights.flat[rng.integers(heights.size)] = layers

    gap = obj.diameter * rng.uniform(0.004, 0.045) * rng.choice([1, 1, 1, 1, 1, 3])
    pitch = size[:2] + gap
    untidy = rng.uniform(0, 0.5) * gap
    bond = rng.choice([0, 0, 0, 0, 0.5]) * pitch[0]
    T_box_object = invert(obj.T_object_box)
    poses = []
    for at in itertools.product(*map(range, counts)):
        # The two top layers hide all else of a column that is walled in.
        walled = not whole and all(0 < i < n - 1 for i, n in zip(at, counts, strict=True))
        around = heights[at[0] - 1 : at[0] + 2, at[1] - 1 : at[1] + 2]
        for layer in range(max(around.min() - 2, 0) if walled else 0, heights[at]):
            x, y = (at - (counts - 1) / 2) * pitch + rng.uniform(-1, 1, 2) * untidy
            R = yaw(rng.uniform(-1, 1) * untidy / size[0]) @ standing @ _flip(rng)
            poses.append(rigid(R, (x + bond * (layer % 2), y, (layer + 0.5) * size[2])) @ T_box_object)
    return poses


def wall(rng: np.random.Generator, obj: KnownObject) -> list[np.ndarray]:
    """T_world_object of a wall being laid: courses with joints between, each half a length along from the last."""
    pitch = obj.size + obj.size[2] * rng.uniform(0.1, 0.35)
    last, poses = int(rng.integers(2, 6)), []
    for course in range(rng.integers(1, 6)):
        for place in range(last):
            at = np.array([place - 2 + course % 2 / 2, 0, course + 0.5]) * pitch + rng.normal(0, 0.004, 3) * obj.size
            poses.append(rigid(yaw(rng.normal(0, 0.01)) @ _flip(rng), at) @ invert(obj.T_object_box))
        last = max(last - int(rng.integers(2)), 1)
    return poses


class Heap:
    """A height map, on which things are lowered until they touch."""

    CELLS = 200

    def __init__(self, reach: float) -> None:
        self.cell = 2 * reach / self.CELLS
        self.heights = np.zeros((self.CELLS, self.CELLS), np.float32)

    def _cells(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple((points[:, :2] / self.cell + self.CELLS / 2).astype(int).clip(0, self.CELLS - 1).T)

    def add(self, points: np.ndarray) -> None:
        """Raise the map to a surface, given as samples in the world."""
        tops = np.zeros_like(self.heights)
        np.maximum.at(tops, self._cells(points), points[:, 2].astype(np.float32))
        self.heights = np.maximum(self.heights, cv2.morphologyEx(tops, cv2.MORPH_CLOSE, np.ones((3, 3))))

    def drop(self, surface: np.ndarray, tries: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """Lower a surface at each (rotation, xy) in turn, keep the lowest, and return its pose."""
        centre, poses = surface.mean(0), []
        for R, xy in tries:
            T = rigid(R, np.append(xy, 0) - R @ centre)
            points = move(T, surface)
            T[2, 3] += (self.heights[self._cells(points)] - points[:, 2]).max()
            poses.append(T)
        lowest = min(poses, key=lambda T: move(T, centre)[2])
        self.add(move(lowest, surface))
        return lowest
