"""Things that a network must learn to ignore, and to see past."""

from dataclasses import replace

import numpy as np

from posecnn_ros.objects import shapes
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh import Mesh
from posecnn_ros.render.colour import Body, Material
from posecnn_ros.synthesis import layouts, props
from posecnn_ros.synthesis.pictures import Pictures

_LOOP = np.linspace(0, 2 * np.pi, 7)
_CUBE = shapes.cube()
_SOLIDS = [
    _CUBE,
    _CUBE,
    shapes.lathe(np.array([(0, -0.5), (0.5, -0.5), (0.5, 0.5), (0, 0.5)])),
    shapes.lathe(np.array([(0, -0.5), (0.5, -0.5), (0.5, 0.1), (0.15, 0.3), (0.15, 0.5), (0, 0.5)])),
    shapes.ball(),
    shapes.lathe(np.stack([0.42 + 0.08 * np.cos(_LOOP), 0.15 * np.sin(_LOOP)], 1), 14),
]
_SURFACES = [solid.sample(150)[0] for solid in _SOLIDS]


def distractor(
    rng: np.random.Generator, pictures: Pictures, like: KnownObject, stuff: Material
) -> tuple[Body, np.ndarray]:
    """A body at the origin, often in the colours of the object `like`; and points on its surface."""
    span = like.diameter * props.log_uniform(rng, 0.25, 0.95)
    mesh, surface = _assembly(rng, span, rng.choice([1, 1, 1, 3, 5, 8]))
    material, choice = props.grainy(rng, props.any_colour(rng) * rng.choice([0.2, 1, 1]), like.diameter), rng.random()
    if choice < 0.3:
        material = props.printed(rng, pictures, span * rng.uniform(1, 2.5))
    elif choice < 0.65 and like.mesh.colours is not None:
        palette = like.mesh.colours[rng.integers(len(like.mesh.colours), size=2)]
        mesh = replace(mesh, colours=palette[(rng.random(len(mesh.vertices)) < rng.choice([0, 0.3])).astype(int)])
        material = replace(stuff, texture=pictures.any_picture(rng), contrast=max(rng.uniform(-0.3, 0.5), 0))
    elif choice < 0.4:
        material = props.copy_of(rng, stuff, 0.2)
    return Body(mesh, np.eye(4), material), surface


def _assembly(rng: np.random.Generator, span: float, parts: int) -> tuple[Mesh, np.ndarray]:
    """A simple solid with smaller ones stuck on, such as rods and discs, for a ragged outline with gaps."""
    vertices, faces, surfaces = list[np.ndarray](), list[np.ndarray](), list[np.ndarray]()
    for kind in rng.integers(len(_SOLIDS), size=parts):
        size, R, at = span * np.exp(rng.normal(0, 0.35, 3)) / parts**0.2, np.eye(3), np.zeros(3)
        if surfaces:
            size *= np.exp(rng.uniform(-2, 0, 3))
            R, at = layouts.tumbled(rng) if rng.random() < 0.5 else R[rng.permutation(3)], rng.choice(surfaces[0])
            R = R * np.sign(np.linalg.det(R))
        if _SOLIDS[kind] is not _CUBE:
            size[1] = size[0]
        faces.append(_SOLIDS[kind].faces + sum(map(len, vertices)))
        vertices.append(_SOLIDS[kind].vertices * size @ R + at)
        surfaces.append(_SURFACES[kind][: 30 if surfaces else None] * size @ R + at)
    return Mesh(np.concatenate(vertices), np.concatenate(faces)), np.concatenate(surfaces)
