"""arm_node in its own process, over real topics, with every fault injected in every phase."""

import array
import contextlib
import signal
import time
from dataclasses import replace

import numpy as np
import pytest
import rclpy
import yaml
from industrial_msgs.msg import RobotStatus
from posecnn_jenga.msg import ArmStatus, GraspTarget, GraspTargetArray
from rclpy.executors import SingleThreadedExecutor
from scripted import ARM, ScriptedWorld
from std_srvs.srv import Trigger
from support import spin_until

from jenga_select.arm.cell import SIMULATED, read_cell
from jenga_select.boxes import pose_of
from jenga_select.nodes.arm_node import COMMANDS
from jenga_select.nodes.emulated_controller import EmulatedController
from jenga_select.simulation.emulator import Conditions
from posecnn_ros.geometry.transforms import invert
from posecnn_ros.nodes import tf
from posecnn_ros.nodes.conversions import header_at, to_pose
from posecnn_ros.nodes.processes import running

ARM_NODE = "jenga_select.nodes.arm_node"
TICK = 0.1  # simulated seconds
MOVES = ("survey", "closer", "align", "approach", "lift", "carry", "lower", "retreat")
PHASES = ("survey", "look", "closer", "align", "approach", "grip", "lift", "carry", "lower", "release", "retreat")


def condition(**values):
    return lambda bench: vars(bench.emulator.conditions).update(values)


FAULTS = {
    "e-stop": (condition(e_stop=True), "e-stop"),
    "hold": (condition(hold=True), "HOLD"),
    "teach": (condition(teach=True), "teach mode"),
    "alarm": (condition(alarm=4321), "alarm 4321"),
    "contact": (condition(contact=True), "contact stop"),
    "wrong start": (condition(feedback_offset=3e-4), "wrong start point"),
    "late": (condition(speed_limit=0.05), "late"),
    "unanswered": (condition(drops_goals=True), "never answered"),
    "lost": (condition(connected=False), "controller is lost"),
    "stale": (lambda bench: setattr(bench, "lag", 5.0), "stale"),
    "dead camera": (lambda bench: setattr(bench, "lag", None), "camera"),
    "missed grip": (lambda bench: setattr(bench, "slippery", True), "grip"),
    "sigint": (lambda bench: bench.process.send_signal(signal.SIGINT), "ended in the middle"),
}


class Bench(ScriptedWorld):
    """The emulator and a source of targets in this process, stepping the clock that arm_node runs on."""

    def __init__(self, folder, model):
        quick = {"tool_speed": 2.0, "grip_time": 0.4, "place_origin": [0.45, 0.65, -0.38], "view_height": 0.95}
        (folder / "cell.yaml").write_text(yaml.safe_dump(yaml.safe_load(SIMULATED.read_text()) | quick))
        super().__init__(read_cell(folder / "cell.yaml"))
        self.parameters = {"use_sim_time": True, "cell": folder / "cell.yaml", "journal": folder / "journal.json"}
        self.model, self.lag, self.status, self.steps = model, 0.0, ArmStatus(), 0
        self.node, self.executor, self.stack = (
            rclpy.create_node("bench"),
            SingleThreadedExecutor(),
            contextlib.ExitStack(),
        )
        self.executor.add_node(self.node)
        self.controller = EmulatedController(self.node, self.emulator, ARM)
        self.targets = self.node.create_publisher(GraspTargetArray, "/jenga/targets", 1)
        self.node.create_subscription(
            ArmStatus, "/arm/status", lambda message: setattr(self, "status", message), tf.latched(20)
        )
        self.clients = {name: self.node.create_client(Trigger, f"/arm/{name}") for name in COMMANDS}

    def launch(self):
        self.stack.close()
        self.status = ArmStatus()
        self.process = self.stack.enter_context(running(ARM_NODE, self.parameters))
        self.until(
            lambda: self.status.state and all(client.service_is_ready() for client in self.clients.values()), 3000
        )
        self.wait(5)

    def step(self):
        self.tick(TICK)
        self.controller.publish()
        self.steps += 1
        if self.lag is not None and self.steps % 2 == 0:
            self.publish_targets()
        # The clock waits for the node to answer something, so a slow machine only makes the test slower.
        ping = self.clients["step"]
        if ping.service_is_ready():
            future, deadline = ping.call_async(Trigger.Request()), time.monotonic() + 0.5
            while not future.done() and time.monotonic() < deadline:
                self.executor.spin_once(0.01)
            ping.remove_pending_request(future)
        else:
            self.executor.spin_once(0.01)

    def publish_targets(self):
        view = self.view().moved(invert(self.cell.T_flange_camera_link))
        message = GraspTargetArray(header=header_at(max(view.stamp - self.lag, 0), "camera_link"), gripper="prongs")
        message.model_hash, message.obstacles = self.model.digest, array.array("f", view.points.ravel())
        message.up.x, message.up.y, message.up.z = view.up.tolist()
        poses = {"object_pose": to_pose(pose_of(view.objects[0])), "grasp_pose": to_pose(view.offers[0].T_frame_tool)}
        message.targets = [GraspTarget(rank=1, class_id="brick", score=0.9, grasp_width=0.11, **poses)]
        self.targets.publish(message)

    def until(self, done, seconds=120):
        deadline = self.emulator.time + seconds
        while not done():
            assert self.emulator.time < deadline, f"timed out with {self.status}"
            self.step()

    def wait(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.step()

    def call(self, command):
        future = self.clients[command].call_async(Trigger.Request())
        self.until(future.done)
        return future.result()

    def order(self, command):
        reply = self.call(command)
        assert reply.success, reply.message

    def start(self):
        self.order("start")
        self.until(lambda: self.status.state == "working")


@pytest.fixture(scope="class")
def bench(tmp_path_factory, model):
    rclpy.init()
    made = Bench(tmp_path_factory.mktemp("cell"), model)
    with made.stack:
        made.launch()
        yield made
    made.node.destroy_node()
    rclpy.shutdown()


class TestAgainstTheEmulator:
    def test_it_waits_for_start_and_refuses_two_controllers(self, bench):
        assert (bench.status.state, bench.writes, bench.emulator.status().drives_powered) == ("idle", [], False)
        second = bench.node.create_publisher(RobotStatus, "/robot_status", 1)
        bench.wait(5)
        assert "2 controllers" in bench.call("start").message
        bench.node.destroy_publisher(second)
        bench.wait(5)
        bench.order("pick_one")
        bench.until(lambda: (bench.status.state, bench.status.outcome) == ("idle", "picked"))
        assert (len(bench.released_at), bench.dropped(), bench.status.placed) == (1, False, 1)

    @pytest.mark.parametrize("phase", PHASES)
    @pytest.mark.parametrize("fault", FAULTS)
    def test_a_fault_stops_the_arm_until_reset_and_start(self, bench, fault, phase):
        inject, cause = FAULTS[fault]
        if bench.status.state != "working":
            bench.start()
        bench.until(lambda: bench.status.phase == phase and (phase not in MOVES or bench.emulator.status().in_motion))
        inject(bench)
        bench.until(lambda: bench.status.state == "fault")
        try:
            assert cause in bench.status.message
            writes, held, where = list(bench.writes), bench.held, bench.emulator.commanded
        finally:
            # The cause goes away, which alone must change nothing.
            bench.emulator.conditions = replace(Conditions(), alarm=bench.emulator.conditions.alarm)
            bench.lag, bench.slippery = 0.0, False
        if fault == "sigint":
            bench.until(lambda: bench.process.poll() is not None, 600)
            assert bench.process.returncode == 0
            bench.launch()
        bench.wait(0.5)
        assert "reset first" in bench.call("start").message
        bench.order("reset")
        bench.wait(0.3)
        assert np.array_equal(bench.emulator.commanded, where)
        assert (bench.writes, bench.held, bench.status.holding) == (writes, held, held)

        bench.order("new_pallet")
        if held:
            assert "put_down" in bench.call("start").message
            bench.order("put_down")
            bench.until(lambda: (bench.status.state, bench.status.outcome) == ("idle", "put_down"))
        bench.start()
        bench.until(lambda: bench.emulator.status().in_motion)
        assert not bench.dropped()


@pytest.mark.parametrize(
    ("simulated_cell", "simulated_time", "cause"),
    [
        (None, False, "no cell file"),
        (False, True, "a real cell does not run under simulated time"),
        (True, False, "a simulated cell"),
    ],
)
def test_a_cell_of_the_wrong_kind_never_starts(node, tmp_path, simulated_cell, simulated_time, cause):
    (tmp_path / "cell.yaml").write_text(
        yaml.safe_dump(yaml.safe_load(SIMULATED.read_text()) | {"simulated": simulated_cell})
    )
    cell = {} if simulated_cell is None else {"cell": tmp_path / "cell.yaml"}
    start = node.create_client(Trigger, "/arm/start")
    with running(ARM_NODE, {"use_sim_time": simulated_time, **cell}):
        spin_until(node, start.service_is_ready)
        reply = spin_until(node, start.call_async(Trigger.Request()).result)
    assert (reply.success, cause in reply.message) == (False, True)
