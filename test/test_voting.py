import numpy as np

from posecnn_ros.network import layout
from posecnn_ros.network.voting import vote


def grid_of_copies(rng, noise):
    """What a network would say of 6 x 8 touching objects, each 9 by 5 cells. The left half is of a second class."""
    rows, columns = np.mgrid[:40, :54]
    truth = rows // 5 * 6 + columns // 9
    centres = np.stack([np.arange(48) % 6 * 9 + 4.5, np.arange(48) // 6 * 5 + 2.5], 1) * layout.STRIDE
    offsets = centres[truth] - (np.stack([columns, rows], -1) + 0.5) * layout.STRIDE + rng.normal(0, noise, (40, 54, 2))
    branch = np.zeros((40, 54, 4), np.float32)
    branch[..., layout.OFFSET], branch[..., layout.LOG_SIZE] = (
        offsets / layout.OFFSET_UNIT,
        np.log(85 / layout.SIZE_UNIT),
    )
    labels = np.eye(3, dtype=np.float32)[1 + (columns < 27)]
    return truth, centres, (labels, branch, truth[..., None].astype(np.float32))


def test_four_dozen_touching_copies_come_apart(rng):
    truth, centres, outputs = grid_of_copies(rng, noise=3.0)
    votes = vote(*outputs)
    which = votes.pooled[:, 0].round().astype(int)
    assert sorted(which) == list(range(48))
    assert np.abs(votes.centres - centres[which]).max() < 3
    assert (which[votes.cells] == truth).mean() > 0.99
    assert np.array_equal(votes.boxes, np.hstack([centres[which] - (36, 20), centres[which] + (36, 20)]))
    assert np.allclose(votes.sizes, 85)
    assert np.allclose(votes.certainties, np.e / (np.e + 2))
    assert np.array_equal(votes.classes, which % 6 < 3)


def test_votes_that_disagree_with_the_size_find_nothing(rng):
    labels, branch, features = grid_of_copies(rng, noise=0.0)[2]
    branch[..., layout.LOG_SIZE] = np.log(10 / layout.SIZE_UNIT)
    assert len(vote(labels, branch, features).centres) == 0


def test_background_finds_nothing():
    votes = vote(*(np.zeros((8, 8, channels), np.float32) for channels in (2, 4, 1)))
    assert len(votes.centres) == 0
    assert (votes.cells == -1).all()
