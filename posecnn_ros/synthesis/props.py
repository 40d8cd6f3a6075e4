"""Everything in a scene that is not a known object, and what all of it is made of."""

import colorsys
import itertools
from dataclasses import replace

import numpy as np

from posecnn_ros.geometry.transforms import move, rigid, turn, unit
from posecnn_ros.objects import shapes
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh import Mesh
from posecnn_ros.render.colour import GAMMA, Body, Material
from posecnn_ros.render.light import Lighting
from posecnn_ros.synthesis.layouts import yaw
from posecnn_ros.synthesis.pictures import GRAINS, Pictures

_CUBE, _BALL = shapes.cube(), shapes.ball()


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
    polish = log_uniform(rng, 4, 150)
    return Material(
        colour,
        texture=int(rng.choice(GRAINS)),
        contrast=rng.uniform(0, contrast),
        texture_size=scale * log_uniform(rng, 1, 6),
        gloss=log_uniform(rng, 0.02, 0.3) * polish**0.35 * (rng.random() < 0.5),
        polish=polish,
    )


def printed(rng: np.random.Generator, pictures: Pictures, size: float) -> Material:
    colour = rng.uniform(0.15, 0.33) * np.exp(rng.normal(0, rng.choice([0, 0.5]), 3)).clip(0, 1.2)
    return Material(colour, pictures.any_picture(rng), 1.0, size, rng.random(), rng.uniform(0, 0.2))


def stuff_of(rng: np.random.Generator, obj: KnownObject) -> Material:
    """A bare mesh may have any colour. A painted one keeps its own, as far as a scan tells them: scans are pale."""
    if obj.mesh.colours is None:
        return grainy(rng, any_colour(rng), obj.diameter)
    tint = rng.uniform(0.45, 1.1) * np.exp(rng.normal(0, 0.13, 3))
    vividness = rng.uniform(0.8, 2) * np.exp(rng.normal(0, 0.25, 3))
    return replace(grainy(rng, tint, obj.diameter, 0.35), vividness=vividness)


def copy_of(rng: np.random.Generator, material: Material, spread: float) -> Material:
    """Another piece of the same stuff."""
    colour = material.colour * np.exp(spread * (rng.normal() + 0.2 * rng.normal(size=3)))
    return replace(material, colour=colour, texture_offset=2 * rng.random())


def block(size: np.ndarray, T_world_body: np.ndarray, material: Material) -> Body:
    return Body(Mesh(_CUBE.vertices * size, _CUBE.faces), T_world_body, material)


def ground(rng: np.random.Generator, pictures: Pictures, scale: float, busy: bool) -> list[Body]:
    """What everything stands on, its top at z = 0: a floor, a pallet, or a table with papers."""
    bodies, below = [], 0.0
    R = yaw(rng.uniform(0, np.pi) * rng.integers(2))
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
        for layer in range(rng.integers(0, 45)):
            size = scale * np.array([*rng.uniform(1, 3, 2), 0.001])
            T = rigid(yaw(rng.uniform(0, 7)), (*rng.normal(0, 2.2 * scale, 2), layer * size[2] / 2))
            bodies.append(block(size, T, printed(rng, pictures, size[0] * log_uniform(rng, 0.35, 1.4))))
    floor = grainy(rng, any_colour(rng) * rng.uniform(0.4, 1), scale * 1.5, 1.0)
    if rng.random() < (0.7 if busy else 0.2):
        floor = printed(rng, pictures, scale * log_uniform(rng, 1 if busy else 2, 10))
    return [*bodies, block(scale * np.array([200, 200, 1]), rigid(R, (0, 0, -below - scale / 2)), floor)]


def backdrop(rng: np.random.Generator, pictures: Pictures, scale: float, points: np.ndarray, away: np.ndarray) -> Body:
    """A wall some way behind the `points`, for a camera that stands in the direction `away`."""
    R = yaw(np.arctan2(away[1], away[0]) + rng.normal(0, 0.2))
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
