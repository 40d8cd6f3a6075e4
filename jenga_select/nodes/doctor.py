"""Check a cell before its first run. It only listens: nothing is commanded."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import rclpy
from sensor_msgs.msg import Imu

from jenga_select.arm.cycle import MAX_GRAVITY_ERROR
from jenga_select.arm.driver import FaultError, check_status
from jenga_select.arm.kinematics import Arm
from jenga_select.arm.supervisor import STAMP_AGES
from jenga_select.nodes.cell_settings import CellSettings
from jenga_select.nodes.motoros2 import MotoROS2, middleware_problem
from jenga_select.selection.gravity import GravityFilter, NoGravityError
from posecnn_ros.errors import InputError
from posecnn_ros.estimator import Estimator
from posecnn_ros.frame import Frame
from posecnn_ros.geometry.camera import CAMERA_LINK
from posecnn_ros.geometry.tree import NoTransformError
from posecnn_ros.nodes import names, tf
from posecnn_ros.nodes.base import BEST_EFFORT, BaseNode
from posecnn_ros.nodes.context import visiting
from posecnn_ros.nodes.frame_inbox import TOPICS, FrameInbox
from posecnn_ros.sources.messages import imu_sample, seconds
from posecnn_ros.sources.streams import FrameMessages

OK, WARN, FAIL, SKIP = "ok", "warn", "fail", "skip"
WORKING_RANGE = (0.15, 6.0)  # metres, between which the median reading of a D435i in a cell lies
LEAST_IMU_RATE = 50  # Hz
Verdict = tuple[str, str]  # a level, and what was found with how to mend it


class Finding(NamedTuple):
    check: str
    level: str
    text: str


class _SkippedError(Exception):
    """What the check needs has failed a check of its own."""


class _Doctor(BaseNode):
    def __init__(self, settings: CellSettings, namespace: str) -> None:
        super().__init__("jenga_doctor", namespace, diagnosed=False)
        self._settings, self._model, self._cell_problem = settings, settings.load(), ""
        try:
            self._cell = settings.load_cell(self._model)
        except InputError as error:
            self._cell, self._cell_problem = None, str(error)
        self._arm = self._cell.arm() if self._cell else Arm()
        self._controller = MotoROS2(self, self.now, self._arm.chain.joint_names)
        self._tree, self._gravity = tf.listen(self), GravityFilter()
        self._inbox, self._imu_stamps = FrameInbox(self, self._tree, list(TOPICS)), list[float]()
        self.create_subscription(Imu, names.IMU, self._on_imu, tf.sensor_data(200))

    def _on_imu(self, message: Imu) -> None:
        self._gravity.add(imu_sample(message))
        self._imu_stamps.append(seconds(message.header.stamp))

    def findings(self) -> Iterator[Finding]:
        checks: dict[str, Callable[[], Verdict]] = {
            "RMW": self._middleware,
            "topics": self._topics,
            "QoS": self._quality,
            "clock": self._clock_agrees,
            "TF": self._transforms,
            "IMU": self._imu,
            "depth scale": self._depth_scale,
            "calibration": self._calibration,
            "controller": self._controller_state,
            "mounting": self._mounting,
        }
        for name, check in checks.items():
            try:
                yield Finding(name, *check())
            except _SkippedError as lack:
                yield Finding(name, SKIP, f"it needs {lack}")
            except (InputError, NoGravityError, FaultError) as error:
                yield Finding(name, FAIL, str(error))
            except NoTransformError as error:
                yield Finding(name, FAIL, f"{error}; the driver must publish /tf_static (realsense-ros: publish_tf)")

    def _messages(self) -> FrameMessages:
        if self._inbox.newest is None:
            raise _SkippedError("a frame")
        return self._inbox.newest

    def _frame(self) -> Frame:
        try:
            return self._messages().frame()
        except InputError as error:
            raise _SkippedError("a frame") from error

    def _lookup(self, target: str, source: str) -> np.ndarray:
        return self._tree.lookup(target, source, seconds(self._messages().colour.header.stamp))

    def _middleware(self) -> Verdict:
        rmw, domain = rclpy.get_rmw_implementation_identifier(), os.environ.get("ROS_DOMAIN_ID") or 0
        return (FAIL, problem) if (problem := middleware_problem(rmw)) else (OK, f"{rmw}, in domain {domain}")

    def _topics(self) -> Verdict:
        if self._inbox.newest is None:
            return FAIL, f"{self._inbox.waiting_for()}; start the camera's driver in this ROS domain, and read its log"
        if len(self.offers(names.COLOUR)) > 1:
            return FAIL, f"several nodes publish {names.COLOUR}; with realsense-ros, launch with camera:=false"
        camera = self._inbox.newest.frame().camera
        return OK, f"{self._inbox.count} frames of {camera.width}x{camera.height} came, with depth"

    def _quality(self) -> Verdict:
        offers = {topic: self.offers(topic) for kind in ("colour", "depth") for topic in TOPICS[kind]}
        if not any(offers.values()):
            raise _SkippedError("a publisher of images")
        if lossy := [topic for topic in offers if BEST_EFFORT in offers[topic]]:
            return WARN, f"{lossy[0]} is best effort, which loses large images; publish it reliably"
        return OK, "the images are published reliably"

    def _clock_agrees(self) -> Verdict:
        age = self.now() - seconds(self._messages().colour.header.stamp)
        if self.count_publishers("/clock"):
            real = self._cell and not self._cell.simulated
            return (FAIL, "/clock is published; stop the simulation or bag") if real else (OK, "time is simulated")
        if not STAMP_AGES[0] < age < STAMP_AGES[1]:
            return (
                FAIL,
                f"the newest picture's stamp is {age:.1f} s old; synchronise the camera's computer with this one",
            )
        return OK, f"the newest picture is {1000 * age:.0f} ms old"

    def _transforms(self) -> Verdict:
        frame, imu = self._messages().colour.header.frame_id, self._gravity.frame
        self._lookup(CAMERA_LINK, frame)
        self._lookup(frame, imu or frame)
        return OK, f"{frame} is joined to {CAMERA_LINK}{imu and f' and {imu}'}"

    def _imu(self) -> Verdict:
        if len(stamps := self._imu_stamps) < 2:
            remedy = "enable_gyro:=true enable_accel:=true unite_imu_method:=2"
            return FAIL, f"no message on {names.IMU}; install the udev rules, and give realsense-ros {remedy}"
        stamp = seconds(self._inbox.newest.colour.header.stamp) if self._inbox.newest else stamps[-1]
        try:
            force = np.linalg.norm(self._gravity.acceleration(stamp))
        except NoGravityError as error:
            return FAIL, f"{error}; keep the arm still, and check that IMU and pictures share one clock"
        if (rate := 1 / max(float(np.median(np.diff(stamps))), 1e-4)) < LEAST_IMU_RATE * 0.9:
            return WARN, f"it comes at only {rate:.0f} Hz, which may miss shaking; raise its rate to 200"
        return OK, f"it reads {force:.2f} m/s^2 at rest, at {rate:.0f} Hz"

    def _depth_scale(self) -> Verdict:
        frame = self._frame()
        assert frame.depth is not None
        scene, readings = Estimator(self._model).estimate(frame), frame.depth[frame.depth > 0]
        if scene.problem:
            return FAIL, scene.problem
        if not WORKING_RANGE[0] < (median := np.median(readings)) < WORKING_RANGE[1]:
            return FAIL, f"the scene is {median:.3g} m away; 16UC1 depth must be in millimetres, and 32FC1 in metres"
        if not scene.detections:
            return WARN, f"the scene is {median:.2f} m away; to test that, put an object of the model in view"
        seen = Counter(found.obj.name for found in scene.detections)
        return OK, f"the depth agrees with the size of {', '.join(f'{n} x {name}' for name, n in seen.items())}"

    def _calibration(self) -> Verdict:
        if self._cell_problem:
            return FAIL, self._cell_problem
        if not self._cell:
            return WARN, "no cell file was given; fill in config/cell.yaml, and name it with --cell"
        if not (self._cell.calibration or self._cell.simulated):
            return WARN, "camera_pose is taken as typed, and must be right to 1 mm; run `jenga calibrate`"
        return OK, f"the cell file is whole{self._cell.calibration and f', with {self._cell.calibration}'}"

    def _controller_state(self) -> Verdict:
        status, joints = self._controller.status(), self._controller.joints()
        if not (status and joints):
            remedy = "start the micro-ROS Agent, with the ROS distro and domain of the controller's MotoROS2"
            return FAIL if self._settings.cell else WARN, f"no robot_status or joint_states; {remedy}"
        if objection := self._controller.objection():
            return FAIL, objection
        check_status(status[1])
        return OK, "it is in REMOTE, with no alarm and no e-stop"

    def _mounting(self) -> Verdict:
        """Gravity, taken through the cell file's camera_pose and the arm's joints, must point up."""
        cell = self._cell
        if not cell or not (joints := self._controller.joints()):
            raise _SkippedError("the cell file and the controller")
        try:
            R_link_imu = self._lookup(CAMERA_LINK, self._gravity.frame)[:3, :3]
            up = self._gravity.up(self._imu_stamps[-1])
        except (NoTransformError, NoGravityError) as error:
            raise _SkippedError("the IMU and its transform") from error
        angle = np.arccos(
            np.clip((self._arm.flange(joints[1]) @ cell.T_flange_camera_link)[2, :3] @ R_link_imu @ up, -1, 1)
        )
        said = f"the IMU and the arm differ by {np.degrees(angle):.1f} degrees on which way is up"
        if angle > MAX_GRAVITY_ERROR:
            return FAIL, f"{said}; camera_pose must be that of {CAMERA_LINK} (x forward, z up), in tool0"
        return OK, said


def examine(settings: CellSettings, duration: float, namespace: str) -> list[Finding]:
    with visiting():
        doctor = _Doctor(settings, namespace)
        doctor.listen(duration)
        return list(doctor.findings())
