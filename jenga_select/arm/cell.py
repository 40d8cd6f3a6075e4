"""The cell file: what only the user can know about their own cell.

Lengths are metres, in the controller's base frame. A pose is x, y, z and a quaternion x, y, z, w.
"""

from dataclasses import MISSING, dataclass, field, replace
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from jenga_select.arm.kinematics import Arm
from jenga_select.boxes import box_between
from jenga_select.calibration.file import read_calibration
from jenga_select.selection.region import Region
from posecnn_ros.errors import FileError, InputError
from posecnn_ros.files import reading
from posecnn_ros.geometry.transforms import invert, rigid, turn
from posecnn_ros.settings import Settings, read_yaml, setting

FORMAT = 1
SIMULATED = Path(str(resources.files("jenga_select.arm") / "simulated_cell.yaml"))
RESERVED_OUTPUTS = range(11120, 11138)  # MotoROS2's own, though it lets them be written
ROUGHLY = (0.04, np.radians(10))  # how far a calibration may lie from the cell file's camera_pose
_PLACE = (-5, 5)


def _needed(about: str, limits: tuple[float, float] | None = None, length: int | None = None) -> Any:
    return setting(MISSING, about, limits, length=length)


@dataclass(frozen=True, kw_only=True)
class Box(Settings):
    min: tuple[float, ...] = _needed("The least x, y and z.", (-20, 20), 3)
    max: tuple[float, ...] = _needed("The greatest x, y and z.", (-20, 20), 3)


@dataclass(frozen=True, kw_only=True)
class Cell(Settings):
    format: int = _needed("The version of this file's format.", (FORMAT, FORMAT))
    camera_pose: tuple[float, ...] = _needed(
        "The pose of camera_link in tool0; roughly, if there is a calibration.", (-1, 1), 7
    )
    tool_pose: tuple[float, ...] = _needed("The pose of the tool point in tool0.", (-1, 1), 7)
    gripper: str = _needed("The gripper's name.")
    tool_mass: float = _needed("Kilograms on the flange when it holds nothing.", (0.01, 1000))
    object_mass: float = _needed("Kilograms of the heaviest object.", (0.0001, 1000))
    tool_file_empty: int = _needed("The controller's tool file for the empty gripper.", (0, 63))
    tool_file_loaded: int = _needed("The controller's tool file for the gripper with an object.", (0, 63))
    grip_output: int = _needed("The output that grips when 1; OUT#1 is 10010.", (10010, 15127))
    grip_input: int = _needed("The input that is 1 while an object is held; IN#1 is 10.", (10, 5127))
    floor: float = _needed("z below which nothing may go.", _PLACE)
    region_min: tuple[float, ...] = _needed("The pick region's least corner; its z is the pallet's top.", _PLACE, 3)
    region_max: tuple[float, ...] = _needed("The pick region's greatest corner.", _PLACE, 3)
    place_origin: tuple[float, ...] = _needed("The middle of the first placed object's underside.", _PLACE, 3)
    place_yaw: float = _needed("Radians from the base's x to the pattern's, which objects lie along.", (-6.3, 6.3))
    place_pitch: tuple[float, ...] = _needed("From place to place along x and y, and a layer's height.", (0.001, 2), 3)
    place_counts: tuple[float, ...] = _needed("Places along x and y, and layers.", (1, 50), 3)

    simulated: bool = setting(False, "Whether this is the simulator's cell, which runs under simulated time only.")
    calibration: str = setting("", "A file that `jenga calibrate` wrote; its camera_pose is then used.")
    grippers_file: str = setting("", "A YAML file of grippers; empty takes the built-in ones.")
    urdf: str = setting("", "The arm; empty takes the HC20DTP.")
    base_frame: str = setting("r1/base", "The controller's name for its base frame.")
    flange_frame: str = setting("r1/tool0", "The controller's name for tool0.")
    payload: float = setting(20.0, "Kilograms that the arm may carry.", (0.1, 1000))
    tool_speed: float = setting(0.25, "Metres a second that the tool point and the flange never exceed.", (0.01, 2))
    max_points: int = setting(8, "Points in one goal; more than 8 have failed on some controllers.", (4, 199))
    grip_time: float = setting(0.6, "Seconds that the gripper needs to close or to open.", (0.05, 10))
    place_gap: float = setting(0.004, "Height above its place at which an object is let go.", (0, 0.01))
    view_height: float = setting(1.2, "Of the camera above the pallet, when it looks at the region.", (0.2, 2.5))
    close_view: float = setting(0.42, "Of the camera above a target, when it looks closer.", (0.2, 1.5))
    boxes: list[Box] = field(default_factory=list)  # walls, tables and whatever else the arm must not touch

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("camera_pose", "tool_pose"):
            if abs(np.linalg.norm(getattr(self, name)[3:]) - 1) > 0.002:
                raise InputError(f"the last four numbers of {name} are not a unit quaternion")
        if self.grip_output % 10 > 7 or self.grip_input % 10 > 7:
            raise InputError("the last digit of grip_output and of grip_input is a bit, from 0 to 7")
        if self.grip_output in RESERVED_OUTPUTS:
            raise InputError(f"grip_output {self.grip_output} is one of MotoROS2's own, 11120 to 11137")
        if (load := self.tool_mass + self.object_mass) > self.payload:
            raise InputError(f"tool and object weigh {load:g} kg, over the payload of {self.payload:g} kg")
        if any(count % 1 for count in self.place_counts):
            raise InputError("place_counts must be whole numbers")
        if min(self.region_min[2], self.place_origin[2]) < self.floor:
            raise InputError("the region and the place pattern must not lie below the floor")
        for each in self.boxes:
            Region.between(each.min, each.max)
        places = np.array([self.place(slot)[:2, 3] for slot in range(self.layer_slots)])
        if ((places > self.region.low[:2]) & (places < self.region.high[:2])).all(1).any():
            raise InputError("the place pattern reaches into the pick region")

    @property
    def T_flange_camera_link(self) -> np.ndarray:
        return _pose(self.camera_pose)

    @property
    def T_flange_tool(self) -> np.ndarray:
        return _pose(self.tool_pose)

    @property
    def region(self) -> Region:
        return Region.between(self.region_min, self.region_max)

    @property
    def fixtures(self) -> np.ndarray:
        return np.array([box_between(each.min, each.max) for each in self.boxes]).reshape(-1, 4, 4)

    @property
    def layer_slots(self) -> int:
        return int(self.place_counts[0] * self.place_counts[1])

    @property
    def slots(self) -> int:
        return int(self.layer_slots * self.place_counts[2])

    def arm(self) -> Arm:
        return Arm(Path(self.urdf)) if self.urdf else Arm()

    def calibrated(self, path: Path) -> "Cell":
        pose = read_calibration(path).camera_pose
        with reading(path, "the calibration"):
            cell = replace(self, calibration=str(path), camera_pose=pose)
        gap = invert(self.T_flange_camera_link) @ cell.T_flange_camera_link
        shift, angle = np.linalg.norm(gap[:3, 3]), Rotation.from_matrix(gap[:3, :3]).magnitude()
        if shift > ROUGHLY[0] or angle > ROUGHLY[1]:
            apart = f"{1000 * shift:.0f} mm and {np.degrees(angle):.0f} degrees"
            raise FileError(path, f"it is {apart} from the cell file's camera_pose; one is of another mounting")
        return cell

    def place(self, slot: int) -> np.ndarray:
        """T_base_place: the middle of the underside of the `slot`th object, with x along it."""
        layer, rest = divmod(slot, self.layer_slots)
        j, i = divmod(rest, int(self.place_counts[0]))
        R = turn((0, 0, self.place_yaw))
        return rigid(R, self.place_origin + R @ np.multiply((i, j, layer), self.place_pitch))


def _pose(numbers: tuple[float, ...]) -> np.ndarray:
    return rigid(Rotation.from_quat(numbers[3:]).as_matrix(), numbers[:3])


def read_cell(path: Path, calibrated: bool = True) -> Cell:
    values = read_yaml(path)
    with reading(path, "the cell"):
        if isinstance(values, dict):
            values["boxes"] = [Box.from_mapping(each) for each in values.get("boxes") or []]
            for name in ("calibration", "grippers_file", "urdf"):
                if values.get(name):
                    values[name] = str(path.parent / Path(values[name]).expanduser())
        cell = Cell.from_mapping(values)
    return cell.calibrated(Path(cell.calibration)) if calibrated and cell.calibration else cell
