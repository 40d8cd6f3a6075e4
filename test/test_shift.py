"""Other people's drivers, restarts, recording, and the commands that look at a running cell."""

import array
import json
import resource
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from client import CAMERA, POSECNN, SELECTOR, Client, matrix, said
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TransformStamped
from posecnn_jenga.msg import ArmStatus, GraspTargetArray
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu, PointCloud2
from support import brick_error, collect, spin_until
from test_bags import write_bag
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from jenga_select.cli.main import main as jenga
from posecnn_ros.geometry.transforms import rigid
from posecnn_ros.nodes import tf
from posecnn_ros.nodes.processes import running
from posecnn_ros.sources.inputs import read_captures
from posecnn_ros.sources.results import read_results

pytestmark = pytest.mark.usefixtures("estimator")  # which has compiled the kernels


def command(node, *arguments, each=None):
    process = subprocess.Popen(
        [Path(sys.executable).with_name("jenga"), *map(str, arguments)], stdout=subprocess.PIPE, text=True
    )
    spin_until(node, lambda: process.poll() is not None, each=each)
    return process.returncode, process.communicate()[0]


def doctor(node, *options, each=None):
    status, printed = command(node, "doctor", "--json", "--seconds", 3, *options, each=each)
    return status, {finding["check"]: (finding["level"], finding["text"]) for finding in json.loads(printed)}


def test_a_namespaced_driver_with_compressed_colour_unaligned_depth_and_a_looping_clock(node, capture, shot):
    """The depth camera stands where the colour one does, but is upside down, and its stamps are 12 ms off."""
    client, targets = Client(node, capture, prefix="/cell"), collect(node, GraspTargetArray, "/cell/jenga/targets")
    for publisher in client.publishers[:2]:
        node.destroy_publisher(publisher)
    kinds = {
        "color/image_raw/compressed": CompressedImage,
        "depth/image_rect_raw": Image,
        "depth/camera_info": CameraInfo,
    }
    colour, depth, depth_info = (
        node.create_publisher(
            kind, f"/cell/camera/camera/{topic}", qos_profile_sensor_data if kind is CameraInfo else 2
        )
        for topic, kind in kinds.items()
    )
    client.publishers = [colour, depth, client.publishers[2], depth_info]
    mounting = TransformStamped(child_frame_id="depth")
    mounting.header.frame_id, mounting.transform.rotation.z, mounting.transform.rotation.w = "optical", 1.0, 0.0
    node.create_publisher(TFMessage, "/tf_static", tf.latched()).publish(TFMessage(transforms=[mounting]))
    jpeg = array.array("B", cv2.imencode(".jpg", capture.frame.colour[..., ::-1])[1].tobytes())

    def change(messages):
        messages[0] = CompressedImage(header=messages[0].header, format="rgb8; jpeg compressed bgr8", data=jpeg)
        messages[1].data = array.array("B", np.frombuffer(messages[1].data, np.uint16)[::-1].tobytes())
        messages.append(client.messages()[2])
        for message in messages[1::2]:
            message.header.frame_id, message.header.stamp.nanosec = "depth", 12_000_000

    simulated, diagnostics = {"use_sim_time": True}, collect(node, DiagnosticArray, "/diagnostics")
    with running(POSECNN, simulated, "/cell"), running(SELECTOR, simulated | {"min_visibilty": 0.5}, "/cell"):
        for second in (1000, 200):
            client.second = second
            spin_until(
                node,
                lambda at=second: targets and targets[-1].targets and at < targets[-1].header.stamp.sec < at + 700,
                each=lambda: client.publish(change),
            )
            assert brick_error(matrix(targets[-1].targets[0].object_pose), shot.T_camera_object[-1]) < 0.005
        spin_until(node, said(diagnostics, "was min_visibility meant?"))  # though no /clock runs


def test_killed_nodes_come_back_and_show_their_work(node, capture, shot, tmp_path):
    targets, diagnostics = (
        collect(node, GraspTargetArray, "/jenga/targets"),
        collect(node, DiagnosticArray, "/diagnostics"),
    )
    source = {"source": "demo", "fps": 5, "hold": 3600}
    first, second = (source | {"record": tmp_path / name} for name in ("killed", "bag"))

    def fresh(since):
        return lambda: targets and targets[-1].targets and targets[-1].header.stamp.sec > since

    with running(SELECTOR) as selector, running(POSECNN) as posecnn, running(CAMERA, first) as camera:
        spin_until(node, fresh(0))
        posecnn.kill()
        with running(POSECNN):
            spin_until(node, fresh(time.time()))
            camera.kill()
            selector.kill()
            with running(CAMERA, second), running(SELECTOR):
                spin_until(node, fresh(time.time()))
                check_what_is_shown(node, capture, shot, diagnostics)
                assert command(node, "report", "--seconds", 3, "--out", tmp_path / "live.html")[0] == 0
    page = (tmp_path / "live.html").read_text()
    assert "<img" in page
    assert "rate_hz" in page

    assert np.array_equal(next(read_captures(tmp_path / "killed")).frame.colour, capture.frame.colour)
    assert yaml.safe_load((tmp_path / "bag/metadata.yaml").read_text())["rosbag2_bagfile_information"]["version"] == 8
    assert jenga(["rank", str(tmp_path / "bag"), "--out", str(tmp_path / "out.csv")]) == 0
    assert brick_error(read_results(tmp_path / "out.csv")[0].T_camera_object, shot.T_camera_object[-1]) < 0.005


def check_what_is_shown(node, capture, shot, diagnostics):
    clouds, markers = collect(node, PointCloud2, "/posecnn/cloud"), collect(node, MarkerArray, "/jenga/markers")
    spin_until(node, lambda: clouds and markers and any(each.ns == "gravity" for each in markers[-1].markers))
    points = np.frombuffer(clouds[-1].data, [("xyz", "<f4", 3), ("rgb", "<u4")])
    u, v = capture.frame.camera.project(points["xyz"]).round().astype(int).T
    assert np.allclose(points["xyz"][:, 2], capture.frame.depth[v, u], atol=0.001)
    assert np.array_equal(points["rgb"] >> 16, capture.frame.colour[v, u, 0])
    first = max(
        (each for each in markers[-1].markers if each.ns == "objects"), key=lambda each: each.color.g - each.color.r
    )
    assert first.type == Marker.TRIANGLE_LIST
    assert np.allclose(np.ptp([(p.x, p.y, p.z) for p in first.points], axis=0), (0.24, 0.115, 0.071))
    assert brick_error(matrix(first.pose), shot.T_camera_object[-1]) < 0.005
    assert any({"rate_hz", "latency_ms"} <= {v.key for v in each.status[0].values} for each in diagnostics)


def test_a_bag_replays_through_the_nodes_and_a_full_disk_ends_only_the_recording(node, capture, shot, tmp_path):
    targets, diagnostics = (
        collect(node, GraspTargetArray, "/jenga/targets"),
        collect(node, DiagnosticArray, "/diagnostics"),
    )
    source = {"source": write_bag(tmp_path / "bag", capture), "record": tmp_path / "again"}
    small_disk = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (30_000_000,) * 2)
    with running(CAMERA, source, preexec_fn=small_disk) as camera, running(POSECNN), running(SELECTOR):
        spin_until(node, said(diagnostics, "cannot record to"))
        targets.clear()
        spin_until(node, lambda: targets and targets[-1].targets)
        assert brick_error(matrix(targets[-1].targets[0].object_pose), shot.T_camera_object[-1]) < 0.005
    assert camera.returncode == 0


def test_the_doctor_passes_the_simulated_cell_whose_arm_waits_and_can_be_seen(node, tmp_path):
    robot, status = collect(node, MarkerArray, "/arm/robot"), collect(node, ArmStatus, "/arm/status", tf.latched())
    with (
        running("jenga_select.nodes.sim_node", {"objects": 4, "record": tmp_path / "bag"}),
        running("jenga_select.nodes.arm_node", {"use_sim_time": True}),
    ):
        spin_until(node, lambda: robot)
        code, findings = doctor(node, "--cell", "simulated")
        assert code == 0, findings
        assert findings["mounting"][0] == findings["controller"][0] == "ok"
        assert status[-1].state == "idle"
    assert {each.ns for each in robot[-1].markers} >= {"arm", "tool"}
    assert len(list(read_captures(tmp_path / "bag"))[-1].imu) > 3


def test_the_doctor_names_what_is_wrong_and_its_remedy(node, capture, tmp_path):
    client = Client(node, capture, qos_profile_sensor_data)
    client.imu_on = False
    (tmp_path / "cell.yaml").write_text("format: 1\n")

    def in_tenths(messages):
        messages[1].data = array.array("B", (np.frombuffer(messages[1].data, np.uint16) * np.uint16(10)).tobytes())

    code, findings = doctor(node, "--cell", tmp_path / "cell.yaml", each=lambda: client.publish(in_tenths))
    assert code == 1
    for check, level, words in (
        ("topics", "ok", "640x480"),
        ("QoS", "warn", "publish it reliably"),
        ("clock", "fail", "synchronise"),
        ("TF", "fail", "camera_link"),
        ("IMU", "fail", "unite_imu_method"),
        ("depth scale", "fail", "units"),
        ("calibration", "fail", "camera_pose has no default"),
        ("controller", "fail", "micro-ROS Agent"),
    ):
        assert findings[check][0] == level, findings[check]
        assert words in findings[check][1]


def test_targets_wait_for_a_moving_transform_and_come_in_the_arms_base_frame(node, capture, shot):
    client, targets = Client(node, capture), collect(node, GraspTargetArray, "/jenga/targets")
    arm, moving = node.create_publisher(TFMessage, "/tf", 10), TransformStamped(child_frame_id="optical")
    moving.header.frame_id, moving.transform.translation.x = "base", 2.0

    def publish():
        moving.header.stamp.sec = client.second + 2
        arm.publish(TFMessage(transforms=[moving]))
        client.publish()

    with running(POSECNN), running(SELECTOR, {"target_frame": "base"}):
        spin_until(node, lambda: targets and "no transform joins" in targets[-1].problem, each=client.publish)
        assert not any(each.targets for each in targets)
        spin_until(node, lambda: targets[-1].targets, each=publish)
        assert targets[-1].header.frame_id == "base"
        expected = rigid(None, (2, 0, 0)) @ shot.T_camera_object[-1]
        assert brick_error(matrix(targets[-1].targets[0].object_pose), expected) < 0.005

        def change_of_imu():
            """Samples along unknown axes, and before their picture is judged, later ones along known axes."""
            client.imu_frame = "unknown"
            publish()
            later = Imu()
            later.header.frame_id, later.header.stamp.sec = "imu", client.second + 1
            client.imu.publish(later)

        first = client.second + 1
        spin_until(node, lambda: targets[-1].header.stamp.sec > first + 8, each=change_of_imu)
        assert not any(each.targets for each in targets if each.header.stamp.sec >= first)


def test_a_missing_or_truncated_bag_is_named_and_the_node_lives(node, capture, tmp_path):
    diagnostics, file = collect(node, DiagnosticArray, "/diagnostics"), write_bag(tmp_path / "cut", capture) / "cut.db3"
    file.write_bytes(file.read_bytes()[:100_000])
    with running(CAMERA, {"source": tmp_path / "late"}) as camera:
        spin_until(node, said(diagnostics, "late: no such file"))
        file.parent.rename(tmp_path / "late")
        spin_until(node, said(diagnostics, "cannot read the bag"))
    assert camera.returncode == 0
