"""Clear simulated stacks with the real pick cycle and the real perception, without ROS."""

import contextlib
from collections.abc import Callable

import numpy as np

from jenga_select.arm.supervisor import RefusedError, Supervisor
from jenga_select.arm.views import Offer, View, object_boxes
from jenga_select.selection.gravity import WINDOW, GravityFilter, NoGravityError
from jenga_select.selection.selector import Selection, Selector, SelectorSettings
from jenga_select.simulation.cell import SimulatedCell, Tally
from jenga_select.simulation.link import DirectLink
from jenga_select.simulation.setup import Setup
from posecnn_ros.estimator import Estimator
from posecnn_ros.frame import Frame, Scene
from posecnn_ros.geometry.camera import T_LINK_OPTICAL

MAX_FAULTS = 4  # after which the operator gives a stack up


class Trials:
    def __init__(self, setup: Setup, rule: str = "stack") -> None:
        self._setup = setup
        self._estimator = Estimator(setup.model)
        self._selector = Selector(setup.model, SelectorSettings(rule=rule, gripper=setup.cell.gripper))
        self._estimator.warm_up()
        self._selector.warm_up()
        self.on_look: Callable[[float, Frame, Scene, Selection], None] = lambda *_: None

    def clear(self, rng: np.random.Generator, count: int, log: Callable[[str], None]) -> Tally:
        """One stack. After a fault an operator frees the arm, resets, puts down what it holds, and starts again."""
        setup, cell, gravity = self._setup, SimulatedCell(self._setup, rng, count), GravityFilter()
        emulator = cell.emulator
        arm = Supervisor(DirectLink(emulator), lambda: emulator.time, setup.arm, setup.cell, setup.gripper)

        def work(command: Callable[[], None]) -> None:
            # Pictures that the cycle would not use are not rendered; an empty view says that the camera lives.
            arm.see(View(emulator.time, "not rendered"))
            with contextlib.suppress(RefusedError):
                command()
            while arm.state == "working":
                cell.tick()
                gravity.add(cell.imu())
                wanted = arm.cycle.phase == "look" and emulator.time >= arm.cycle.looking_since + WINDOW
                arm.see(self._view(cell, gravity) if wanted else View(emulator.time, "not rendered"))
                arm.tick()

        for _ in range(MAX_FAULTS):
            work(arm.start)
            log(f"{arm.cycle.attempts} attempts: {arm.outcome.message}")
            if arm.state != "fault":
                break
            emulator.conditions.contact = False
            work(arm.reset)
            work(arm.put_down)
        tally = cell.tally()
        tally.attempts = arm.cycle.attempts
        return tally

    def _view(self, cell: SimulatedCell, gravity: GravityFilter) -> View:
        """What the three nodes would make of this moment, knowing only the cell file and the published joints."""
        setup, now = self._setup, cell.emulator.time
        try:
            up = gravity.up(now)
        except NoGravityError as error:
            return View(now, str(error))
        T_flange_camera = setup.cell.T_flange_camera_link @ T_LINK_OPTICAL
        region = setup.cell.region.seen_from(setup.arm.flange(cell.emulator.joint_states()) @ T_flange_camera)
        scene = self._estimator.estimate(frame := cell.frame())
        chosen = self._selector.select(scene, up, region)
        self.on_look(now, frame, scene, chosen)
        offers = [Offer(*target, scene.detections[target.detection].score) for target in chosen.targets]
        refusals = {index: why.value for index, why in chosen.refused.items()}
        boxes = object_boxes([(found.obj, found.T_camera_object) for found in scene.detections])
        return View(now, chosen.problem, offers, boxes, refusals, chosen.obstacles, chosen.up).moved(T_flange_camera)
