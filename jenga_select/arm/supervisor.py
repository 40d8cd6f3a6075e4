"""The operator's commands, and the rule that nothing moves without one."""

from collections.abc import Callable
from pathlib import Path

from jenga_select.arm.cell import Cell
from jenga_select.arm.controller import READY, Controller
from jenga_select.arm.cycle import Cycle, Outcome
from jenga_select.arm.driver import STEADY, Driver, FaultError, Steps
from jenga_select.arm.journal import Journal
from jenga_select.arm.kinematics import Arm
from jenga_select.arm.paths import NoPathError
from jenga_select.arm.planner import Planner
from jenga_select.arm.views import View
from jenga_select.grasping.grippers import Gripper
from posecnn_ros.errors import InputError

CAMERA_TIMEOUT = 2.0  # seconds
STAMP_AGES = (-0.5, CAMERA_TIMEOUT)  # that targets may have on arrival
STALL = 0.25  # seconds between ticks
INTERRUPTED = "arm_node ended in the middle of its work; check the cell, then reset"


class RefusedError(Exception):
    """A command was not taken. The message says why."""


class Supervisor:
    def __init__(
        self,
        controller: Controller,
        clock: Callable[[], float],
        arm: Arm,
        cell: Cell,
        gripper: Gripper,
        mode: str = "run",
        journal: Path | None = None,
    ) -> None:
        self.driver, self.journal, self.planner = (
            Driver(controller, cell, clock),
            Journal(journal),
            Planner(arm, cell, gripper),
        )
        self.cycle = Cycle(self.driver, self.planner, cell, self.journal, mode)
        self.outcome = Outcome("fault", self.journal.fault) if self.journal.fault else Outcome("", "waiting for start")
        self._job: Steps[Outcome] | None = None
        self._watched = self._needs_camera = self._grip_known = False
        self._view_arrived, self._last_tick, self._ticks_to_skip = 0.0, clock(), 0

    @property
    def state(self) -> str:
        if self._job:
            return "waiting" if self.cycle.awaiting_step else "working"
        return "fault" if self.outcome.word == "fault" else "idle"

    def see(self, view: View) -> None:
        self.cycle.newest_view, self._view_arrived = view, self.driver.now()

    def start(self) -> None:
        self._begin(self.cycle.clear(only_one=False), needs_camera=True)

    def pick_one(self) -> None:
        self._begin(self.cycle.clear(only_one=True), needs_camera=True)

    def put_down(self) -> None:
        self._require_motion()
        self._begin(self.cycle.put_down(), needs_camera=False)

    def calibrate(self) -> None:
        self._require_motion()
        self._begin(self.cycle.tour(), needs_camera=True)

    def step(self) -> None:
        if not self.cycle.awaiting_step:
            raise RefusedError("no move is waiting")
        self.cycle.awaiting_step = False

    def stop(self) -> None:
        if self._watched:
            self._end(Outcome("stopped", "stopped by the operator"))

    def shut_down(self) -> None:
        if self._watched:
            self._end(Outcome("fault", INTERRUPTED))

    def reset(self) -> None:
        self._require_rest()
        self._job = self._reset()

    def new_pallet(self) -> None:
        self._require_rest()
        self.journal.placed, self.journal.load = 0, self.journal.load and self.journal.load._replace(slot=0)
        self.journal.save()

    def tick(self) -> None:
        if self._catching_up():
            return
        if self._job is None:
            if not self._grip_known and self.driver.controller.status() and not self.driver.controller.objection():
                self._grip_known, self._job = True, self._first_reading()
            return
        try:
            if self._watched:
                if self.cycle.awaiting_step:
                    self.driver.allow_sleep()
                self.driver.watch()
                if self._needs_camera:
                    self._check_camera()
            next(self._job)
        except StopIteration as finished:
            self._end(finished.value)
        except NoPathError as error:
            self._end(Outcome("fault", f"there is no safe path: {error}"))
        except (FaultError, InputError) as error:
            self._end(Outcome("fault", str(error)))
        except Exception as error:  # even a bug must leave the arm stopped
            self._end(Outcome("fault", f"internal error: {error!r}"))

    def _catching_up(self) -> bool:
        """After this process has stalled, messages wait unread. Judged at once, the controller would seem silent."""
        before, self._last_tick = self._last_tick, self.driver.now()
        if self._ticks_to_skip:
            self._ticks_to_skip -= 1
        elif self._last_tick - before > STALL:
            self._ticks_to_skip = 3
        return self._ticks_to_skip > 0

    def _require_motion(self) -> None:
        if self.cycle.mode == "dry_run":
            raise RefusedError("nothing moves in a dry run")

    def _require_rest(self) -> None:
        if self._job:
            raise RefusedError("the arm is working; stop it first")

    def _begin(self, job: Steps[Outcome], needs_camera: bool) -> None:
        self._require_rest()
        if self.state == "fault":
            raise RefusedError(f"reset first: {self.outcome.message}")
        if needs_camera and self.driver.holding:
            raise RefusedError("the gripper holds an object; call put_down, or take it out and reset")
        try:
            self.driver.check_controller()
            if needs_camera:
                self._check_camera()
            self.journal.fault = INTERRUPTED  # stands until the job ends in order
            self.journal.save()
        except (FaultError, InputError) as error:
            raise RefusedError(str(error)) from error
        self._job, self._watched, self._needs_camera = job, True, needs_camera
        self.outcome = Outcome("", "working")

    def _end(self, outcome: Outcome) -> None:
        moved, self._watched = self._watched and self.cycle.mode != "dry_run", False
        self.driver.halt()
        self.outcome, self.cycle.awaiting_step = outcome, False
        self._job = self._stand_down(outcome) if moved else None
        if not moved:
            self.cycle.phase = ""
        self.journal.fault = outcome.message if outcome.word == "fault" else ""
        try:
            self.journal.save()
        except InputError as error:
            self.outcome = Outcome("fault", f"{outcome.message}; and {error}")

    def _stand_down(self, outcome: Outcome) -> Steps[Outcome]:
        yield from self.driver.stand_down()
        return outcome

    def _first_reading(self) -> Steps[Outcome]:
        try:
            yield from self.driver.read_grip()
        except FaultError:  # the services may not be discovered yet
            self._grip_known = False
        return self.outcome

    def _reset(self) -> Steps[Outcome]:
        """reset_error says yes even with the e-stop down, so the status has the last word."""
        yield from self.driver.call("reset_error", READY, timeout=5.0)
        yield from self.driver.pause(2 * STEADY)
        self.driver.check_controller()
        holding = yield from self.driver.read_grip()
        return Outcome("reset", "the gripper holds an object; call put_down" if holding else "waiting for start")

    def _check_camera(self) -> None:
        view, now = self.cycle.newest_view, self.driver.now()
        if view is None or now - self._view_arrived > CAMERA_TIMEOUT:
            raise FaultError("no targets arrive: the camera, posecnn_node or selector_node is dead; see /diagnostics")
        if not STAMP_AGES[0] < self._view_arrived - view.stamp < STAMP_AGES[1]:
            raise FaultError(
                f"the targets are stale: they arrive {self._view_arrived - view.stamp:.1f} s after their stamp"
            )
