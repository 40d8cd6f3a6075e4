from dataclasses import MISSING, asdict, fields
from pathlib import Path

import pytest
import yaml

from jenga_select.arm.cell import SIMULATED, Cell, read_cell
from jenga_select.grasping.grippers import read_grippers
from jenga_select.nodes.arm_node import ArmSettings
from jenga_select.nodes.selector_node import SelectorNodeSettings
from jenga_select.nodes.sim_node import SimSettings
from posecnn_ros.errors import InputError
from posecnn_ros.nodes.camera_node import CameraSettings
from posecnn_ros.nodes.posecnn_node import PoseCNNSettings

CONFIG = Path(__file__).parents[1] / "config"
NODES = {
    "camera_node": CameraSettings,
    "posecnn_node": PoseCNNSettings,
    "selector_node": SelectorNodeSettings,
    "arm_node": ArmSettings,
    "sim_node": SimSettings,
}


@pytest.mark.parametrize(("name", "kind"), NODES.items())
def test_the_parameter_file_lists_every_default(name, kind):
    values = yaml.safe_load((CONFIG / "nodes.yaml").read_text())[f"/**/{name}"]["ros__parameters"]
    assert values.keys() == asdict(kind()).keys()
    assert kind.from_mapping(values) == kind()


def test_the_example_gripper_is_the_built_in_one():
    assert read_grippers(str(CONFIG / "grippers.yaml")) == {"my_prongs": read_grippers()["prongs"]}


def test_the_cell_template_gives_no_value_that_only_the_user_can_know():
    values = yaml.safe_load((CONFIG / "cell.yaml").read_text())
    for each in fields(Cell):
        if each.name not in ("format", "boxes", "simulated"):
            assert values[each.name] == (None if each.default is MISSING else each.default)
    with pytest.raises(InputError, match="camera_pose has no default"):
        read_cell(CONFIG / "cell.yaml")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"region_max": [1280, 520, 20]}, "region_max must be from -5 to 5"),
        ({"region_max": [0, 0, 0]}, "is empty"),
        ({"floor": "-0,38"}, "decimal point"),
        ({"floor": float("nan")}, "finite"),
        ({"tool_pose": [0, 0, 0.2, 0, 0, 0, 0]}, "unit quaternion"),
        ({"tool_pose": [0, 0, 0.2]}, "list of 7"),
        ({"grip_output": 11121}, "MotoROS2's own"),
        ({"grip_output": 10018}, "a bit"),
        ({"object_mass": 18}, "over the payload"),
        ({"place_origin": [0.9, 0, -0.38]}, "into the pick region"),
        ({"tool_sped": 0.1}, "tool_sped is not a setting"),
        ({"boxes": [{"min": [0, 0, 0]}]}, "max has no default"),
        ({"format": 2}, "format"),
    ],
)
def test_a_mistake_in_a_cell_file_is_named(change, cause, tmp_path):
    (tmp_path / "cell.yaml").write_text(yaml.safe_dump(yaml.safe_load(SIMULATED.read_text()) | change))
    with pytest.raises(InputError, match=f"cell.yaml.*{cause}"):
        read_cell(tmp_path / "cell.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_cell_file_saved_on_windows_is_the_same(encoding, tmp_path):
    (tmp_path / "cell.yaml").write_text(SIMULATED.read_text().replace("-0.38\n", "-38e-2\n"), encoding, newline="\r\n")
    assert read_cell(tmp_path / "cell.yaml") == read_cell(SIMULATED)


def test_a_value_given_twice_is_refused(tmp_path):
    (tmp_path / "cell.yaml").write_text(SIMULATED.read_text() + "floor: -1.0\n")
    with pytest.raises(InputError, match="floor is given twice"):
        read_cell(tmp_path / "cell.yaml")
