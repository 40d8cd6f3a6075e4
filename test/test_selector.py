import numpy as np
import pytest

from jenga_select.selection.plausibility import Solid
from jenga_select.selection.reasons import Reason
from jenga_select.selection.region import Region
from jenga_select.selection.selector import Selector, SelectorSettings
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

    def run(poses, strangers=(), scores=None, region=None, view=T_CAMERA_WORLD, **settings):
        bodies = [*(Body(brick.mesh, T, Material()) for T in poses), *strangers, FLOOR]
        synthesiser = Synthesiser([brick], Pictures(np.zeros((1, 2, 2, 3), np.uint8), []), rng)
        shot = synthesiser.photograph(World(bodies, [0] * len(poses), brick.diameter), view)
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


def test_each_baseline_orders_and_filters_as_its_name_says(select):
    poses = [lying(0.55, 0, 2), lying(0, 0, 1), lying(0, 0.25), lying(-0.46, -0.2)]
    scores = [0.7, 0.6, 0.8, 0.9]
    expected = {"inertial": [0, 1], "paper": [1], "swapped": [1, 2], "confidence": [3, 2]}
    assert {rule: select(poses, scores=scores, rule=rule, top_k=2)[0] for rule in expected} == expected
    order, selection = select(poses, rule="vision", top_k=9)
    assert order[-1] == 3
    assert selection.refused == {0: Reason.HIDDEN}


def test_the_stack_rule_offers_five_and_the_papers_three(select):
    poses = [lying(0.26 * i, 0.14 * j) for i in (-1, 0, 1) for j in (-1, 0, 1)]
    assert (len(select(poses)[0]), len(select(poses, rule="paper")[0])) == (5, 3)


def test_poses_that_run_into_each_other_are_refused_unless_one_is_clearly_better(select):
    poses = [lying(0, 0), lying(0.2, 0) @ rigid(translation=(0, 0, -0.001))]
    assert select(poses, min_visibility=0.5)[1].refused == {0: Reason.CLASHING, 1: Reason.CLASHING}
    order, selection = select(poses, scores=[0.95, 0.65], min_visibility=0.5)
    assert (order, selection.refused) == ([0], {1: Reason.CLASHING})
    assert sorted(select([lying(0, 0), lying(0.237, 0)])[0]) == [0, 1]  # 3 mm is within what poses err by


def test_a_peg_in_a_hole_is_not_inside_the_brick(brick):
    depths = Solid(brick).depth_of(np.array([(0, 0, 0), (0.055, 0, 0), (0.105, 0, 0), (0.2, 0, 0)]), np.eye(4)[None])[0]
    assert depths[[0, 2]] == pytest.approx([0.0355, 0.015], abs=0.005)
    assert (depths[[1, 3]] < 0).all()


def test_a_brick_with_nothing_under_it_is_refused_and_a_bridge_is_not(select):
    aslant = look_at(np.array([0, -0.85, 0.85]), np.zeros(3))
    assert select([lying(0, 0, 3)], view=aslant)[1].refused == {0: Reason.FLOATING}
    piers = [block(np.array([0.03, 0.115, 0.213]), rigid(translation=(x, 0, 0.1065)), Material()) for x in (-0.1, 0.1)]
    assert select([lying(0, 0, 3)], piers, view=aslant)[0] == [0]


def test_an_empty_scene_has_no_targets(select):
    assert select([])[0] == []
