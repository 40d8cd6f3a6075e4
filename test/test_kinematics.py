import itertools

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial.transform import Rotation
from support import random_pose

from jenga_select.arm.kinematics import Arm
from jenga_select.arm.urdf import HC20DTP
from jenga_select.boxes import box, first_holding_points, first_overlap
from posecnn_ros.errors import InputError
from posecnn_ros.geometry.transforms import move, rigid


@pytest.mark.parametrize(
    ("q", "position", "quaternion"),
    [
        ((0, 0, 0, 0, 0, 0), (1.08, 0, 1.20), (0.707107, 0, 0.707107, 0)),
        ((0, 0, 0, 0, -np.pi / 2, 0), (0.88, 0, 1.00), (1, 0, 0, 0)),
        ((0.3, 0.4, -0.2, 0.5, -0.9, 0.7), (1.044975, 0.244628, 0.454714), (0.779372, 0.593089, -0.005952, 0.201963)),
    ],
)
def test_forward_kinematics_gives_yaskawas_values(q, position, quaternion):
    expected = rigid(Rotation.from_quat(quaternion).as_matrix(), np.subtract(position, (0, 0, 0.38)))
    assert np.allclose(Arm().flange(np.array(q, float)), expected, atol=2e-6)


@pytest.fixture(params=["hc20dtp", "with offsets"])
def arm(request, tmp_path):
    text = HC20DTP.read_text()
    if request.param == "with offsets":  # a shoulder in front of the first axis and a raised forearm, as on a GP arm
        text = text.replace('"link_2"/><origin xyz="0 0 0"', '"link_2"/><origin xyz="0.15 0 0"').replace(
            '"0.880 0 0"', '"0.64 0 0.2"'
        )
    (tmp_path / "arm.urdf").write_text(text)
    return Arm(tmp_path / "arm.urdf")


def test_inverse_kinematics_finds_the_angles_again_and_every_branch_reaches_the_pose(arm, rng):
    solved = 0
    for q in rng.uniform(arm.lower, arm.upper, (150, 6)):
        T = arm.flange(q)
        assert np.allclose(arm.inverse(T, q), q, atol=1e-6)
        for branch in np.array(list(itertools.product((1, -1), repeat=3))):
            if (other := arm.inverse(T, q, branch)) is not None:
                solved += 1
                assert np.allclose(arm.flange(other), T, atol=1e-9)
                assert np.array_equal(np.sign(arm.branch(other)), branch)
                assert ((other >= arm.lower) & (other <= arm.upper)).all()
    assert solved > 150 * 4


def test_a_singular_wrist_is_solved_and_a_far_point_is_not(arm):
    q = np.array([0.2, 0.1, 0.3, 0.7, 0, 0.4])
    assert np.allclose(arm.flange(arm.inverse(arm.flange(q), q)), arm.flange(q), atol=1e-9)
    assert arm.inverse(rigid(translation=(2.5, 0, 0)), q) is None


def test_an_arm_with_an_offset_wrist_is_refused(tmp_path):
    (tmp_path / "hc10.urdf").write_text(
        HC20DTP.read_text().replace('"link_6"/><origin xyz="0 0 0"', '"link_6"/><origin xyz="0 0.16 0"')
    )
    with pytest.raises(InputError, match=r"hc10\.urdf.*spherical wrist"):
        Arm(tmp_path / "hc10.urdf")


def test_boxes_overlap_exactly_when_a_point_lies_in_both(rng):
    outcomes = []
    for _ in range(150):
        poses, sizes = [random_pose(rng, 0.35) for _ in range(2)], rng.uniform(0.05, 1.2, (2, 3))
        normals = np.vstack([sign * T[:3, :3].T for T in poses for sign in (1, -1)])
        bounds = np.hstack(
            [size / 2 + sign * T[:3, 3] @ T[:3, :3] for T, size in zip(poses, sizes, strict=True) for sign in (1, -1)]
        )
        outcomes.append(linprog(np.zeros(3), normals, bounds, bounds=(None, None)).success)
        a, b = (box(*each)[None, None] for each in zip(poses, sizes, strict=True))
        assert (first_overlap(a, b, 0.0)[0] == 0) == outcomes[-1]
        assert first_holding_points(a, move(poses[0], 0.49 * sizes[:1].repeat(2, 0)), 0.0) == 0
        assert first_holding_points(a, move(poses[0], (0.51, 0, 0) * sizes[:1].repeat(2, 0)), 0.0) == -1
    assert 30 < sum(outcomes) < 120
