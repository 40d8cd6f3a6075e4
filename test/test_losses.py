import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from posecnn_ros.network.losses import RotationTargets, pose_loss, quaternion_matrix, rotation_moments, shape_match_loss


def test_both_losses_are_the_papers_sums(rng):
    points, quaternions = rng.normal(size=(50, 3)), Rotation.from_quat(rng.normal(size=(2, 4))).as_quat()
    found, true = (Rotation.from_quat(q).apply(points) for q in quaternions)
    arguments = *quaternion_matrix(torch.tensor(quaternions)), torch.tensor(points)
    assert pose_loss(*arguments) == pytest.approx(np.square(found - true).sum() / 100)
    assert shape_match_loss(*arguments) == pytest.approx(cdist(found, true, "sqeuclidean").min(1).sum() / 100)


def test_a_symmetric_twin_is_no_error_but_a_quarter_turn_is(brick):
    targets = RotationTargets(brick, torch.device("cpu"))
    same, twin, turned = torch.tensor(
        Rotation.from_rotvec(np.outer([0, np.pi, np.pi / 2], (0, 0, 1))).as_matrix()
    ).float()
    assert pose_loss(twin, same, targets.points) > 1
    assert targets.pose_loss(twin, same) < 1e-6 < 0.3 < targets.pose_loss(turned, same)
    assert targets.shape_match_loss(twin, same) < targets.shape_match_loss(turned, same) / 5
    moments = rotation_moments(torch.stack([same, twin, turned]), targets.sampled)
    assert torch.allclose(moments[0], moments[1], atol=1e-5)
    assert not torch.allclose(moments[0], moments[2], atol=0.5)
