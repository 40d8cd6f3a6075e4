"""Command the controller, check everything it says, and give up on time.

Each method that takes time is a generator that yields until the next tick, so one thread serves all.
"""

from collections.abc import Callable, Generator
from typing import TypeVar

import numpy as np

from jenga_select.arm.cell import Cell
from jenga_select.arm.codes import WRONG_START, explain
from jenga_select.arm.controller import READY, Call, Controller, Goal, Status
from jenga_select.arm.trajectory import Trajectory

T = TypeVar("T")
Steps = Generator[None, None, T]

# Seconds.
STALE = 0.5  # without robot_status or joint_states
REPLY = 2.0  # for a service or a goal to be answered
START_REPLY = 20.0  # start_traj_mode has three waits of its own
STEADY = 0.15  # for which the joints, or motion_possible, must not change
SETTLE = 3.0
LATE = 2.0  # that a move may overrun, plus a quarter of its length
GRIP_POLL = 0.1
# Radians.
STILL = 1e-4
ARRIVED = 0.002


class FaultError(Exception):
    """Work must stop. The message gives the cause and its remedy."""


def check_status(status: Status) -> None:
    if status.e_stopped or not status.automatic:
        raise FaultError(explain(103 if status.e_stopped else 104))
    if status.error_codes:
        raise FaultError(f"alarm {', '.join(map(str, status.error_codes))} is active; remove its cause, then reset")
    if status.in_error:
        raise FaultError("a contact stop, or HOLD during a move, has stopped the arm; free or release it, then reset")


class Driver:
    def __init__(self, controller: Controller, cell: Cell, clock: Callable[[], float]) -> None:
        self.controller, self._cell, self.now = controller, cell, clock
        self.holding = False  # what the grip input said last
        self._ready = False  # motion must stay possible
        self._goal: Goal | None = None
        self._poll: tuple[float, Call] | None = None  # while an object must stay held

    @property
    def q(self) -> np.ndarray:
        return self._fresh("joint_states", self.controller.joints())

    @property
    def status(self) -> Status:
        return self._fresh("robot_status", self.controller.status())

    def _fresh(self, topic: str, newest: tuple[float, T] | None) -> T:
        if newest is None or abs(self.now() - newest[0]) > STALE:
            raise FaultError(f"the controller is lost: no recent {topic}; check the micro-ROS Agent and the cable")
        return newest[1]

    def check_controller(self) -> None:
        """Raise if the controller is not fit to move."""
        if objection := self.controller.objection():
            raise FaultError(objection)
        status = self.status
        if not np.isfinite(self.q).all():
            raise FaultError("joint_states holds values that are not finite")
        check_status(status)
        if self._ready and not status.motion_possible:
            raise FaultError("motion is no longer possible: HOLD is on, the key has left REMOTE, or the servos are off")

    def watch(self) -> None:
        """Called on every tick of a job."""
        self.check_controller()
        if self._poll:
            asked, call = self._poll
            if call.reply is None and self.now() > asked + REPLY:
                raise FaultError("read_single_io was not answered, so the grip cannot be checked")
            if call.reply is not None and self.now() > asked + GRIP_POLL:
                self.holding = bool(self._value("read_single_io", call, 0))
                if not self.holding:
                    raise FaultError("the grip is lost: the grip input went off; find the object, then reset")
                self.expect_grip()

    def expect_grip(self) -> None:
        self._poll = self.now(), self.controller.call("read_single_io", address=self._cell.grip_input)

    def halt(self) -> None:
        """Stop the arm and stop watching. No output is written."""
        self._ready, self._poll = False, None
        if self._goal and self._goal.error_code is None:
            self.controller.cancel()

    def stand_down(self) -> Steps[None]:
        """After halt: leave trajectory mode, so that a goal still on its way is refused. Never raises."""
        goal, self._goal = self._goal, None
        deadline = self.now() + SETTLE
        while self.now() < deadline and (newest := self.controller.status()):
            if not newest[1].in_motion and not (goal and goal.answered and goal.error_code is None):
                break
            yield
        calls = [
            self.controller.call("stop_traj_mode"),
            self.controller.call("read_single_io", address=self._cell.grip_input),
        ]
        while any(call.reply is None for call in calls) and self.now() < deadline + REPLY:
            yield
        if calls[1].reply and calls[1].reply.code == 0:
            self.holding = bool(calls[1].reply.value)

    def wait(self, done: Callable[[], bool], timeout: float, cause: str, steady: float = 0.0) -> Steps[None]:
        """Until `done` has held for `steady` seconds."""
        deadline, since = self.now() + timeout, None
        while True:
            since = (self.now() if since is None else since) if done() else None
            if since is not None and self.now() >= since + steady:
                return
            if self.now() > deadline:
                raise FaultError(cause)
            yield

    def pause(self, seconds: float) -> Steps[None]:
        yield from self.wait(lambda: True, np.inf, "", seconds)

    def call(self, service: str, success: int = 0, timeout: float = REPLY, **request: int) -> Steps[int]:
        call = self.controller.call(service, **request)
        cause = f"{service} was not answered in {timeout:g} s; the controller needs Fast DDS and the same ROS distro"
        yield from self.wait(lambda: call.reply is not None, timeout, cause)
        return self._value(service, call, success)

    def _value(self, service: str, call: Call, success: int) -> int:
        assert call.reply is not None
        if call.reply.code != success:
            raise FaultError(f"{service} failed: {explain(call.reply.code)}")
        return call.reply.value

    def make_ready(self) -> Steps[None]:
        if not self._ready:
            yield from self.call("start_traj_mode", READY, START_REPLY)
            yield from self.wait(
                lambda: self.status.motion_possible, SETTLE, "motion did not become possible", 2 * STEADY
            )
            self._ready = True
            yield from self.settle()

    def allow_sleep(self) -> None:
        """While waiting for a person, the servos may go off to save energy. make_ready wakes them."""
        if not self.status.drives_powered:
            self._ready = False

    def settle(self) -> Steps[None]:
        """in_motion clears before the arm stands still, so the joints themselves must show it."""
        last = self.q

        def still() -> bool:
            nonlocal last
            if np.abs(self.q - last).max() <= STILL:
                return not self.status.in_motion
            last = self.q
            return False

        yield from self.wait(still, SETTLE, "the arm does not come to rest", STEADY)

    def move(self, trajectory: Trajectory) -> Steps[None]:
        late = LATE + trajectory.duration / 4
        for last_try in (False, True):
            if np.abs(self.q - trajectory.positions[0]).max() > 2 * ARRIVED:
                raise FaultError("wrong start point: the arm has left the place from which its move was planned")
            self._goal = goal = self.controller.send(trajectory.starting_at(self.q), ARRIVED, late)
            cause = f"a goal of {len(trajectory.times)} points was never answered; check the link, or lower max_points"
            yield from self.wait(lambda goal=goal: goal.answered, REPLY, cause)  # type: ignore[misc]
            cause = "the move is late and was cancelled; if a safety speed limit is active, lower tool_speed"
            yield from self.wait(lambda goal=goal: goal.error_code is not None, trajectory.duration + late + 1, cause)  # type: ignore[misc]
            if goal.error_code and (goal.error_code != WRONG_START or last_try):
                yield from self.pause(STEADY)  # robot_status often names the cause better, and a moment later
                raise FaultError(f"the move failed: {explain(goal.error_code)}")
            yield from self.settle()
            if not goal.error_code:
                break
        if (miss := np.abs(self.q - trajectory.positions[-1]).max()) > ARRIVED:
            raise FaultError(f"the arm ended {miss:.4f} rad from its goal")

    def read_grip(self) -> Steps[bool]:
        self.holding = bool((yield from self.call("read_single_io", address=self._cell.grip_input)))
        return self.holding

    def set_grip(self, closed: bool) -> Steps[bool]:
        """Work the gripper, and say whether it then holds something."""
        self._poll = None
        yield from self.call("write_single_io", address=self._cell.grip_output, value=int(closed))
        yield from self.pause(self._cell.grip_time)
        return (yield from self.read_grip())

    def select_tool(self, loaded: bool) -> Steps[None]:
        number = self._cell.tool_file_loaded if loaded else self._cell.tool_file_empty
        yield from self.call("select_motion_tool", group_number=0, tool_number=number)
