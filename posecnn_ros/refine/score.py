"""How well a pose explains the picture, from 0 to 1.

The score is a product of tests, so that failing any one is enough. Each gives full marks at
about the level that a true pose reaches on a real sensor.
"""

import math

import numpy as np

from posecnn_ros.compiled import helper, kernel
from posecnn_ros.refine.edges import find_edges, pull
from posecnn_ros.refine.inputs import Images, Instance, Shape, centre_of, depth_tolerance, inside
from posecnn_ros.refine.pnp import agreement_with
from posecnn_ros.refine.samples import PATCH_SIDE, edge_samples
from posecnn_ros.render.patch import Patch, render_patch
from posecnn_ros.render.raster import dot, moved, pixel, plus, row

ON_EDGE, OFF_EDGE = 2.5, 4.0  # pixels
LARGE = 200.0  # pixels across an object, from which those two grow with it: up close, no real edge is sharp or straight
DEPTH_FIT = (0.35, 0.8)  # shares of agreeing readings that give no marks and full marks
DEPTH_STEP = 0.6  # what a step in depth counts for; it places an edge less finely than colour does


@kernel
def score(images: Images, shape: Shape, T: np.ndarray, instance: Instance) -> float:
    owner, area, certainty, matches = instance
    patch = render_patch(shape.vertices, shape.faces, T, images.camera, PATCH_SIDE)
    whole = voted = confirmed = contradicted = unvoted = 0.0
    normals = (0.0, 0.0, 0.0)
    for j in range(patch.depth.shape[0]):
        for i in range(patch.depth.shape[1]):
            z, u, v = patch.depth[j, i], patch.left + i * patch.step, patch.top + j * patch.step
            whole += z > 0
            if z == 0 or not inside(images.camera, u, v):
                continue
            own, sensed = images.owners[v, u] == owner, images.depth[v, u]
            miss = (sensed - z) / depth_tolerance(z)
            voted += own
            if sensed == 0:
                contradicted += 0.3 * own
            elif abs(miss) < 1:
                confirmed, unvoted = confirmed + 1, unvoted + (not own)
                normals = plus(normals, 1.0, row(shape.normals, patch.faces[j, i]))
            else:
                # Seeing through the object is impossible. Something in front may only be hiding it.
                contradicted += 2.0 if miss > 0 else 1.0 * own

    # Besides the network's certainty: depth agrees, the pose covers the votes, what shows of it was voted for,
    # enough of it shows, and its edges lie on the picture's.
    fits = _ramp(confirmed / (confirmed + contradicted + 1), *DEPTH_FIT) if images.has_depth else 1.0
    covers = _ramp(voted * patch.step**2 / area, 0.3, 0.85) if area else 1.0
    claimed = _ramp(1 - unvoted / (confirmed + 1), 0.4, 0.8)
    # One small face says little, even if all of it shows, so the measure is at least the broadest side.
    scale = images.camera.fx / patch.step / max(moved(T, centre_of(shape))[2], 0.01)
    shows = _ramp((confirmed if images.has_depth else voted) / max(whole, scale**2 * shape.broadest), 0.0, 0.55)
    edges = _ramp(edge_support(images, shape, T, patch, owner), -0.05, 0.6)
    # The more ways the confirmed surface faces, the less the pose rests on its edges.
    curved = _ramp(1 - math.sqrt(dot(normals, normals)) / confirmed, 0.0, 0.25) if confirmed else 0.0
    # With no depth to expose a look-alike, the network must be surer.
    sure = _ramp(certainty, 0.4, 0.9) if images.has_depth else _ramp(certainty, 0.75, 0.94)
    if len(matches) > 1:  # a close look is a second opinion, which must agree with the pose
        agreement = agreement_with(images.camera, shape, matches, T)
        sure = (math.sqrt(sure) if images.has_depth else sure) * _ramp(agreement, 0.3, 0.7)
    return sure * fits * covers * claimed * shows * edges ** (1 - 0.6 * curved)


@kernel
def edge_support(images: Images, shape: Shape, T: np.ndarray, patch: Patch, owner: int) -> float:
    """The mean strength of the picture's edges on the object's, less what texture gives beside them."""
    edges = edge_samples(images, shape, T, patch, owner)
    zoom = min(max(shape.diameter * images.camera.fx / max(moved(T, centre_of(shape))[2], 0.01) / LARGE, 1.0), 5.0)
    on, off = zoom * ON_EDGE, zoom * OFF_EDGE
    found, total = find_edges(images, edges, T, math.ceil(off + 2 * zoom)), 0.0
    for i in range(len(edges)):
        p, nu, nv = moved(T, row(edges, i)), edges[i, 3], edges[i, 4]
        (u, v), support = pixel(images.camera, p), 0.0
        for offset, weight in ((0.0, 1.0), (-off, -0.25), (off, -0.25)):
            support += weight * min(pull(found[i], u * nu + v * nv + offset, on)[1], 1.0)
        # An object on others of its colour may show no edge at all, but the depth steps down beside it.
        if inside(images.camera, u, v, off):
            one = images.depth[round(v + off * nv), round(u + off * nu)] - p[2]
            other = images.depth[round(v - off * nv), round(u - off * nu)] - p[2]
            tolerance = depth_tolerance(p[2])
            if abs(min(one, other)) < 1.5 * tolerance and max(one, other) > 3 * tolerance:
                support = max(support, DEPTH_STEP)
        total += support
    return total / (len(edges) + 10)


@helper
def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)
