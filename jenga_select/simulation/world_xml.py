"""Describe the floor, box-like objects and the gripper to MuJoCo."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from scipy.spatial.transform import Rotation

from jenga_select.arm.cell import Cell
from jenga_select.grasping.grippers import Gripper
from posecnn_ros.objects.shapes import cube

TIMESTEP = 0.004
FINGER_SPEED = 0.05  # m/s
# Collision groups. Objects meet each other as plain boxes; only the gripper feels their holes.
SOLID, FELT = {"contype": 1, "conaffinity": 1}, {"contype": 0, "conaffinity": 2}
TOOL = {"contype": 2, "conaffinity": 0}


def _add(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {k: " ".join(map(str, np.ravel(np.asarray(v)))) for k, v in attributes.items()})


def _at(T: np.ndarray) -> dict[str, np.ndarray]:
    return {"pos": T[:3, 3], "quat": np.roll(Rotation.from_matrix(T[:3, :3]).as_quat(), 1)}


def world_xml(
    cell: Cell,
    gripper: Gripper,
    width: float,
    size: np.ndarray,
    hole_radius: float,
    boxes: Sequence[np.ndarray],
    T_base_tool: np.ndarray,
) -> str:
    """Bodies come in the order: the arm's target for the tool, the tool and its fingers, then the objects."""
    root = Element("mujoco")
    option = _add(root, "option", timestep=TIMESTEP, integrator="implicitfast", cone="elliptic", impratio=50)
    _add(option, "flag", sleep="enable")
    _add(
        _add(root, "default"),
        "geom",
        solref=(2 * TIMESTEP, 1),
        solimp=(0.98, 0.995, 0.001),
        friction=(0.6, 0.005, 0.0001),
        mass=0,
    )
    world, equality, actuators = (_add(root, tag) for tag in ("worldbody", "equality", "actuator"))
    _add(world, "geom", type="plane", size=(0, 0, 1), pos=(0, 0, cell.floor), contype=1, conaffinity=3)
    _add(world, "body", name="arm", mocap="true", **_at(T_base_tool))
    tool = _add(world, "body", name="tool", gravcomp=1, sleep="never", **_at(T_base_tool))
    _add(tool, "freejoint")
    _add(tool, "inertial", pos=(0, 0, 0), mass=10, diaginertia=(1, 1, 1))
    _add(equality, "weld", body1="arm", body2="tool", solref=(2 * TIMESTEP, 1), solimp=(0.99, 0.99, 0.001))
    palm, *fingers = gripper.boxes(width)
    _add(tool, "geom", type="box", pos=palm[0], size=palm[1], **TOOL)
    if gripper.kind == "suction":
        _add_cup(tool, actuators, gripper)
    else:
        _add_fingers(tool, equality, actuators, gripper, fingers)

    # As a mesh, because MuJoCo's own box-on-box contacts let a turned box creep.
    _add(_add(root, "asset"), "mesh", name="solid", vertex=cube().vertices * size)
    for T in boxes:
        body = _add(world, "body", **_at(T))
        _add(body, "freejoint")
        _add(body, "geom", type="mesh", mesh="solid", mass=cell.object_mass, **SOLID)
        for shape in _around_holes(size / 2, width / 2, hole_radius) if hole_radius else [{"size": size / 2}]:
            _add(body, "geom", type="box", **shape, **FELT)
    return tostring(root, "unicode")


def _add_fingers(
    tool: Element, equality: Element, actuators: Element, gripper: Gripper, fingers: list[np.ndarray]
) -> None:
    """Two fingers that are geared together, and pushed with the gripper's force."""
    for name, (centre, half) in zip(("left", "right"), fingers, strict=True):
        finger = _add(tool, "body", pos=centre, gravcomp=1)
        _add(finger, "inertial", pos=(0, 0, 0), mass=0.5, diaginertia=(1e-3, 1e-3, 1e-3))
        _add(
            finger, "joint", name=name, type="slide", axis=(-np.sign(centre[0]), 0, 0), range=(0, 2 * gripper.travel),
            damping=gripper.force / FINGER_SPEED, armature=20,
            solreflimit=(2 * TIMESTEP, 1), solimplimit=(0.99, 0.99, 0.001),
        )  # fmt: skip
        if gripper.kind == "prongs":
            _add(finger, "geom", type="capsule", size=(half[0], half[2] - half[0]), **TOOL)
        else:
            _add(finger, "geom", type="box", size=half, **TOOL)
        _add(actuators, "motor", joint=name, gear=gripper.force)
    _add(equality, "joint", joint1="left", joint2="right", solref=(2 * TIMESTEP, 1), solimp=(0.99, 0.99, 0.001))


def _add_cup(tool: Element, actuators: Element, gripper: Gripper) -> None:
    """A cup on springy bellows, half compressed at the tool point, that sticks to what it touches."""
    cup = _add(tool, "body", name="cup", gravcomp=1)
    _add(cup, "inertial", pos=(0, 0, 0), mass=0.5, diaginertia=(1e-3, 1e-3, 1e-3))
    spring = 0.1 * gripper.force / gripper.travel
    _add(
        cup, "joint", type="slide", axis=(0, 0, -1), range=(0, gripper.travel), stiffness=spring, damping=0.05 * spring,
        armature=2, solreflimit=(2 * TIMESTEP, 1), solimplimit=(0.99, 0.99, 0.001),
    )  # fmt: skip
    lip = gripper.contact_size / 2 / np.sqrt(2)
    half = (lip, lip, gripper.reach / 4)
    _add(cup, "geom", type="box", size=half, pos=(0, 0, gripper.travel / 2 - half[2]), margin=0, gap=0.0005, **TOOL)
    _add(actuators, "adhesion", body="cup", gain=gripper.force, ctrlrange=(0, 1))


def _around_holes(half: np.ndarray, offset: float, radius: float) -> list[dict[str, object]]:
    """Boxes that fill a box but for two octagonal holes along z, at x = +-offset."""
    x, y, z = half
    pieces: list[dict[str, object]] = [{"size": (offset - radius, radius, z)}]
    for side in (-1, 1):
        pieces.append({"size": (x, (y - radius) / 2, z), "pos": (0, side * (y + radius) / 2, 0)})
        end = (x - offset - radius) / 2
        pieces.append({"size": (end, radius, z), "pos": (side * (x - end), 0, 0)})
        for angle in (45, 135, 225, 315):
            out = 1.25 * radius * np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
            size = (radius / 4, radius / 2, z)
            pieces.append({"size": size, "pos": (side * offset + out[0], out[1], 0), "euler": (0, 0, angle)})
    return pieces
