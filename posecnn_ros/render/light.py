"""Light on what the camera sees.

Every light has a shadow map. Several weak lights with blurred shadows stand for the sky, which
darkens holes, seams and corners as ambient light does.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from posecnn_ros.compiled import helper, kernel
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import invert, look_at, unit
from posecnn_ros.render.raster import all_moved, cross, dot, plus, rasterise, ray, row

SHADOW_PIXELS = 384
HIGHLIGHTS = 3  # the lights that make them
SAME_SURFACE = 3.0  # pixel widths that the depth may step between neighbours that share their shade
ZERO, ONE = np.float32(0), np.float32(1)  # a plain number would turn the loops over a row into double precision


@dataclass(frozen=True)
class Lighting:
    directions: np.ndarray  # (n, 3) towards each light, in the world; the first few make highlights
    colours: np.ndarray  # (n, 3) linear
    softness: np.ndarray  # (n,) blur of each shadow, in shadow-map pixels
    ambient: np.ndarray  # (3,) light that reaches everywhere
    centre: np.ndarray  # (3,) and radius: the ball in which shadows fall
    radius: float


class Surfaces(NamedTuple):
    """What each pixel shows. Channels come before columns, so that a row is lit many pixels at a time."""

    depth: np.ndarray  # (h, w)
    albedo: np.ndarray  # (h, 3, w)
    normals: np.ndarray  # (h, 3, w) about unit length
    finish: np.ndarray  # (h, 2, w) gloss and polish


def lit(
    surfaces: Surfaces,
    points: np.ndarray,
    faces: np.ndarray,
    lighting: Lighting,
    camera: Camera,
    T_camera_world: np.ndarray,
) -> np.ndarray:
    """Radiance (h, w, 3). `points`, in the camera's frame, and `faces` cast the shadows."""
    far = 20 * lighting.radius
    middle, focal = (SHADOW_PIXELS - 1) / 2, SHADOW_PIXELS / 2 * far / lighting.radius
    lamp = Camera(focal, focal, middle, middle, SHADOW_PIXELS, SHADOW_PIXELS)
    T_lamp_camera = np.array(
        [look_at(lighting.centre + far * d, lighting.centre) for d in unit(lighting.directions)]
    ) @ invert(T_camera_world)
    shadows = np.array([rasterise(all_moved(T, points), faces, lamp)[0].ravel() for T in T_lamp_camera])
    lights = [np.asarray(a, np.float32) for a in (T_lamp_camera, lighting.colours, lighting.softness, lighting.ambient)]
    direct, shine, share = _gather(camera, surfaces, shadows, focal, far / focal, *lights)
    return _radiance(surfaces, direct, shine, _smoothed(share, surfaces.depth, SAME_SURFACE / camera.fx))


@kernel
def _gather(
    camera: Camera,
    surfaces: Surfaces,
    shadows: np.ndarray,
    focal: float,
    texel: float,
    T_lamp_camera: np.ndarray,
    colours: np.ndarray,
    softness: np.ndarray,
    ambient: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The light that each pixel would get if nothing cast shadows, its highlights, and the share that it does get."""
    direct, shine = np.empty_like(surfaces.albedo), np.zeros_like(surfaces.albedo)
    share = np.empty_like(surfaces.depth)
    spots, nudges = np.empty_like(direct[0]), np.empty_like(direct[0])
    facing, clear, reaching = np.empty_like(share[0]), np.empty_like(share[0]), np.empty_like(share[0])
    state = 12345
    for v in range(camera.height):
        normals = surfaces.normals[v]
        for u in range(camera.width):
            n = normals[0, u], normals[1, u], normals[2, u]
            p = plus((0.0, 0.0, 0.0), surfaces.depth[v, u], ray(camera, u, v))
            spots[0, u], spots[1, u], spots[2, u] = plus(p, texel, n)
            # A random step along the surface blurs the shadows, once neighbours have been averaged.
            state = (state * 1103515245 + 12345) & 0x7FFFFFFF
            step = ((state >> 7 & 255) - 127.5, (state >> 15 & 255) - 127.5, (state >> 23) - 127.5)
            nudges[0, u], nudges[1, u], nudges[2, u] = cross(n, step)
        direct[v, 0], direct[v, 1], direct[v, 2] = ambient[0], ambient[1], ambient[2]
        reaching[:] = ambient.sum()
        for light in range(len(colours)):
            T, blur = T_lamp_camera[light], np.float32(softness[light] * texel / 128)
            _shadow_test(clear, spots, nudges, blur, T, np.float32(focal), shadows[light], np.float32(0.3 * texel))
            x, y, z, power = -T[2, 0], -T[2, 1], -T[2, 2], colours[light].sum()
            for u in range(camera.width):
                facing[u] = max(normals[0, u] * x + normals[1, u] * y + normals[2, u] * z, ZERO)
                clear[u] *= facing[u]
                reaching[u] += clear[u] * power
            _add_light(direct[v], colours[light], facing)
            if light < HIGHLIGHTS:
                _highlights(clear, spots, normals, surfaces.finish[v], T)
                _add_light(shine[v], colours[light], clear)
        for u in range(camera.width):
            share[v, u] = reaching[u] / (direct[v, 0, u] + direct[v, 1, u] + direct[v, 2, u] + np.float32(1e-9))
    return direct, shine, share


@helper
def _add_light(sums: np.ndarray, colour: np.ndarray, strengths: np.ndarray) -> None:
    for channel in range(3):
        level = colour[channel]
        for u in range(len(strengths)):
            sums[channel, u] += level * strengths[u]


@kernel
def _shadow_test(
    clear: np.ndarray,
    spots: np.ndarray,
    nudges: np.ndarray,
    blur: Any,
    T: np.ndarray,
    focal: Any,
    shadow: np.ndarray,
    bias: Any,
) -> None:
    """Set `clear` to 1 where the lamp at T reaches a row's spots, and to 0 elsewhere."""
    across, down, along, shift = row(T, 0), row(T, 1), row(T, 2), (T[0, 3], T[1, 3], T[2, 3])
    texels, half = np.empty(len(clear), np.uint32), np.float32(SHADOW_PIXELS / 2)
    for u in range(len(clear)):
        p = plus((spots[0, u], spots[1, u], spots[2, u]), blur, (nudges[0, u], nudges[1, u], nudges[2, u]))
        z = dot(along, p) + shift[2]
        s, t = (dot(across, p) + shift[0]) * (focal / z), (dot(down, p) + shift[1]) * (focal / z)
        in_map = max(abs(s), abs(t)) < half - ONE
        texels[u] = np.int32(t + half if in_map else ZERO) * SHADOW_PIXELS + np.int32(s + half if in_map else ZERO)
        clear[u] = z - bias if in_map else ZERO
    for u in range(len(clear)):
        nearest = shadow[texels[u]]
        clear[u] = (nearest == 0) | (nearest >= clear[u])


@kernel
def _highlights(reach: np.ndarray, spots: np.ndarray, normals: np.ndarray, finish: np.ndarray, T: np.ndarray) -> None:
    """Turn how strongly the lamp at T reaches a row into the strength of its highlight."""
    away = row(T, 2)
    for u in range(len(reach)):
        p, n = (spots[0, u], spots[1, u], spots[2, u]), (normals[0, u], normals[1, u], normals[2, u])
        halfway = plus(away, ONE / np.sqrt(dot(p, p) + np.float32(1e-12)), p)
        off = ONE - dot(n, halfway) * dot(n, halfway) / (dot(halfway, halfway) * dot(n, n) + np.float32(1e-12))
        peak = ONE / (ONE + finish[1, u] * max(off, ZERO))
        reach[u] = min(np.float32(4) * reach[u], ONE) * finish[0, u] * peak * peak


@kernel
def _smoothed(share: np.ndarray, depth: np.ndarray, step: float) -> np.ndarray:
    """The mean over each pixel's neighbours whose depth differs by less than the share `step`."""
    sums, counts, tolerance = share.copy(), np.ones_like(share), np.float32(step)
    for v in range(1, share.shape[0] - 1):
        total, count, own = sums[v, 1:-1], counts[v, 1:-1], depth[v, 1:-1]
        for dv, du in ((-1, 0), (-1, 1), (-1, 2), (0, 0), (0, 2), (1, 0), (1, 1), (1, 2)):
            values, depths = share[v + dv, du:], depth[v + dv, du:]
            for u in range(len(own)):
                same = np.float32(abs(depths[u] - own[u]) < tolerance * own[u])
                total[u] += same * values[u]
                count[u] += same
    return sums / counts


@kernel
def _radiance(surfaces: Surfaces, direct: np.ndarray, shine: np.ndarray, share: np.ndarray) -> np.ndarray:
    radiance = np.empty((*share.shape, 3), np.float32)
    for v in range(share.shape[0]):
        for u in range(share.shape[1]):
            for k in range(3):
                radiance[v, u, k] = surfaces.albedo[v, k, u] * direct[v, k, u] * share[v, u] + shine[v, k, u]
    return radiance
