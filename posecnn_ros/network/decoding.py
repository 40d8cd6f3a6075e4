"""From a cell's surface features to a point on the object."""

import math

import numpy as np

from posecnn_ros.compiled import kernel
from posecnn_ros.objects.codes import SPLITS

FAINT = 0.06  # a node less likely than this is not split further
REACH = 0.08  # diameters: nodes further from the likeliest leaf belong to another guess
FINE = 0.02  # diameters: a match that spreads this much counts half


@kernel
def decode(features: np.ndarray, bits: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """(n, 7) for n cells: the folded point, its normal, and a weight from 0 to 1.

    Where a bit is in doubt both halves are followed, and the point is the mean around the likeliest leaf.
    So it falls between leaves, and fine bits that the network cannot see add no noise.

    Args:
        bits: (SPLITS, features + 1) each node's weights, then its bias.
        parts: as codes.parts gives them.
    """
    decoded = np.zeros((len(features), 7))
    nodes, odds = np.empty(32, np.int64), np.empty(32)
    for i in range(len(features)):
        nodes[0], odds[0], waiting, leaf, mass, square = 1, 1.0, 1, 0, 0.0, 0.0
        while waiting:
            waiting -= 1
            node, likely = nodes[waiting], odds[waiting]
            if node < SPLITS and (leaf == 0 or likely > FAINT):
                logit = bits[node, -1]
                for k in range(features.shape[1]):
                    logit += bits[node, k] * features[i, k]
                surer, half = 1 / (1 + math.exp(-abs(logit))), 2 * node + (logit > 0)
                nodes[waiting], odds[waiting] = half ^ 1, likely * (1 - surer)
                nodes[waiting + 1], odds[waiting + 1] = half, likely * surer
                waiting += 2
                continue
            leaf, gap, length = leaf or node, parts[node, 6], parts[node, 6]
            for k in range(3):
                gap, length = gap + (parts[node, k] - parts[leaf, k]) ** 2, length + parts[node, k] ** 2
            if gap < REACH**2 or node == leaf:
                mass, square = mass + likely, square + likely * length
                for k in range(6):
                    decoded[i, k] += likely * parts[node, k]
        for k in range(6):
            decoded[i, k] /= mass
        variance = square / mass - decoded[i, 0] ** 2 - decoded[i, 1] ** 2 - decoded[i, 2] ** 2
        decoded[i, 6] = mass**2 / (1 + variance / FINE**2)
    return decoded
