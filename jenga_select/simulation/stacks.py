"""Random stacks for the simulated cell."""

import itertools

import numpy as np

from jenga_select.arm.cell import Cell
from posecnn_ros.geometry.transforms import rigid, turn

GAPS = (0.002, 0.010)
COUNTS = (9, 36)


def random_stack(
    rng: np.random.Generator, cell: Cell, size: np.ndarray, count: int, room: float = 0.0
) -> list[np.ndarray]:
    """T_base_box of `count` objects: layers of 3x3 with the top one part cleared, and up to two loose on top.

    `room` widens the gaps between the long sides, for jaws.
    """
    loose = int(rng.integers(3)) if count >= 11 else int(count > 3)
    full, rest = divmod(count - loose, 9)
    columns = list(itertools.product(range(3), repeat=2))
    heights = np.full((3, 3), full)
    heights.flat[rng.permutation(9)[:rest] if full else [4, 3, 1, 0, 5, 2, 7, 6, 8][:rest]] += 1

    # Each object may lie up to `play` off its row and column, and the gaps still keep within GAPS.
    play = rng.uniform(0, 0.0015)
    gaps = rng.uniform(GAPS[0] + 2 * play, GAPS[1] - 2 * play, (2, 2)) + np.array([[0], [room]])
    lines = np.array([(-size[i] - gaps[i, 0], 0, size[i] + gaps[i, 1]) for i in (0, 1)])
    poses = []
    for i, j in columns:
        for layer in range(heights[i, j]):
            x, y, yaw = rng.uniform(-play / 2, play / 2, 3) / (1, 1, size[0] / 2)
            poses.append(rigid(turn((0, 0, yaw)), (lines[0, i] + x, lines[1, j] + y, (layer + 0.5) * size[2])))

    # A loose one lies turned on one of the highest columns, near enough to its middle not to tip.
    tops = [column for column in columns if heights[column] == heights.max()]
    taken: list[np.ndarray] = []
    for index in rng.permutation(len(tops)):
        i, j = tops[index]
        at = np.array([lines[0, i], lines[1, j]]) + rng.uniform(-0.2, 0.2, 2) * size[:2]
        if len(taken) < loose and all(np.linalg.norm(at - other) > np.hypot(*size[:2]) + room for other in taken):
            taken.append(at)
            poses.append(rigid(turn((0, 0, rng.uniform(0, np.pi))), (*at, (heights.max() + 0.5) * size[2])))
    if len(poses) < count:  # no room for the second loose one
        return random_stack(rng, cell, size, count, room)

    low, high, _ = cell.region
    middle = (*((low + high)[:2] / 2 + rng.uniform(-0.03, 0.03, 2)), low[2])
    T_base_stack = rigid(turn((0, 0, np.pi / 2 + rng.uniform(-0.2, 0.2))), middle)
    return [T_base_stack @ T for T in poses]
