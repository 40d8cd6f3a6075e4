"""The camera, pose and selector nodes in their own processes, as a plain rclpy client meets them."""

import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from client import CAMERA, IMU_TURN, POSECNN, SELECTOR, Client, matrix, said
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray
from posecnn_jenga.msg import GraspTargetArray
from posecnn_jenga.msg import Scene as SceneMessage
from posecnn_jenga.srv import RefinePose
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image
from support import brick_error, collect, spin_until
from vision_msgs.msg import Detection2DArray, Detection3D, Detection3DArray, ObjectHypothesisWithPose
from visualization_msgs.msg import MarkerArray

from jenga_select.nodes.target_messages import to_view
from posecnn_ros.geometry.transforms import rigid
from posecnn_ros.nodes.conversions import to_pose
from posecnn_ros.nodes.processes import running
from posecnn_ros.nodes.scene_messages import from_scene
from posecnn_ros.objects.model import BRICK, load_model
from posecnn_ros.render.patch import render_patch
from posecnn_ros.sources.inputs import read_captures


@pytest.mark.usefixtures("estimator")  # which has compiled the kernels
def test_a_plain_client_gets_poses_and_targets_and_reasons_for_silence(node, capture, shot):
    client = Client(node, capture)
    detections, poses = (
        collect(node, Detection3DArray, "/posecnn/detections"),
        collect(node, PoseArray, "/jenga/target_poses"),
    )
    targets, diagnostics = (
        collect(node, GraspTargetArray, "/jenga/targets"),
        collect(node, DiagnosticArray, "/diagnostics"),
    )
    boxes, masks = collect(node, Detection2DArray, "/posecnn/detections_2d"), collect(node, Image, "/posecnn/instances")
    shown = [collect(node, MarkerArray, f"/{name}/markers") for name in ("posecnn", "jenga")]
    with running(POSECNN) as posecnn, running(SELECTOR) as selector:
        spin_until(node, said(diagnostics, "no message on camera/camera/color/image_raw"))
        spin_until(
            node, lambda: poses and poses[-1].poses and all([boxes, masks, targets, *shown]), each=client.publish
        )

        # Stamps, frames and geometry.
        for message in (detections[-1], poses[-1]):
            assert (message.header.frame_id, message.header.stamp.nanosec) == ("optical", 4321)
            assert 1000 < message.header.stamp.sec <= client.second
        assert brick_error(matrix(detections[-1].detections[0].results[0].pose.pose), shot.T_camera_object) < 0.005
        ids = [each.id for each in detections[-1].detections]
        assert all(ids)
        assert len(set(ids)) == len(ids)
        grasp = matrix(poses[-1].poses[0])
        assert np.linalg.norm(grasp[:3, 3] - shot.T_camera_object[-1, :3, 3] - 0.0155 * shot.up) < 0.004
        assert grasp[:3, 2] @ shot.up < -0.999
        rows, columns = np.nonzero(np.frombuffer(masks[-1].data, np.uint16).reshape(480, 640) == 1)
        assert (boxes[-1].detections[0].bbox.size_x, boxes[-1].detections[0].bbox.size_y) == (
            np.ptp(columns) + 1,
            np.ptp(rows) + 1,
        )

        # A burst leaves no backlog.
        seen = len(detections)
        for _ in range(40):
            client.publish()
        spin_until(node, lambda: detections[-1].header.stamp.sec == client.second)
        assert len(detections) - seen < 25

        # The service, on the node's newest frame and on the caller's own.
        service, guess = node.create_client(RefinePose, "/posecnn/refine_pose"), detections[-1].detections[0]
        truth = matrix(guess.results[0].pose.pose)
        guess.results[0].pose.pose.position.x += 0.01
        spin_until(node, service.service_is_ready)
        for frame in ({}, dict(zip(("color", "depth", "camera_info"), client.messages(), strict=True))):
            reply = spin_until(node, service.call_async(RefinePose.Request(detections=[guess], **frame)).result)
            assert brick_error(matrix(reply.detections[0].results[0].pose.pose), truth) < 0.004
        guess.results[0].hypothesis.class_id = "cup"
        assert (
            "only brick" in spin_until(node, service.call_async(RefinePose.Request(detections=[guess])).result).message
        )

        # Bad frames are named, and kill nothing.
        spin_until(node, said(diagnostics, "are not a 640x480"), each=lambda: client.publish(lambda m: m[0].data.pop()))
        spin_until(node, said(diagnostics, "intrinsics"), each=lambda: client.publish(lambda m: m[2].k.fill(0)))
        client.imu_on, last = False, client.second
        spin_until(node, said(diagnostics, "no targets: too few IMU samples"), each=client.publish)
        spin_until(node, lambda: targets[-1].problem and targets[-1].header.stamp.sec > last, each=client.publish)
        assert not targets[-1].targets
        assert {each.reason for each in targets[-1].refused} == {"unjudged"}
    assert (posecnn.returncode, selector.returncode) == (0, 0)


def test_a_best_effort_camera_without_depth_is_heard(node, capture):
    client, detections = (
        Client(node, capture, qos_profile_sensor_data),
        collect(node, Detection3DArray, "/posecnn/detections"),
    )
    with running(POSECNN, {"use_depth": False}):
        assert len(spin_until(node, lambda: detections, each=client.publish)[0].detections) >= 5


@pytest.mark.parametrize(
    ("module", "parameters", "cause"),
    [
        (SELECTOR, {"min_visibility": 80}, "min_visibility must be from 0 to 1"),
        (POSECNN, {"use_depth": "maybe"}, "use_depth must be true or false"),
        (CAMERA, {"width": "640px"}, "width must be a whole number"),
        (POSECNN, {"model": "damaged"}, "weights.safetensors: cannot read the model: it is damaged"),
    ],
)
def test_a_node_that_cannot_start_stays_up_and_only_says_why(module, parameters, cause, node, tmp_path):
    (shutil.copytree(BRICK, tmp_path / "damaged") / "weights.safetensors").write_bytes(b"half")
    diagnostics = collect(node, DiagnosticArray, "/diagnostics")
    with running(module, parameters, stderr=subprocess.PIPE, text=True, cwd=tmp_path) as process:
        spin_until(node, said(diagnostics, cause))
        status = diagnostics[-1].status[0]
        assert (status.name, status.level) == (module.rpartition(".")[2], status.ERROR)
        spin_until(node, lambda: status.name in node.get_node_names())  # the graph is announced apart from the topics
        topics = {topic for topic, _ in node.get_publisher_names_and_types_by_node(status.name, "/")}
        assert topics <= {"/diagnostics", "/rosout", "/parameter_events"}
        process.terminate()
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert cause in errors
    assert "Traceback" not in errors


def test_with_no_camera_the_node_says_so_and_keeps_trying(node):
    pytest.importorskip("pyrealsense2", exc_type=ImportError)
    diagnostics = collect(node, DiagnosticArray, "/diagnostics")
    with running(CAMERA, {"serial": 123456}) as process:
        spin_until(node, lambda: any("camera" in message.status[0].message for message in diagnostics))
        time.sleep(0.5)
        assert process.poll() is None


def test_a_real_bin_of_cups_through_the_three_nodes(node, shared):
    folder, meshes = Path(__file__).parents[1] / "benchmarks/models/cups", shared / "data/cups/models"
    model, captures = load_model(folder, meshes), list(read_captures(shared / "data/cup_pile"))
    scenes, targets = collect(node, SceneMessage, "/posecnn/scene"), collect(node, GraspTargetArray, "/jenga/targets")
    results = {}

    def all_answered():
        judged = {str(each.header): each for each in targets if not each.problem}
        while scenes and (len(scenes) > 5 or str(scenes[0].header) in judged):
            message = scenes.pop(0)
            scene = from_scene(message, model)
            for number, capture in enumerate(captures):
                if str(message.header) in judged and np.allclose(scene.depth, capture.frame.depth, atol=1e-3):
                    results[number] = scene, judged[str(message.header)]
        return len(results) == 4

    options = {"model": folder, "meshes": meshes}
    with (
        running(POSECNN, options),
        running(SELECTOR, options),
        running(CAMERA, {"source": shared / "data/cup_pile", "fps": 3}),
    ):
        spin_until(node, all_answered)

    assert not results[3][1].targets
    mesh = model.objects[0].mesh
    for scene, ranked in (results[number] for number in range(3)):
        first = ranked.targets[0]
        patch = render_patch(mesh.vertices, mesh.faces, matrix(first.object_pose), scene.camera, 1000)
        sensed = scene.depth[patch.top :, patch.left :][: patch.depth.shape[0], : patch.depth.shape[1]]
        assert np.median(np.abs(sensed - patch.depth)[(sensed > 0) & (patch.depth > 0)]) < 0.005
        up = np.array([ranked.up.x, ranked.up.y, ranked.up.z])
        assert (
            first.height
            > max(found.T_camera_object[:3, 3] @ up for found in scene.detections if found.score > 0.5) - 0.04
        )


@pytest.mark.usefixtures("estimator")
def test_another_estimators_detections_are_ranked_too(node, capture, shot):
    """They name the brick by number, come in another frame with no scores, and begin with a class of their own."""
    client, targets = Client(node, capture), collect(node, GraspTargetArray, "/jenga/targets")
    publisher, stale = node.create_publisher(Detection3DArray, "/other", 1), [0]
    poses = rigid(IMU_TURN.inv().as_matrix()) @ shot.T_camera_object

    def publish():
        client.publish()
        message = Detection3DArray()
        message.header.frame_id, message.header.stamp.sec = "imu", client.second - stale[0]
        for name, T in [("mug", np.eye(4)), *(("1", T) for T in poses)]:
            result = ObjectHypothesisWithPose()
            result.hypothesis.class_id, result.pose.pose = name, to_pose(T)
            message.detections.append(Detection3D(results=[result]))
        publisher.publish(message)

    with running(SELECTOR, {"detections_topic": "/other"}):
        spin_until(node, lambda: targets and targets[-1].targets, each=publish)
        best = targets[-1].targets[0]
        assert (targets[-1].header.frame_id, best.detection) == ("optical", len(poses))
        assert brick_error(matrix(best.object_pose), shot.T_camera_object[-1]) < 1e-6
        assert {"hidden", "covered"} & {each.reason for each in targets[-1].refused}
        assert len(to_view(targets[-1], load_model()).objects) == len(poses)

        stale[0] = 500
        spin_until(node, lambda: "has the detections' stamp" in targets[-1].problem, each=publish)
        assert not targets[-1].targets
