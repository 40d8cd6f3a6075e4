import contextlib
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from posecnn_jenga.msg import ArmStatus, GraspTargetArray
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Imu
from support import collect, spin_until
from tf2_msgs.msg import TFMessage

from jenga_select.arm.cell import SIMULATED, read_cell
from jenga_select.calibration import board
from jenga_select.calibration.file import Calibration, read_calibration, write_calibration
from jenga_select.calibration.solve import calibrate
from jenga_select.calibration.stills import Still
from jenga_select.cli.main import main
from jenga_select.simulation.cell import SimulatedCell
from jenga_select.simulation.setup import Setup
from jenga_select.simulation.sheet import PRINT_SCALE, with_sheet
from posecnn_ros.errors import InputError
from posecnn_ros.geometry.camera import T_LINK_OPTICAL
from posecnn_ros.geometry.transforms import invert, move, rigid, turn, unit
from posecnn_ros.nodes import conversions, tf
from posecnn_ros.nodes.processes import running
from posecnn_ros.sources.capture import ImuSample
from posecnn_ros.synthesis.scenes import CAMERA
from posecnn_ros.synthesis.sensor import expose

T_FLANGE_CAMERA = rigid(turn((0.1, -0.2, 1.5)), (0.03, -0.11, 0.05))
T_BASE_SHEET = rigid(np.diag([1, -1, -1]), (0.9, 0.1, -0.3))
CORNERS = np.array(
    [(0.03 * i - 0.09, 0.03 * j - 0.06, 0) for j in range(5) for i in range(7)]
)  # from the sheet's middle
IMU_TURN, IMU_BIAS = turn((0.03, -0.02, 0.01)), np.array([0.1, -0.12, 0.3])


def views(rng, count, spread=(0.3, 0.3, 0.5)):
    """T_base_camera, each facing the sheet."""
    turns = turn(rng.uniform(-1, 1, (count, 3)) * spread)
    return [T_BASE_SHEET @ rigid(R, -rng.uniform(0.35, 0.5) * R[:, 2]) for R in turns]


def reading(T_base_camera):
    return 1.015 * IMU_TURN @ (9.81 * T_base_camera[2, :3]) + IMU_BIAS


def stills(rng, poses):
    made = []
    for T in poses:
        pixels = CAMERA.project(move(invert(T) @ T_BASE_SHEET, 1.02 * CORNERS)) + rng.normal(0, 0.15, (35, 2))
        flange = T @ invert(T_FLANGE_CAMERA)
        made.append(
            Still(flange, CORNERS, pixels, CAMERA, T_LINK_OPTICAL, np.eye(3), reading(T) + rng.normal(0, 0.005, 3))
        )
    return made


def errors(calibration, T_flange_camera=T_FLANGE_CAMERA):
    """Millimetres and degrees."""
    pose = calibration.camera_pose
    gap = invert(T_flange_camera) @ rigid(Rotation.from_quat(pose[3:]).as_matrix(), pose[:3]) @ T_LINK_OPTICAL
    return 1000 * np.linalg.norm(gap[:3, 3]), np.degrees(Rotation.from_matrix(gap[:3, :3]).magnitude())


def test_the_mounting_the_print_and_the_imu_are_found(rng):
    calibration = calibrate(stills(rng, views(rng, 15)))
    assert np.less(errors(calibration), (0.5, 0.08)).all()
    assert (calibration.square_mm, calibration.residual_pixels) == pytest.approx((30.6, 0.21), abs=0.03)
    for T in views(rng, 5):
        up = calibration.corrected(ImuSample(0, reading(T), np.zeros(3))).acceleration
        assert np.degrees(np.arccos(unit(up) @ T[2, :3])) < 0.15


@pytest.mark.parametrize("spread", [(0, 0, 0), (0.03, 0.03, 0.03), (0, 0, 1.0), (0.5, 0.02, 0.02)])
def test_too_little_rotation_is_refused(spread, rng):
    with pytest.raises(InputError, match="too little rotation"):
        calibrate(stills(rng, views(rng, 15, spread)))


def test_a_board_that_was_nudged_or_too_few_poses_are_refused(rng):
    made = stills(rng, views(rng, 12))
    with pytest.raises(InputError, match="takes 6"):
        calibrate(made[:5])
    nudged = [still._replace(T_base_flange=rigid(None, (0.005, 0, 0)) @ still.T_base_flange) for still in made[:6]]
    with pytest.raises(InputError, match="views disagree"):
        calibrate(nudged + made[6:])


def photograph(T_base_camera):
    floor = np.full((480, 640, 3), 0.3, np.float32)
    return expose(with_sheet(floor, CAMERA, invert(T_base_camera) @ T_BASE_SHEET), 0.8)


def test_corners_are_found_where_they_project(rng, tmp_path):
    assert main(["calibrate", "--board", str(tmp_path / "board.png")]) == 0
    assert len(board.find_corners(cv2.resize(cv2.imread(str(tmp_path / "board.png")), None, fx=0.25, fy=0.25))[0]) == 35
    (T,) = views(rng, 1)
    points, pixels = board.find_corners(photograph(T))
    misses = CAMERA.project(move(invert(T) @ T_BASE_SHEET, PRINT_SCALE * (points - (0.12, 0.09, 0)))) - pixels
    assert np.abs(misses.mean(0)).max() < 0.05
    assert np.abs(misses).max() < 0.5


def recorded(poses):
    """Topics, stamps and messages: a second at each pose, the first picture taken while the arm still creeps."""
    yield (
        "/tf_static",
        1,
        TFMessage(
            transforms=[conversions.to_transform(conversions.header_at(0, "camera_link"), "optical", T_LINK_OPTICAL)]
        ),
    )
    for second, T in enumerate(poses, 10):
        for step in range(20):
            stamp, creep = second + step / 20, rigid(None, (0.002 * max(3 - step, 0), 0, 0))
            header, sample = conversions.header_at(stamp, "optical"), Imu()
            flange = conversions.to_transform(
                conversions.header_at(stamp, "r1/base"), "r1/tool0", T @ invert(T_FLANGE_CAMERA)
            )
            sample.header, sample.linear_acceleration = (
                header,
                conversions.to_xyz(type(sample.angular_velocity), reading(T)),
            )
            flange.transform.translation.x += creep[0, 3]
            yield from (("/tf", stamp, TFMessage(transforms=[flange])), ("/cell/camera/imu", stamp, sample))
            if step in (1, 11):
                yield "/cell/camera/color/camera_info", stamp, conversions.to_camera_info(header, CAMERA)
                yield "/cell/camera/color/image_raw", stamp, conversions.to_image(header, photograph(T), "rgb8")


@pytest.mark.parametrize("storage", list(StoragePlugin))
def test_a_bag_gives_a_calibration(storage, rng, tmp_path, capsys):
    with Writer(tmp_path / "bag", version=8, storage_plugin=storage) as bag:
        topics, types = {}, get_typestore(Stores.ROS2_JAZZY)
        for topic, stamp, message in recorded(views(rng, 9)):
            if topic not in topics:
                kind = f"{type(message).__module__.partition('.')[0]}/msg/{type(message).__name__}"
                topics[topic] = bag.add_connection(topic, kind, typestore=types)
            bag.write(topics[topic], round(stamp * 1e9), serialize_message(message))
    (tmp_path / "cell.yaml").write_text("precious: true")
    assert main(["calibrate", str(tmp_path / "bag"), "--out", str(tmp_path / "cell.yaml")]) == 1
    assert (tmp_path / "cell.yaml").read_text() == "precious: true"
    assert main(["calibrate", str(tmp_path / "bag"), "--out", str(tmp_path / "c.yaml"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["poses"] == 8  # the bag ends too soon after the last
    assert np.less(errors(read_calibration(tmp_path / "c.yaml")), (1, 0.2)).all()


def test_a_cell_takes_its_calibration_unless_that_is_of_another_mounting(tmp_path):
    (tmp_path / "cell.yaml").write_text(SIMULATED.read_text() + "calibration: c.yaml\n")
    calibration = Calibration(format=1, camera_pose=(0.004, -0.12, 0.04, 0.5, -0.5, 0.5, 0.5))
    write_calibration(tmp_path / "c.yaml", calibration)
    assert read_cell(tmp_path / "cell.yaml").T_flange_camera_link[0, 3] == 0.004
    write_calibration(tmp_path / "c.yaml", replace(calibration, camera_pose=(0.1, *calibration.camera_pose[1:])))
    with pytest.raises(InputError, match="100 mm and 0 degrees"):
        read_cell(tmp_path / "cell.yaml")


@pytest.mark.usefixtures("estimator")
def test_the_arm_calibrates_the_simulated_cell(node, model, tmp_path):
    truth = SimulatedCell(Setup(model), np.random.default_rng(0), 1, board=True).camera.T_flange_camera
    targets, status = (
        collect(node, GraspTargetArray, "/jenga/targets"),
        collect(node, ArmStatus, "/arm/status", tf.latched()),
    )
    simulated = {"use_sim_time": True, "cell": "simulated"}
    with contextlib.ExitStack() as nodes:
        nodes.enter_context(running("jenga_select.nodes.sim_node", {"board": True, "speed": 5.0}))
        nodes.enter_context(running("posecnn_ros.nodes.posecnn_node", {"use_sim_time": True}))
        nodes.enter_context(running("jenga_select.nodes.selector_node", simulated))
        nodes.enter_context(running("jenga_select.nodes.arm_node", simulated))
        spin_until(node, lambda: status and targets)
        seen = len(targets)
        spin_until(node, lambda: len(targets) > seen + 6)
        command = [Path(sys.executable).with_name("jenga"), "calibrate", "--move", "--out", tmp_path / "c.yaml"]
        subprocess.run(command, check=True, timeout=400)
    calibration = read_calibration(tmp_path / "c.yaml")
    assert np.less(errors(calibration, truth), (1, 0.2)).all()
    assert calibration.imu_residual_degrees < 0.15
