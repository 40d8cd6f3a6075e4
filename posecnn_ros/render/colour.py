"""Lit, textured pictures of a set of bodies."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from posecnn_ros.compiled import kernel
from posecnn_ros.geometry.camera import Camera
from posecnn_ros.geometry.transforms import move
from posecnn_ros.objects.mesh import Mesh
from posecnn_ros.render.light import Lighting, Surfaces, lit
from posecnn_ros.render.raster import cross, dot, moved, plus, rasterise, ray, rotated, row

GAMMA = 2.2
SMOOTH = 0.8  # the cosine from a vertex's normal to its faces', below which it lies on a crease
_LINEAR = ((np.arange(256) / 255) ** GAMMA).astype(np.float32)


@dataclass(frozen=True)
class Material:
    colour: np.ndarray = field(default_factory=lambda: np.full(3, 0.5))  # linear; tints the mesh's
    texture: int = 0
    contrast: float = 0.0  # 0 hides the texture, 1 multiplies by it in full
    texture_size: float = 1.0  # metres that one tile covers
    texture_offset: float = 0.0
    gloss: float = 0.0  # the brightness of highlights
    polish: float = 16.0  # and their sharpness
    vividness: np.ndarray | float = 1.0  # above 1 saturates the mesh's own colours; one for each channel shifts the hue


@dataclass(frozen=True)
class Body:
    mesh: Mesh
    T_world_body: np.ndarray
    material: Material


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
            (m.texture, m.contrast, textures.shape[1] / m.texture_size, m.texture_offset, m.gloss, m.polish)
            for m in (body.material for body in bodies)
        ],
        float,
    )

    depth, face_at = rasterise(points, faces, camera)
    surfaces = _surfaces(
        camera, depth, face_at, points, faces, paint, owner, np.linalg.inv(T_camera_body), materials, textures
    )
    radiance = lit(Surfaces(depth, *surfaces), points, faces, lighting, camera, T_camera_world)
    return Rendering(radiance, depth, np.append(owner, np.int32(-1))[face_at])


def _paint(body: Body) -> np.ndarray:
    """The linear colour of each vertex."""
    mesh, material = body.mesh, body.material
    if mesh.colours is None:
        return np.broadcast_to(material.colour, mesh.vertices.shape)
    own = _LINEAR[mesh.colours] + np.float32(1e-4)
    grey = own @ np.full((3, 1), 1 / 3, np.float32)
    return material.colour * grey * (own / grey) ** np.asarray(material.vividness, np.float32)


@kernel
def _vertex_normals(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Zero on a crease, where each face keeps its own."""
    normals, own = np.zeros_like(points), np.empty((len(faces), 3))
    for f in range(len(faces)):
        a = row(points, faces[f, 0])
        n = cross(plus(row(points, faces[f, 1]), -1.0, a), plus(row(points, faces[f, 2]), -1.0, a))
        own[f, 0], own[f, 1], own[f, 2] = n
        for i in faces[f]:
            normals[i, 0], normals[i, 1], normals[i, 2] = plus(row(normals, i), 1.0, n)
    for i in range(len(points)):
        n = row(normals, i)
        normals[i, 0], normals[i, 1], normals[i, 2] = plus((0.0, 0.0, 0.0), 1 / np.sqrt(dot(n, n) + 1e-60), n)
    for f in range(len(faces)):
        least = SMOOTH * np.sqrt(dot(row(own, f), row(own, f)))
        for i in faces[f]:
            if dot(row(normals, i), row(own, f)) < least:
                normals[i] = 0
    return normals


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
    """The rest of Surfaces. Textures are cast along the body's nearest axis."""
    albedo = np.zeros((camera.height, 3, camera.width), np.float32)
    normals, finish = np.zeros_like(albedo), np.zeros((camera.height, 2, camera.width), np.float32)
    side, last, smooth = textures.shape[1], -1, _vertex_normals(points, faces)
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
                na, nb, nc = row(smooth, i), row(smooth, j), row(smooth, k)
                na, nb = plus(na, 1 - dot(na, na), n), plus(nb, 1 - dot(nb, nb), n)
                nc, volume = plus(nc, 1 - dot(nc, nc), n), dot(a, ea)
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
            # On a face seen edge-on, the depth's rounding puts the point far outside it.
            wa = min(max(dot(p, ea) / volume, 0.0), 1.0)
            wb = min(max(dot(p, eb) / volume, 0.0), 1 - wa)
            for channel in range(3):
                base = wa * paint[i, channel] + wb * paint[j, channel] + (1 - wa - wb) * paint[k, channel]
                texel = _LINEAR[textures[texture, t, s, channel]]
                albedo[v, channel, u] = base * (1 - contrast + contrast * 3 * texel)
            blend = plus(plus(plus((0.0, 0.0, 0.0), wa, na), wb, nb), 1 - wa - wb, nc)
            normals[v, 0, u], normals[v, 1, u], normals[v, 2, u] = blend
            finish[v, 0, u], finish[v, 1, u] = materials[body, 4], materials[body, 5]
    return albedo, normals, finish
