"""Cut an object with no mesh out of a still camera's frames, by its depth against the empty scene."""

import itertools
import warnings
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from posecnn_ros.errors import InputError
from posecnn_ros.frame import Frame
from posecnn_ros.synthesis.cutouts import cut
from posecnn_ros.synthesis.scenes import CAMERA

EMPTY_FRAMES = 30  # that are averaged
LEAST_HEIGHT = 0.004  # metres
SIGMAS = 3.5  # of the depth's noise, that an object must stand out by
LEAST_AREA = 300  # pixels
BORDER = 12  # pixels: what reaches this near the picture's edge is an arm, or is cut off
SAME = 0.85  # the overlap with the last mask above which nothing new shows


class EmptyScene:
    def __init__(self, frames: Iterable[Frame]) -> None:
        kept = list(itertools.islice(frames, EMPTY_FRAMES))
        depths = np.array([_depth(frame) for frame in kept])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # some pixels never have a reading
            self._depth, self._camera = np.nanmedian(np.where(depths > 0, depths, np.nan), axis=0), kept[0].camera

    def mask(self, frame: Frame) -> np.ndarray | None:
        """Where the object is; None if there is none, or if a hand is on it."""
        if frame.camera != self._camera:
            raise InputError("the two recordings have different cameras or picture sizes")
        heights = np.where(_depth(frame) > 0, self._depth - _depth(frame), np.nan)
        relative = (heights / self._depth**2)[np.isfinite(heights)]  # a stereo camera's noise grows so
        if not len(relative) or np.nanmedian(np.abs(heights) / self._depth) > 0.01:
            raise InputError("the scene is not the empty one with an object in it; the camera must not move")
        noise = 1.48 * np.median(np.abs(relative)) * self._depth**2
        raised = (heights > np.maximum(SIGMAS * noise, LEAST_HEIGHT)).astype(np.uint8)
        joined = cv2.morphologyEx(raised, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
        _, pieces, facts, _ = cv2.connectedComponentsWithStats(joined)
        if len(facts) == 1 or facts[1:, cv2.CC_STAT_AREA].max() < LEAST_AREA:
            return None
        mask = pieces == 1 + facts[1:, cv2.CC_STAT_AREA].argmax()
        return mask if mask[BORDER:-BORDER, BORDER:-BORDER].sum() == mask.sum() else None

    def cutouts(self, frames: Iterable[Frame]) -> Iterator[np.ndarray]:
        """RGBA pictures of the object, one for each way it has lain, as large as the training camera would see it."""
        last = np.zeros(self._depth.shape, bool)
        for frame in frames:
            if (mask := self.mask(frame)) is not None and (mask & last).sum() < SAME * (mask | last).sum():
                last, zoom = mask, CAMERA.fx / frame.camera.fx
                picture = cut(frame.colour, _snapped(frame.colour, mask))[0]
                yield cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)


def _depth(frame: Frame) -> np.ndarray:
    if frame.depth is None:
        raise InputError("cutting out needs depth in every frame")
    return frame.depth


def _snapped(colour: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Depth is ragged at edges, so the colour settles a band along them."""
    rough, band = mask.astype(np.uint8), np.ones((7, 7), np.uint8)
    marks = np.select(
        [cv2.erode(rough, band) > 0, mask, cv2.dilate(rough, band) > 0], [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD]
    ).astype(np.uint8)
    left, top, width, height = cv2.boundingRect(cv2.dilate(rough, band, iterations=3))
    window = np.s_[top : top + height, left : left + width]
    models = np.zeros((2, 1, 65))
    marks[window] = cv2.grabCut(
        colour[window], marks[window].copy(), (0, 0, 0, 0), models[0], models[1], 2, cv2.GC_INIT_WITH_MASK
    )[0]
    snapped = (marks == cv2.GC_FGD) | (marks == cv2.GC_PR_FGD)
    return snapped if snapped.sum() > mask.sum() / 2 else mask  # or else it has the colour of what it lies on
