"""Write the shapes on which the general checkpoint is trained: plain and painted, boxy, turned and lumpy."""

import sys
from pathlib import Path

import numpy as np
import trimesh

from posecnn_ros.geometry.transforms import move, rigid, turn
from posecnn_ros.objects import shapes
from posecnn_ros.objects.mesh import Mesh
from posecnn_ros.objects.mesh_file import write_mesh

BOXES = [(200, 110, 30), (200, 60, 50), (120, 100, 80)]
PROFILES = [
    [(0, 0), (60, 0), (60, 30), (0, 30)],
    [(0, 0), (35, 0), (35, 120), (12, 160), (12, 190), (0, 190)],
    [(0, 0), (35, 0), (70, 60), (65, 60), (32, 6), (0, 6)],
    [(0, 0), (45, 0), (45, 25), (18, 25), (18, 130), (0, 130)],
]
LUMPS = 5


def lump(rng: np.random.Generator, rounded: bool) -> Mesh:
    """A body with a few limbs."""
    ball, parts = trimesh.creation.icosphere(2), []
    for limb in range(4):
        solid = Mesh(ball.vertices / 2, ball.faces) if rounded else shapes.cube()
        size = rng.uniform(20, 50, 3) * (2.2, 1, 1) if limb else rng.uniform(50, 120, 3)
        R = turn(rng.normal(size=3)) if rounded else np.roll(np.eye(3), rng.integers(3), 0)
        T = rigid(R, R @ (45 * bool(limb), 0, 0) + rng.uniform(-20, 20, 3))
        parts.append(move(T, solid.vertices * size))
    return Mesh(np.concatenate(parts), np.concatenate([solid.faces + i * len(solid.vertices) for i in range(4)]))


def painted(rng: np.random.Generator, mesh: Mesh) -> Mesh:
    vertices, faces = mesh.vertices, mesh.faces
    while len(faces) < 1200:
        vertices, faces = trimesh.remesh.subdivide(vertices, faces)[:2]
    waves = np.sin(vertices @ rng.normal(0, 0.04, (3, 3)) + rng.uniform(0, 7, 3)) + np.array([0.6, 0, 0])
    return Mesh(vertices, faces, rng.integers(20, 245, (3, 3), np.uint8)[waves.argmax(1)])


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    meshes = [Mesh(shapes.cube().vertices * size, shapes.cube().faces) for size in BOXES]
    meshes += [shapes.lathe(np.array(profile, float), 32) for profile in PROFILES]
    meshes += [lump(rng, rounded=number % 2 == 0) for number in range(LUMPS)]
    for number, mesh in enumerate(meshes, 1):
        write_mesh(Path(sys.argv[1]) / f"obj_{number:06d}.ply", painted(rng, mesh) if number % 5 in (0, 3) else mesh)
