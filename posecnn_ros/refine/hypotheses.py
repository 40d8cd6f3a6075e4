"""Refine several guesses at an object's pose, and keep the one that explains the picture best."""

import numpy as np

from posecnn_ros.compiled import kernel
from posecnn_ros.refine.icp import FREE, align
from posecnn_ros.refine.inputs import Images, Instance, Shape, centre_of
from posecnn_ros.refine.least_squares import nudge
from posecnn_ros.refine.score import score
from posecnn_ros.render.raster import dot, moved, plus

CONVINCING = 0.8  # a score that ends the search
HOPELESS = 0.1  # and one that no perturbation will rescue
LEASH = 0.07  # diameters that perturbations may take a pose in all, or it would walk off to a neighbour
# Rotation vectors in radians and shifts in diameters, in the camera's axes.
PERTURBATIONS = np.array(
    [
        (0, 0, 0, 0, 0, 0),
        (0, 0, 0.17, 0, 0, 0),
        (0, 0, -0.17, 0, 0, 0),
        (0, 0, 0, 0, 0.05, 0),
        (0, 0, 0, 0, -0.05, 0),
        (0, 0, 0, 0.05, 0, 0),
        (0, 0, 0, -0.05, 0, 0),
        (0.25, 0, 0, 0, 0, 0),
        (-0.25, 0, 0, 0, 0, 0),
        (0, 0.25, 0, 0, 0, 0),
        (0, -0.25, 0, 0, 0, 0),
    ]
)


@kernel
def best_pose(
    images: Images, shape: Shape, guesses: np.ndarray, perturbations: int, instance: Instance
) -> tuple[np.ndarray, float]:
    """Try `guesses` (n, 4, 4) in order, then perturbations of the best so far, until one convinces."""
    best, best_score, home = guesses[0].copy(), -1.0, (0.0, 0.0, 0.0)
    for attempt in range(len(guesses) + min(perturbations, len(PERTURBATIONS))):
        if attempt < len(guesses):
            T = guesses[attempt].copy()
        elif best_score < HOPELESS:
            break
        else:
            T, twist = best.copy(), PERTURBATIONS[attempt - len(guesses)].copy()
            for axis in range(3, 6):
                twist[axis] *= shape.diameter
            nudge(T, twist, moved(T, centre_of(shape)))
        T = align(images, shape, T, instance, FREE.copy())[0]
        strayed = plus(moved(T, centre_of(shape)), -1.0, home)
        if attempt >= len(guesses) and dot(strayed, strayed) > (LEASH * shape.diameter) ** 2:
            continue
        found = score(images, shape, T, instance)
        if found > best_score:
            best, best_score = T, found
            home = moved(T, centre_of(shape)) if attempt < len(guesses) else home
        if best_score >= CONVINCING:
            break
    return best, best_score
