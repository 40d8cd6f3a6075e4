"""What a gripper is, and the space it takes up.

In the tool frame the origin is midway between the contacts, +z is the approach, and fingers close along x.
Every gripper looks the same after half a turn about z.
"""

from dataclasses import MISSING, dataclass
from importlib import resources
from pathlib import Path

import numpy as np

from posecnn_ros.errors import InputError
from posecnn_ros.files import check_format, reading
from posecnn_ros.settings import Settings, read_yaml, setting

FORMAT = 1
DEFAULTS = Path(str(resources.files("jenga_select.grasping") / "grippers.yaml"))


@dataclass(frozen=True, kw_only=True)
class Gripper(Settings):
    kind: str = setting(MISSING, "How it holds.", choices=("prongs", "jaws", "suction"))
    max_object: float = setting(2.0, "Diameter of the largest object that it is meant for.", (0.001, 4))
    contact_size: float = setting(MISSING, "Diameter of a prong or cup, or width of a jaw.", (0.001, 0.2))
    min_width: float = setting(0.0, "Least distance between the contacts.", (0, 1))
    max_width: float = setting(0.0, "Greatest distance between the contacts.", (0, 1))
    travel: float = setting(MISSING, "How far each finger closes, or a cup's bellows give.", (0.0005, 0.1))
    depth: float = setting(0.0, "How far the fingers reach past the object's near face.", (0, 0.3))
    reach: float = setting(MISSING, "From the palm to the finger tips or the cup's lip.", (0.005, 0.5))
    palm: tuple[float, ...] = setting(MISSING, "The box behind the fingers, along x, y and z.", (0.001, 1), length=3)
    force: float = setting(MISSING, "Newtons with which a finger squeezes or the cup holds.", (0.1, 5000))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.kind != "suction" and not (0 < self.depth < self.reach and self.min_width < self.max_width):
            raise InputError(f"{self.kind} need 0 < depth < reach, and min_width < max_width")

    @property
    def tip(self) -> float:
        """How far the fingers reach beyond the tool point."""
        return self.depth / 2

    @property
    def finger_thickness(self) -> float:
        return self.contact_size / 3 if self.kind == "jaws" else self.contact_size

    def finger_offset(self, width: float) -> float:
        """From the tool point to an open finger's axis. Prongs line up with their holes; jaws stand off."""
        return width / 2 + (self.travel + self.finger_thickness / 2 if self.kind == "jaws" else 0)

    def boxes(self, width: float) -> np.ndarray:
        """(n, 2, 3): the centre and the half sides of the palm, then of each open finger."""
        palm = np.array(self.palm) / 2
        finger = (self.finger_thickness / 2, self.contact_size / 2, self.reach / 2)
        sides = (0,) if self.kind == "suction" else (-1, 1)
        fingers = [((side * self.finger_offset(width), 0, self.tip - self.reach / 2), finger) for side in sides]
        return np.array([((0, 0, self.tip - self.reach - palm[2]), palm), *fingers])


def read_grippers(file: str = "") -> dict[str, Gripper]:
    """The grippers of a file, by default the built-in ones, by their names in lower case."""
    path = Path(file).expanduser() if file else DEFAULTS
    content, grippers = read_yaml(path), {}
    with reading(path, "the grippers"):
        check_format(content, FORMAT)
        if not isinstance(content["grippers"], dict):
            raise ValueError("expected each gripper's settings under its name")
    for name, values in content["grippers"].items():
        with reading(path, f"gripper {name}"):
            grippers[str(name).lower()] = Gripper.from_mapping(values)
    return grippers
