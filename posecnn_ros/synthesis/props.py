"""Everything in a scene that is not a known object, and what all of it is made of."""

import colorsys
import itertools
from dataclasses import replace

import numpy as np

from posecnn_ros.geometry.transforms import move, rigid, turn, unit
from posecnn_ros.objects import shapes
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh import Mesh
from posecnn_ros.render.colour import GAMMA, Body, Lighting, Material
from posecnn_ros.synthesis.pictures import GRAINS, Pictures

_CUBE = shapes.cube()
_ARC = np.linspace(0, np.pi, 8)
_LOOP = np.linspace(0, 2 * np.pi, 7)
_BALL = shapes.lathe(np.stack([np.sin(_ARC), -np.cos(_ARC)], 1) / 2, 14)
_SOLIDS = [
    _CUBE,
    _CUBE,
    shapes.lathe(np.array([(0, -0.5), (0.5, -0.5), (0.5, 0.5), (0, 0.5)])),
    shapes.lathe(np.array([(0, -0.5), (0.5, -0.5), (0.5, 0.1), (0.15, 0.3), (0.15, 0.5), (0, 0.5)])),
    _BALL,
    shapes.lathe(np.stack([0.42 + 0.08 * np.cos(_LOOP), 0.15 * np.sin(_LOOP)], 1), 14),
]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def any_colour(rng: np.random.Generator) -> np.ndarray:
    """A linear colour: earthy, nearly grey, or anything, a third of the time each."""
    hue, saturation = [
        (rng.uniform(0.01, 0.14), rng.uniform(0.15, 0.75)),
        (rng.random(), rng.uniform(0, 0.15)),
        (rng.random(), rng.uniform(0.1, 0.95)),
    ][rng.integers(3)]
    return np.array(colorsys.hsv_to_rgb(hue, saturation, rng.uniform(0.3, 0.95))) ** GAMMA


def grainy(rng: np.random.Generator, colour: np.ndarray, scale: float, contrast: float = 0.7) -> Material:
    return Material(
        colour,
        texture=int(rng.choice(GRAINS)),
        contrast=rng.uniform(0, contrast),
        texture_size=scale * log_uniform(rng, 1, 6),
        gloss=rng.uniform(0, 0.3) * (rng.random() < 0.4),
    )


def printed(rng: np.random.Generator, pictures: Pictures, size: float) -> Material:
    colour = np.full(3, rng.uniform(0.2, 0.33))
    return Material(colour, pictures.any_picture(rng), 1.0, size, rng.random(), rng.uniform(0, 0.2))


def copy_of(rng: np.random.Generator, material: Material, spread: float) -> Material:
    """Another piece of the same stuff."""
    colour = material.colour * np.exp(spread * (rng.normal() + 0.2 * rng.normal(size=3)))
    return replace(material, colour=colour, texture_offset=2 * rng.random())


def block(size: np.ndarray, T_world_body: np.ndarray, material: Material) -> Body:
    return Body(Mesh(_CUBE.vertices * size, _CUBE.faces), T_world_body, material)


def ground(rng: np.random.Generator, pictures: Pictures, scale: float, busy: bool) -> list[Body]:
    """What everything stands on, its top at z = 0: a floor, a pallet, or a table with papers."""
    bodies, below = [], 0.0
    R = turn((0, 0, rng.uniform(0, np.pi) * rng.integers(2)))
    if not busy and rng.random() < 0.5:
        earthy = np.array(colorsys.hsv_to_rgb(*rng.uniform((0.06, 0.2, 0.4), (0.12, 0.6, 0.85)))) ** GAMMA
        wood = grainy(rng, earthy if rng.random() < 0.7 else any_colour(rng), scale)
        length, width, gap, thick = scale * rng.uniform((3.5, 0.25, 0.03, 0.05), (6, 0.55, 0.2, 0.12))
        count, below = int(scale * rng.uniform(3, 4.5) / (width + gap)), thick * rng.uniform(2, 6)
        for y in (np.arange(count) - (count - 1) / 2) * (width + gap):
            T = rigid(R, R @ (0, y, -thick / 2))
            bodies.append(block(np.array([length, width, thick]), T, copy_of(rng, wood, 0.1)))
        for x in np.array([-0.45, 0, 0.45]) * length:
            size = np.array([width, count * (width + gap), below - thick])
            bodies.append(block(size, rigid(R, R @ (x, 0, -(below + thick) / 2)), wood))
    if busy:
        for layer in range(rng.integers(0, 30)):
            size = scale * np.array([*rng.uniform(1, 3, 2), 0.001])
            T = rigid(turn((0, 0, rng.uniform(0, 7))), (*rng.normal(0, 3 * scale, 2), layer * size[2] / 2))
            bodies.append(block(size, T, printed(rng, pictures, size[0] * rng.uniform(0.7, 1.5))))
    floor = grainy(rng, any_colour(rng) * rng.uniform(0.4, 1), scale * 1.5, 1.0)
    if rng.random() < (0.6 if busy else 0.2):
        floor = printed(rng, pictures, scale * log_uniform(rng, 2, 12))
    return [*bodies, block(scale * np.array([200, 200, 1]), rigid(R, (0, 0, -below - scale / 2)), floor)]


def backdrop(rng: np.random.Generator, pictures: Pictures, scale: float, points: np.ndarray, away: np.ndarray) -> Body:
    """A wall some way behind the `points`, for a camera that stands in the direction `away`."""
    R = turn((0, 0, np.arctan2(away[1], away[0]) + rng.normal(0, 0.2)))
    behind = (points @ R[:, 0]).min() - scale * rng.uniform(1, 5)
    material = grainy(rng, any_colour(rng), 1.5 * scale, 1.0)
    if rng.random() < 0.6:
        material = printed(rng, pictures, scale * log_uniform(rng, 2, 10))
    return block(scale * np.array([0.1, 60, 16]), rigid(R, behind * R[:, 0]), material)


def bin_walls(rng: np.random.Generator, half: np.ndarray, scale: float) -> list[Body]:
    material, height = grainy(rng, any_colour(rng), scale, 0.3), scale * rng.uniform(0.4, 1.2)
    walls = []
    for axis, sign in itertools.product((0, 1), (-1, 1)):
        size, at = np.append(2 * half, height), np.array([0, 0, height / 2])
        size[axis], at[axis] = 0.03 * scale, sign * half[axis]
        walls.append(block(size, rigid(translation=at), material))
    return walls


def mortar(rng: np.random.Generator, obj: KnownObject, poses: list[np.ndarray]) -> list[Body]:
    """A bed under each object and a joint at one end, here and there squeezed out."""
    material, bodies = grainy(rng, np.full(3, rng.uniform(0.03, 0.5)) * rng.uniform(0.85, 1, 3), obj.diameter), []
    (length, width, height), untidy = obj.size, rng.uniform(0, 1)
    for centre in (move(T, obj.centre) for T in poses):
        for offset, size in (((0, 0, -0.6), (1.05, 0.95, 0.5)), ((-0.53, 0, -0.1), (0.1, 0.95, 1.0))):
            bodies.append(block(obj.size * size, rigid(translation=centre + obj.size * offset), material))
        for side in rng.choice([-1, 1], rng.poisson(4 * untidy)):
            bulge = Mesh(
                _BALL.vertices * rng.uniform((0.1, 0.2, 0.2), (0.7, 0.6, 0.6)) * (length, height, height), _BALL.faces
            )
            at = centre + np.array([rng.uniform(-0.5, 0.5) * length, side * width / 2, -0.65 * height])
            bodies.append(Body(bulge, rigid(turn(rng.normal(0, 0.08, 3)), at), material))
    return bodies


def distractor(rng: np.random.Generator, pictures: Pictures, like: KnownObject, stuff: Material) -> Body:
    """A simple solid at the origin, often in the colours of the object `like`."""
    solid = _SOLIDS[rng.integers(len(_SOLIDS))]
    size = like.diameter * log_uniform(rng, 0.25, 1.1) * np.exp(rng.normal(0, 0.35, 3))
    if solid is not _CUBE:
        size[1] = size[0]
    material, colours = grainy(rng, any_colour(rng), like.diameter), None
    choice = rng.random()
    if choice < 0.4:
        material = printed(rng, pictures, size.max() * rng.uniform(1, 2.5))
    elif choice < 0.75 and like.mesh.colours is not None:
        palette = like.mesh.colours[rng.integers(len(like.mesh.colours), size=2)]
        colours = palette[(rng.random(len(solid.vertices)) < rng.choice([0, 0.3])).astype(int)]
        material = replace(stuff, texture=pictures.any_picture(rng), contrast=rng.uniform(0, 0.5))
    elif choice < 0.5:
        material = copy_of(rng, stuff, 0.2)
    return Body(Mesh(solid.vertices * size, solid.faces, colours), np.eye(4), material)


def lighting(rng: np.random.Generator, centre: np.ndarray, radius: float) -> Lighting:
    """A sun or lamp, a sky of five patches, and some light bounced from everywhere."""
    bearings = rng.uniform(0, 2 * np.pi) + np.append(rng.uniform(0, 7, 2), np.arange(4) * np.pi / 2)
    elevations = np.radians([rng.uniform(20, 85), rng.uniform(65, 90), *rng.uniform(15, 50, 4)])
    directions = unit(np.stack([np.cos(bearings), np.sin(bearings), np.tan(elevations)], 1))
    sun, sky = np.exp(rng.normal(0, 0.16, (2, 3)))
    strengths = np.array([0.2, *rng.uniform(0.15, 0.45, 4)])
    colours = np.vstack([sun * log_uniform(rng, 0.1, 4), sky * strengths[:, None]])
    softness = np.array([log_uniform(rng, 0.5, 6), *rng.uniform(1.5, 5, 5)])
    ambient = colours.sum(0) * log_uniform(rng, 0.03, 0.35) * np.exp(rng.normal(0, 0.1, 3))
    return Lighting(directions, colours, softness, ambient, centre, radius)
