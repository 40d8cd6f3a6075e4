"""Lit, textured pictures of a set of bodies.

Every light has a shadow map. Several weak lights with blurred shadows stand for the sky, which
darkens holes, seams and corners as ambient light does.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from posecnn_ros.compiled import kernel
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import invert, look_at, move, unit
from posecnn_ros.objects.mesh import Mesh
from posecnn_ros.render.raster import (
    all_moved,
    cross,
    dot,
    moved,
    pixel,
    plus,
    rasterise,
    ray,
    rotated,
    row,
)

GAMMA = 2.2
SHADOW_PIXELS = 384
_LINEAR = ((np.arange(256) / 255) ** GAMMA).astype(np.float32)


@dataclass(frozen=True)
class Material:
    colour: np.ndarray = field(default_factory=lambda: np.full(3, 0.5))  # linear; tints the mesh's
    texture: int = 0
    contrast: float = 0.0  # 0 hides the texture, 1 multiplies by it in full
    texture_size: float = 1.0  # metres that one tile covers
    texture_offset: float = 0.0
    gloss: float = 0.0
    vividness: float = 1.0  # above 1 saturates the mesh's own colours


@dataclass(frozen=True)
class Body:
    mesh: Mesh
    T_world_body: np.ndarray
    material: Material


@dataclass(frozen=True)
class Lighting:
    directions: np.ndarray  # (n, 3) towards each light, in the world; the first makes highlights
    colours: np.ndarray  # (n, 3) linear
    softness: np.ndarray  # (n,) blur of each shadow, in shadow-map pixels
    ambient: np.ndarray  # (3,) light that reaches everywhere
    centre: np.ndarray  # (3,) and radius: the ball in which shadows fall
    radius: float


class Rendering(NamedTuple):
    radiance: np.ndarray  # (h, w, 3) float32, linear
    depth: np.ndarray  # (h, w) float32, 0 where empty
    body: np.ndarray  # (h, w) int32 index of the body seen, -1 where empty


def render_colour(
    bodies: Sequence[Body],
    lighting: Lighting,
    textures: np.ndarray,
    camera: Camera,
    T_camera_world: np.ndarray,
) -> Rendering:
    """Render `bodies`; `textures` is (n, side, side, 3) uint8 sRGB, with side a power of two."""
    meshes = [body.mesh for body in bodies]
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)], dtype=np.int32)
    faces = np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)])
    owner = np.repeat(np.arange(len(bodies), dtype=np.int32), [len(mesh.faces) for mesh in meshes])
    T_camera_body = T_camera_world @ np.array([body.T_world_body for body in bodies])
    points = np.concatenate([move(T, mesh.vertices) for T, mesh in zip(T_camera_body, meshes, strict=True)])
    paint = np.concatenate([_paint(body) for body in bodies])
    materials = np.array(
        [
            (m.texture, m.contrast, textures.shape[1] / m.texture_size, m.texture_offset, m.gloss)
            for m in (body.material for body in bodies)
        ],
        float,
    )

    far = 20 * lighting.radius
    middle, focal = (SHADOW_PIXELS - 1) / 2, SHADOW_PIXELS / 2 * far / lighting.radius
    lamp = Camera(focal, focal, middle, middle, SHADOW_PIXELS, SHADOW_PIXELS)
    T_lamp_camera = np.array(
        [look_at(lighting.centre + far * d, lighting.centre) for d in unit(lighting.directions)]
    ) @ invert(T_camera_world)
    shadows = np.array([rasterise(all_moved(T, points), faces, lamp)[0] for T in T_lamp_camera])

    depth, face_at = rasterise(points, faces, camera)
    albedo, normals, gloss = _surfaces(
        camera, depth, face_at, points, faces, paint, owner, np.linalg.inv(T_camera_body), materials, textures
    )
    radiance = _light(
        camera, depth, albedo, normals, gloss, lamp, T_lamp_camera, shadows,
        lighting.colours, lighting.softness, lighting.ambient, far / focal,
    )  # fmt: skip
    return Rendering(radiance, depth, np.append(owner, np.int32(-1))[face_at])


def _paint(body: Body) -> np.ndarray:
    """The linear colour of each vertex."""
    mesh, material = body.mesh, body.material
    if mesh.colours is None:
        return np.broadcast_to(material.colour, mesh.vertices.shape)
    own = _LINEAR[mesh.colours] + 1e-4
    grey = own.mean(1, keepdims=True)
    return material.colour * grey * (own / grey) ** material.vividness


@kernel
def _surfaces(
    camera: Camera,
    depth: np.ndarray,
    face_at: np.ndarray,
    points: np.ndarray,
    faces: np.ndarray,
    paint: np.ndarray,
    owner: np.ndarray,
    T_body_camera: np.ndarray,
    materials: np.ndarray,
    textures: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pixel's albedo, normal and gloss. Textures are cast along the body's nearest axis."""
    albedo = np.zeros((camera.height, camera.width, 3), np.float32)
    normals, gloss = np.zeros_like(albedo), np.zeros_like(depth)
    side, last = textures.shape[1], -1
    for v in range(camera.height):
        for u in range(camera.width):
            f = face_at[v, u]
            if f < 0:
                continue
            if f != last:
                last, body = f, owner[f]
                i, j, k = faces[f, 0], faces[f, 1], faces[f, 2]
                a, b, c = row(points, i), row(points, j), row(points, k)
                ea, eb, ec = cross(b, c), cross(c, a), cross(a, b)
                n = plus(plus(ea, 1.0, eb), 1.0, ec)
                n = plus((0.0, 0.0, 0.0), 1 / np.sqrt(dot(n, n)), n)
                volume = dot(a, ea)
                T = T_body_camera[body]
                nx, ny, nz = rotated(T, n)
                texture, contrast = int(materials[body, 0]), materials[body, 1]
                scale, offset = materials[body, 2], (materials[body, 3] + 4096.5) * side
            p = plus((0.0, 0.0, 0.0), depth[v, u], ray(camera, u, v))
            x, y, z = moved(T, p)
            if abs(nx) > max(abs(ny), abs(nz)):
                x = z
            elif abs(ny) > abs(nz):
                y = z
            s, t = int(x * scale + offset) & (2 * side - 1), int(y * scale + offset) & (2 * side - 1)
            s, t = min(s, 2 * side - 1 - s), min(t, 2 * side - 1 - t)
            wa, wb = dot(p, ea) / volume, dot(p, eb) / volume
            for channel in range(3):
                base = wa * paint[i, channel] + wb * paint[j, channel] + (1 - wa - wb) * paint[k, channel]
                texel = _LINEAR[textures[texture, t, s, channel]]
                albedo[v, u, channel] = base * (1 - contrast + contrast * 3 * texel)
            normals[v, u, 0], normals[v, u, 1], normals[v, u, 2] = n
            gloss[v, u] = materials[body, 4]
    return albedo, normals, gloss


@kernel
def _light(
    camera: Camera,
    depth: np.ndarray,
    albedo: np.ndarray,
    normals: np.ndarray,
    gloss: np.ndarray,
    lamp: Camera,
    T_lamp_camera: np.ndarray,
    shadows: np.ndarray,
    colours: np.ndarray,
    softness: np.ndarray,
    ambient: np.ndarray,
    texel: float,
) -> np.ndarray:
    """Diffuse light from every lamp that reaches a pixel, and the first lamp's highlight."""
    radiance = np.empty_like(albedo)
    irradiance = np.empty((camera.width, 3))
    spots, nudges = np.empty((camera.width, 3)), np.empty((camera.width, 3))
    shine = np.empty(camera.width)
    state = 12345
    for v in range(camera.height):
        for u in range(camera.width):
            n = row(normals[v], u)
            p = plus((0.0, 0.0, 0.0), depth[v, u], ray(camera, u, v))
            spots[u, 0], spots[u, 1], spots[u, 2] = plus(p, texel, n)
            # A random step along the surface blurs the shadows, once the camera has averaged it.
            state = (state * 1103515245 + 12345) & 0x7FFFFFFF
            step = ((state >> 7 & 255) - 127.5, (state >> 15 & 255) - 127.5, (state >> 23) - 127.5)
            nudges[u, 0], nudges[u, 1], nudges[u, 2] = cross(n, step)
            irradiance[u, 0], irradiance[u, 1], irradiance[u, 2] = ambient[0], ambient[1], ambient[2]
            shine[u] = 0.0
        for light in range(len(colours)):
            T, blur = T_lamp_camera[light], softness[light] * texel / 128
            towards = plus((0.0, 0.0, 0.0), -1.0, row(T, 2))
            for u in range(camera.width):
                n = row(normals[v], u)
                facing = dot(n, towards)
                if facing <= 0:
                    continue
                q = moved(T, plus(row(spots, u), blur, row(nudges, u)))
                s, t = pixel(lamp, q)
                in_map = 0 <= s < lamp.width - 1 and 0 <= t < lamp.height - 1
                if in_map and 0 < shadows[light, int(t + 0.5), int(s + 0.5)] < q[2] - 0.3 * texel:
                    continue
                for channel in range(3):
                    irradiance[u, channel] += facing * colours[light, channel]
                if light == 0 and gloss[v, u] > 0:
                    p = row(spots, u)
                    halfway = plus(towards, -1 / np.sqrt(dot(p, p)), p)
                    shine[u] = gloss[v, u] * (dot(n, halfway) ** 2 / dot(halfway, halfway)) ** 16
        for u in range(camera.width):
            for channel in range(3):
                lit = albedo[v, u, channel] * irradiance[u, channel]
                radiance[v, u, channel] = lit + shine[u] * colours[0, channel]
    return radiance
