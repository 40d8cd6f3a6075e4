"""Find the picture's edges near an object's projected ones."""

import math

import numpy as np

from posecnn_ros.compiled import helper, kernel
from posecnn_ros.refine.inputs import Images, inside
from posecnn_ros.render.raster import moved, pixel, row

PEAKS = 4
STRONG = 0.05  # an edge counts in full when brightness changes by this share per pixel
FAINT = 0.1  # of STRONG: weaker edges are noise


@kernel
def find_edges(images: Images, samples: np.ndarray, T: np.ndarray, reach: int) -> np.ndarray:
    """(n, PEAKS, 2): the strongest edges within `reach` pixels along each sample's normal.

    Each is its position, as the dot product of a pixel on it with that normal, and a strength
    from 0 to 1. Only the part of the gradient that runs the same way as the model's counts.
    """
    found = np.zeros((len(samples), PEAKS, 2))
    profile, camera, all_dx, all_dy = np.empty(2 * reach + 3), images.camera, images.dx.ravel(), images.dy.ravel()
    for i in range(len(samples)):
        u, v = pixel(camera, moved(T, row(samples, i)))
        if not inside(camera, u, v):
            continue
        nu, nv = samples[i, 3], samples[i, 4]
        gain = 1 / (8 * STRONG * (images.grey[int(v), int(u)] + 30.0))
        # Stepping a whole pixel along the normal's main axis leaves one axis to interpolate.
        steep = abs(nv) > abs(nu)
        along, across = (camera.width, 1) if steep else (1, camera.width)
        stride = 1 / max(abs(nu), abs(nv))
        start = ((round(v) - v) / nv if steep else (round(u) - u) / nu) - (reach + 1) * stride
        for k in range(len(profile)):
            x, y = u + (start + k * stride) * nu, v + (start + k * stride) * nv
            profile[k] = 0.0
            if inside(camera, x, y, 1.0):
                whole, part = int(y + 0.5 if steep else x + 0.5), x if steep else y
                first = np.uintp(whole * along + int(part) * across)  # unsigned, which spares a test for wrapping
                second, part = first + np.uintp(across), part - int(part)
                dx = all_dx[first] * (1 - part) + all_dx[second] * part
                dy = all_dy[first] * (1 - part) + all_dy[second] * part
                profile[k] = gain * (abs(dx * nu + dy * nv) - 0.7 * abs(dy * nu - dx * nv))
        for k in range(len(profile) - 2):
            before, here, after = profile[k], profile[k + 1], profile[k + 2]
            if (here > FAINT) & (here > before) & (here >= after):
                weakest = 0
                for slot in range(1, PEAKS):
                    if found[i, slot, 1] < found[i, weakest, 1]:
                        weakest = slot
                strength = here / math.sqrt(here * here + 1)
                if strength > found[i, weakest, 1]:
                    summit = k + 1 + 0.5 * (before - after) / (before - 2 * here + after)
                    found[i, weakest, 0] = u * nu + v * nv + start + summit * stride
                    found[i, weakest, 1] = strength
    return found


@helper
def pull(found: np.ndarray, position: float, width: float) -> tuple[float, float]:
    """The mean gap from `position` to the edges found, and their total weight; both fade over `width`."""
    gap = total = 0.0
    for k in range(PEAKS):
        distance = found[k, 0] - position
        weight = found[k, 1] * max(1 - (distance / width) ** 2, 0.0) ** 2
        gap, total = gap + weight * distance, total + weight
    return gap / max(total, 1e-9), total
