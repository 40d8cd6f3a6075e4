import numpy as np
import pytest

from jenga_select.selection.region import Region
from jenga_select.selection.selector import Reason, Selector, SelectorSettings
from posecnn_ros.frame import Detection, Scene
from posecnn_ros.geometry.transforms import invert, look_at, rigid, turn
from posecnn_ros.render.colour import Body, Material
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.synthesis.props import block
from posecnn_ros.synthesis.scenes import Synthesiser, World

T_CAMERA_WORLD = look_at(np.array([0, 0, 1.2]), np.zeros(3))
FLOOR = block(np.array([9, 9, 0.1]), rigid(translation=(0, 0, -0.05)), Material())


def lying(x, y, layer=0):
    return rigid(translation=(x, y, 0.071 * (layer + 0.5)))


@pytest.fixture
def select(model, brick, rng):
    """Rank a rendered scene by its true poses and masks. `strangers` show in the depth only."""

    def run(poses, strangers=(), scores=None, region=None, **settings):
        bodies = [*(Body(brick.mesh, T, Material()) for T in poses), *strangers, FLOOR]
        synthesiser = Synthesiser([brick], Pictures(np.zeros((1, 2, 2, 3), np.uint8), []), rng)
        shot = synthesiser.photograph(World(bodies, [0] * len(poses), brick.diameter), T_CAMERA_WORLD)
        found = [Detection(brick, T, scores[i] if scores else 0.9) for i, T in enumerate(shot.T_camera_object)]
        scene = Scene(found, shot.instances, shot.depth, shot.camera)
        selection = Selector(model, SelectorSettings(**settings)).select(scene, shot.up, region)
        assert sorted([*(target.detection for target in selection.targets), *selection.refused]) == list(
            range(len(poses))
        )
        return [target.detection for target in selection.targets], selection

    return run


def test_the_highest_come_first_and_the_grasp_goes_down_into_the_holes(select):
    order, selection = select([lying(0, 0.25), lying(0, 0, 2), lying(0, -0.25, 1), lying(0.35, 0)], top_k=2)
    assert order == [1, 2]
    assert selection.refused == {0: Reason.LOW, 3: Reason.LOW}
    assert selection.heights[1] == pytest.approx(2.5 * 0.071 - 1.2)
    T_world_tool = invert(T_CAMERA_WORLD) @ selection.targets[0].T_camera_tool
    assert np.allclose(T_world_tool[:3, 2:], [(0, 0), (0, 0), (-1, 3 * 0.071 - 0.02)], atol=1e-3)
    assert abs(T_world_tool[0, 0]) == pytest.approx(1)
    assert selection.targets[0].width == pytest.approx(0.11, abs=5e-4)


def test_in_a_full_layer_the_corners_come_first_and_the_middle_last(select):
    order, _ = select([lying(0.245 * i, 0.12 * j) for i in (-1, 0, 1) for j in (-1, 0, 1)], top_k=9)
    assert (sorted(order[:4]), order[-1]) == ([0, 2, 6, 8], 4)


def test_visibility_is_the_share_in_view_and_in_the_picture(select):
    edge = (1.2 - 0.071) * 320 / 615
    _, selection = select([lying(0, 0), lying(0.12, 0, 1), lying(-edge, 0.25)])
    assert selection.visibilities == pytest.approx([0.5, 1, 0.55], abs=0.05)
    assert selection.refused == {0: Reason.HIDDEN, 2: Reason.HIDDEN}


def test_a_brick_under_the_corner_of_another_is_refused_though_the_paper_takes_it(select):
    poses = [lying(0, 0), lying(0.2, 0.07, 1)]
    assert select(poses)[1].refused == {0: Reason.COVERED}
    assert select(poses, rule="paper")[0] == [1, 0]


def test_something_unknown_on_top_or_over_the_palm_refuses_it(select):
    on_top = block(np.array([0.04, 0.04, 0.03]), rigid(translation=(0.09, 0.02, 0.086)), Material())
    assert select([lying(0, 0)], [on_top])[1].refused == {0: Reason.COVERED}
    beside = block(np.array([0.2, 0.02, 0.07]), rigid(translation=(0, 0.075, 0.035)), Material())
    assert select([lying(0, 0)], [beside])[0] == [0]
    assert select([lying(0, 0)], [beside], gripper="jaws")[1].refused == {0: Reason.BLOCKED}


def test_doubtful_tilted_and_outlying_objects_are_refused(select):
    on_its_side = rigid(turn((np.pi / 2, 0, 0)), (0, 0.25, 0.0575))
    region = Region.between((-1, -0.1, 0), (1, 1, 1)).seen_from(invert(T_CAMERA_WORLD))
    _, selection = select([lying(0, 0), on_its_side, lying(0, -0.25)], scores=[0.35, 0.9, 0.9], region=region)
    assert selection.refused == {0: Reason.DOUBTFUL, 1: Reason.TILTED, 2: Reason.OUTSIDE}


def test_the_papers_rule_cuts_by_height_before_visibility(select):
    poses = [lying(0.55, 0, 2), lying(0, 0)]
    assert select(poses, rule="paper", top_k=1)[1].refused == {0: Reason.HIDDEN, 1: Reason.LOW}
    assert select(poses, top_k=1)[0] == [1]


def test_an_empty_scene_has_no_targets(select):
    assert select([])[0] == []
