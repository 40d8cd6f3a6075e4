"""Read a six-axis arm's chain and collision shapes from a URDF."""

from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from jenga_select.boxes import box, carried
from posecnn_ros.geometry.transforms import invert, rigid

HC20DTP = Path(str(resources.files("jenga_select.arm") / "hc20dtp.urdf"))


@dataclass(frozen=True)
class Chain:
    """From the link `base`, which is the controller's origin, to the link `tool0`."""

    joint_names: list[str]
    origins: np.ndarray  # (6, 4, 4) each joint in the link before it; the first in `base`
    axes: np.ndarray  # (6, 3)
    limits: np.ndarray  # (6, 3) lower, upper, velocity
    T_last_flange: np.ndarray  # tool0 in the sixth link
    boxes: np.ndarray  # (b, 4, 4) each in its link's frame; the first link's are in `base`
    box_links: np.ndarray  # (b,) 0 for the fixed link, to 6


def _numbers(element: ElementTree.Element | None, name: str, default: str = "") -> np.ndarray:
    text = default if element is None else element.get(name, default)
    if not text:
        raise KeyError(name)
    return np.array(text.split(), float)


def _origin(element: ElementTree.Element) -> np.ndarray:
    origin = element.find("origin")
    R = Rotation.from_euler("xyz", _numbers(origin, "rpy", "0 0 0")).as_matrix()
    return rigid(R, _numbers(origin, "xyz", "0 0 0"))


def _box(collision: ElementTree.Element) -> np.ndarray:
    shape = collision.findall("geometry/*")[0]
    if shape.tag == "box":
        return box(_origin(collision), _numbers(shape, "size"))
    if shape.tag not in ("cylinder", "sphere"):
        raise ValueError(f"a collision shape is a {shape.tag}, not a box, cylinder or sphere")
    across = 2 * _numbers(shape, "radius")[0]
    return box(_origin(collision), (across, across, _numbers(shape, "length", str(across))[0]))


def read_chain(path: Path) -> Chain:
    robot = ElementTree.parse(path).getroot()
    joints = {joint.findall("child")[0].attrib["link"]: joint for joint in robot.findall("joint")}
    links = {link.attrib["name"]: link for link in robot.findall("link")}
    names = ["tool0"]
    while names[0] in joints and len(names) <= len(joints):
        names.insert(0, joints[names[0]].findall("parent")[0].attrib["link"])

    moving: list[ElementTree.Element] = []
    origins, boxes, box_links = [], [], []
    T = invert(_origin(joints["base"]))  # from the last moving link to the link in hand
    for name in names:
        if name in joints:
            T = T @ _origin(joints[name])
            if joints[name].get("type") != "fixed":
                moving.append(joints[name])
                origins.append(T)
                T = np.eye(4)
        for collision in links[name].findall("collision"):
            boxes.append(carried(T, _box(collision)))
            box_links.append(len(moving))
    if [joint.get("type") for joint in moving] != ["revolute"] * 6 or set(box_links) != set(range(7)):
        raise ValueError("tool0 must hang from six revolute joints, and each link needs a collision shape")
    return Chain(
        [joint.attrib["name"] for joint in moving],
        np.array(origins),
        np.array([_numbers(joint.find("axis"), "xyz", "1 0 0") for joint in moving]),
        np.array(
            [[_numbers(joint.find("limit"), key)[0] for key in ("lower", "upper", "velocity")] for joint in moving]
        ),
        T,
        np.array(boxes),
        np.array(box_links),
    )
