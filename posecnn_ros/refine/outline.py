"""From colour alone, pose a rounded object by the outline that the large surface network draws around it.

Among clutter the picture's edges belong to other things as often as to the object, which has no creases to add.
"""

import numpy as np

from posecnn_ros.refine.icp import FREE, align
from posecnn_ros.refine.inputs import Images, Instance, Shape
from posecnn_ros.refine.pnp import agreement_with
from posecnn_ros.refine.samples import PATCH_SIDE
from posecnn_ros.refine.score import edge_support
from posecnn_ros.render.patch import render_patch

PASSES = 2  # of alignment
# A logistic regression on synthetic scenes, from `clues` to the log odds that a pose is right.
WEIGHTS, BIAS = np.array([8.0, 3.5, 5.0, 5.0, 6.9, 0.26]), -16.2
ODDS, SCORES = (-10.0, -1.5, 3.0, 8.0), (0.0, 0.45, 0.6, 1.0)  # a pose is reported from 0.45, and a target from 0.6


def aligned_to(outline: Images, shape: Shape, T: np.ndarray, instance: Instance) -> np.ndarray:
    for _ in range(PASSES):
        T = align(outline, shape, T, instance, FREE)[0]
    return T


def outline_score(images: Images, outline: Images, shape: Shape, T: np.ndarray, instance: Instance) -> float:
    return float(np.interp(WEIGHTS @ clues(images, outline, shape, T, instance) + BIAS, ODDS, SCORES))


def clues(images: Images, outline: Images, shape: Shape, T: np.ndarray, instance: Instance) -> np.ndarray:
    """The label's certainty, the share that shows, the edges on the outline and on the picture, and the matches.

    Of the matches: the share that agrees with T, and the log of how many sure ones those amount to.
    """
    camera, matches = images.camera, instance.matches[:-1]  # the last is the vote
    patch = render_patch(shape.vertices, shape.faces, T, camera, PATCH_SIDE)
    pixels = np.argwhere(patch.depth > 0) * patch.step + (patch.top, patch.left)
    v, u = pixels[((pixels >= 0) & (pixels < (camera.height, camera.width))).all(1)].T
    shows = np.count_nonzero(images.owners[v, u] == instance.owner) / max(len(pixels), 1)
    edges = [edge_support(each, shape, T, patch, instance.owner) for each in (outline, images)]
    agreement = agreement_with(camera, shape, matches, T)
    return np.array([instance.certainty, shows, *edges, agreement, np.log(agreement * matches[:, 8].sum() + 0.05)])
