import numpy as np
import pytest
import trimesh

from jenga_select.grasping.grasps import plan_grasps
from jenga_select.grasping.grippers import read_grippers
from posecnn_ros.errors import InputError
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh import Mesh

TAUGHT = """format: 1
gripper: Prongs
grasps:
  - {object: brick, position: [0, 0, 1e-2], approach: [0, 0, -1], width: 0.11}
"""


def planned(obj, choice="", folder=None):
    name, _, sets = plan_grasps([obj], folder, read_grippers(), choice)
    return name, *sets[obj.obj_id]


def part(shape):
    return KnownObject.from_mesh(1, "part", Mesh(np.array(shape.vertices), np.array(shape.faces, np.int32)))


def test_the_brick_gets_prongs_into_its_holes_from_both_sides(brick):
    name, poses, widths = planned(brick)
    assert name == "prongs"
    assert np.allclose(
        sorted(poses[:, :3, 3].tolist(), key=lambda p: p[2]), [(0, 0, -0.0155), (0, 0, 0.0155)], atol=3e-4
    )
    assert (poses[:, 2, 2] * poses[:, 2, 3] < 0).all()
    assert np.allclose(widths, 0.11, atol=5e-4)


def test_a_small_block_gets_jaws_across_its_narrow_sides():
    name, _, widths = planned(part(trimesh.creation.box((0.075, 0.025, 0.015))))
    assert name == "small_jaws"
    assert set(widths.round(3)) == {0.025, 0.015}


def test_a_can_gets_suction_all_round_and_on_its_ends():
    name, poses, _ = planned(part(trimesh.creation.cylinder(0.035, 0.12, sections=64)))
    sideways = np.abs(poses[:, 2, 2]) < 0.1
    assert name == "small_suction"
    assert sideways.sum() >= 36
    assert (~sideways).sum() == 2
    assert np.allclose(poses[sideways, :3, 3], -0.035 * poses[sideways, :3, 2], atol=1e-3)


def test_a_kind_chooses_the_first_of_that_kind_that_fits(brick):
    assert planned(brick, "Suction")[0] == "large_suction"
    with pytest.raises(InputError, match="no gripper among small_jaws can hold brick"):
        planned(brick, "small_jaws")
    with pytest.raises(InputError, match="only prongs, small_jaws"):
        planned(brick, "magnet")


def test_taught_grasps_replace_the_proposals_and_follow_the_symmetries(brick, tmp_path):
    (tmp_path / "grasps.yaml").write_text(TAUGHT)
    assert sorted(planned(brick, folder=tmp_path)[1][:, 2, 3].round(6)) == [-0.01, 0.01]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1e-2", "10", "in metres"),
        ("brick", "cup", "no object 'cup'"),
        ("width", "wdth", "wdth is not a setting"),
        ("0.11", "0.5", "range"),
    ],
)
def test_a_mistake_in_taught_grasps_is_named(old, new, cause, brick, tmp_path):
    (tmp_path / "grasps.yaml").write_text(TAUGHT.replace(old, new))
    with pytest.raises(InputError, match=f"grasps.yaml.*{cause}"):
        planned(brick, folder=tmp_path)
