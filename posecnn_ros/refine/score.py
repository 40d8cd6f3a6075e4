"""How well a pose explains the picture."""

import numpy as np

from posecnn_ros.compiled import helper, kernel
from posecnn_ros.refine.edges import find_edges, pull
from posecnn_ros.refine.inputs import Images, Shape, depth_tolerance, inside
from posecnn_ros.refine.samples import PATCH_SIDE, edge_samples
from posecnn_ros.render.patch import render_patch
from posecnn_ros.render.raster import moved, pixel, row


@kernel
def evidence(images: Images, shape: Shape, T: np.ndarray, owner: int, area: float) -> np.ndarray:
    camera = images.camera
    patch = render_patch(shape.vertices, shape.faces, T, camera, PATCH_SIDE)
    total = owned = agree = behind = front_own = unclaimed = blind = 0.0
    for j in range(patch.depth.shape[0]):
        for i in range(patch.depth.shape[1]):
            z, u, v = patch.depth[j, i], patch.left + i * patch.step, patch.top + j * patch.step
            if z == 0 or not inside(camera, u, v):
                continue
            total += 1
            own, sensed = images.owners[v, u] == owner, images.depth[v, u]
            owned += own
            miss = (sensed - z) / depth_tolerance(z)
            if sensed == 0:
                blind += own
            elif abs(miss) < 1:
                agree += 1
                unclaimed += not own
            elif miss > 0:
                behind += 1
            else:
                front_own += own
    edges = edge_samples(images, shape, T, patch, owner)
    found = find_edges(images, edges, T, 6)
    on = off = 0.0
    for i in range(len(edges)):
        u, v = pixel(camera, moved(T, row(edges, i)))
        at = u * edges[i, 3] + v * edges[i, 4]
        on += min(pull(found[i], at, 2.5)[1], 1.0)
        off += (min(pull(found[i], at - 4, 2.5)[1], 1.0) + min(pull(found[i], at + 4, 2.5)[1], 1.0)) / 2
    return np.array(
        [total, owned, area / patch.step**2, agree, behind, front_own, unclaimed, blind, len(edges), on, off]
    )


@kernel
def score(images: Images, shape: Shape, T: np.ndarray, owner: int, area: float) -> float:
    total, owned, area, agree, behind, front_own, unclaimed, blind, n, on, off = evidence(images, shape, T, owner, area)
    seen = agree + 0.5 * blind
    fit = _ramp(seen / (seen + 2 * behind + front_own + 1), 0.3, 0.85)
    cover = _ramp(owned / area, 0.3, 0.85) if area else 1.0
    claimed = _ramp(1 - unclaimed / (agree + 1), 0.0, 0.75)
    shown = _ramp(max(owned, agree) / (total + 1), 0.0, 0.6) ** 0.5
    edges = _ramp((on - 0.5 * off) / (n + 10), -0.05, 0.6)
    return fit * cover * claimed * shown * edges


@helper
def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)
