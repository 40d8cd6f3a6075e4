"""Hough voting for object centres.

Each labelled cell votes along its direction, at the distance it predicts. Voting at one place on
the ray, not all along it, keeps a regular grid of copies from meeting at false centres.
"""

import math
from typing import NamedTuple

import numpy as np

from posecnn_ros.compiled import helper, kernel
from posecnn_ros.network.layout import (
    LOG_SIZE,
    LOG_SPREAD,
    OFFSET_UNIT,
    SIZE_UNIT,
    SPREAD_UNIT,
    STRIDE,
)

BIN = 4  # pixels
MARGIN = 64  # pixels outside the picture in which a centre may lie
MAX_INSTANCES = 256
MIN_CELLS = 4
MIN_AREA = 0.04  # of the squared diameter
# In object diameters:
MAX_OFFSET = 0.7  # no part of an object is further from its centre
CORE = 0.08  # votes this near a peak place it
REACH = 0.2  # votes this near join its mask
SIZE_GAP = 0.25  # a vote's log size may differ this much from its peak's


class Votes(NamedTuple):
    """The instances that the cells agree on. Lengths are in the network's input pixels."""

    cells: np.ndarray  # (rows, columns) int32: index of each cell's instance, or -1
    classes: np.ndarray  # (n,)
    centres: np.ndarray  # (n, 2)
    sizes: np.ndarray  # (n,) the object's diameter on the picture: focal * diameter / distance
    boxes: np.ndarray  # (n, 4) left, top, right, bottom of the visible part
    certainties: np.ndarray  # (n,) the mean probability that the instance's cells give their label
    pooled: np.ndarray  # (n, features) the mean over the instance's cells


@kernel
def vote(labels: np.ndarray, centres: np.ndarray, features: np.ndarray) -> Votes:
    """Group the cells of the network's three (rows, columns, channels) outputs into instances."""
    where, classes, ballots = _cast(labels, centres)
    peaks, peak_classes = _peaks(ballots, classes, labels.shape[0], labels.shape[1])

    cells = np.full(labels.shape[:2], -1, np.int32)
    pooled = np.zeros((len(peaks), features.shape[2]), np.float32)
    counts, certainties = np.zeros((len(peaks), 1), np.float32), np.zeros(len(peaks))
    boxes = np.empty((len(peaks), 4))
    boxes[:, :2], boxes[:, 2:] = 1e9, -1e9
    for i in range(len(ballots)):
        best, nearest = -1, REACH**2
        for k in range(len(peaks)):
            gap = _gap(ballots[i], peaks[k])
            if gap < nearest and peak_classes[k] == classes[i]:
                best, nearest = k, gap
        if best >= 0:
            y, x = where[i]
            cells[y, x] = best
            counts[best, 0] += 1
            certainties[best] += (
                1 / np.exp(labels[y, x] - labels[y, x, classes[i] + 1]).sum() - certainties[best]
            ) / counts[best, 0]
            for channel in range(features.shape[2]):
                pooled[best, channel] += features[y, x, channel]
            for axis, cell in enumerate((x, y)):
                boxes[best, axis] = min(boxes[best, axis], cell * STRIDE)
                boxes[best, axis + 2] = max(boxes[best, axis + 2], (cell + 1) * STRIDE)
    pooled /= np.maximum(counts, np.float32(1))
    return Votes(cells, peak_classes, peaks[:, :2].copy(), peaks[:, 2].copy(), boxes, certainties, pooled)


@helper
def _gap(ballot: np.ndarray, peak: np.ndarray) -> float:
    """The squared distance in diameters, or a large number if the two disagree on the size."""
    if abs(ballot[2] - peak[2]) > SIZE_GAP * peak[2]:
        return 1e9
    return ((ballot[0] - peak[0]) ** 2 + (ballot[1] - peak[1]) ** 2) / peak[2] ** 2


@kernel
def _cast(labels: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each voter's cell, its class, and its ballot: x, y, size and weight."""
    rows, columns = labels.shape[:2]
    where, classes = np.empty((rows * columns, 2), np.int64), np.empty(rows * columns, np.int64)
    ballots, count = np.empty((rows * columns, 4)), 0
    for y in range(rows):
        for x in range(columns):
            label = labels[y, x].argmax()
            if label == 0:
                continue
            dx, dy = centres[y, x, 0] * OFFSET_UNIT, centres[y, x, 1] * OFFSET_UNIT
            size = SIZE_UNIT * math.exp(centres[y, x, LOG_SIZE])
            if math.hypot(dx, dy) < MAX_OFFSET * size:
                spread = SPREAD_UNIT * math.exp(centres[y, x, LOG_SPREAD])
                where[count], classes[count] = (y, x), label - 1
                ballots[count] = (x + 0.5) * STRIDE + dx, (y + 0.5) * STRIDE + dy, size, 1 / (0.01 + spread)
                count += 1
    return where[:count], classes[:count], ballots[:count]


@kernel
def _peaks(ballots: np.ndarray, classes: np.ndarray, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Peaks (x, y, size) and their classes. The strongest goes first and takes its voters along."""
    tally = np.zeros(((rows * STRIDE + 2 * MARGIN) // BIN, (columns * STRIDE + 2 * MARGIN) // BIN))
    bins = np.floor((ballots[:, :2] + MARGIN) / BIN).astype(np.int64)
    free = (bins[:, 0] > 0) & (bins[:, 1] > 0) & (bins[:, 0] < tally.shape[1] - 1) & (bins[:, 1] < tally.shape[0] - 1)
    voters = [i for i in range(len(ballots)) if free[i]]
    for i in voters:
        tally[bins[i, 1] - 1 : bins[i, 1] + 2, bins[i, 0] - 1 : bins[i, 0] + 2] += ballots[i, 3]
    strength = np.zeros(len(ballots))
    for i in voters:
        strength[i] = tally[bins[i, 1], bins[i, 0]]

    peaks, peak_classes, count = np.empty((MAX_INSTANCES, 3)), np.empty(MAX_INSTANCES, np.int64), 0
    tried = np.zeros(len(ballots), np.bool_)
    for seed in np.argsort(-strength, kind="mergesort"):
        if tried[seed] or not free[seed] or count == MAX_INSTANCES:
            continue
        peak = peaks[count]
        peak[:] = ballots[seed, :3]
        near = [i for i in voters if free[i] and classes[i] == classes[seed] and _gap(ballots[i], peak) < REACH**2]
        for _ in range(3):
            x = y = size = total = 0.0
            for i in near:
                weight = ballots[i, 3] * max(1 - _gap(ballots[i], peak) / CORE**2, 1e-9)
                x, y, size = x + weight * ballots[i, 0], y + weight * ballots[i, 1], size + weight * ballots[i, 2]
                total += weight
            peak[:] = x / total, y / total, size / total
        core = [i for i in near if _gap(ballots[i], peak) < CORE**2]
        for i in core:
            tried[i] = True
        if len(core) >= max(MIN_CELLS, MIN_AREA * (peak[2] / STRIDE) ** 2):
            for i in near:
                free[i] = _gap(ballots[i], peak) > (1.5 * CORE) ** 2
            peak_classes[count] = classes[seed]
            count += 1
    return peaks[:count], peak_classes[:count]
