"""The behaviour of a controller that runs MotoROS2 0.2, with no ROS in it."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jenga_select.arm.controller import READY, Goal, Reply, Status
from jenga_select.arm.kinematics import Arm
from jenga_select.simulation import goal_rules
from jenga_select.simulation.goal_rules import START_TOLERANCE, GoalRequest, Point
from jenga_select.simulation.signals import Signals

SERVO_LAG = 0.03  # seconds
JOB_STOP = 11121  # the output that ends INIT_ROS
SOFT_LIMIT_ALARM = 4414
CANCELLED, OFF_TARGET, LATE, ABORTED, BAD_TOLERANCE = -500300, -500301, -500302, -100303, -500304
_Knot = tuple[float, np.ndarray, np.ndarray]  # time, positions, velocities


@dataclass
class Conditions:
    """What an operator, the safety unit or the network does to the controller."""

    e_stop: bool = False
    hold: bool = False
    teach: bool = False
    remote: bool = True
    alarm: int = 0  # the active alarm's number
    major_alarm: bool = False
    error: int = 0
    contact: bool = False  # a contact stop that the operator has not yet resumed from
    other_job: bool = False
    cycle_auto: bool = True
    job_at_wait: bool = True
    speed_limit: float = 1.0  # the share of its speed that the safety unit leaves a path
    feedback_offset: float = 0.0  # radians between published and commanded joints, as with accuracy compensation
    idle_sleep: float = math.inf  # seconds of rest after which energy saving drops the servos
    connected: bool = True
    drops_goals: bool = False


@dataclass
class Ticket(Goal):
    request: GoalRequest | None = None
    received: float = 0.0
    collected: bool = False  # the client has asked for the result, which frees the slot


class Emulator:
    """The methods named as services are those services."""

    def __init__(self, arm: Arm, q: np.ndarray) -> None:
        self._arm, self.names = arm, arm.chain.joint_names
        self.conditions, self.signals = Conditions(), Signals()
        self.time, self.tool_file, self.mode = 0.0, 0, ""
        self.commanded, self.q, self.speeds = q.copy(), q.copy(), np.zeros(6)
        self._servos = self._job = self._asleep = self._contact_latch = self._motion_latch = False
        self._knots: deque[_Knot] = deque()
        self._path_time = self._last_moved = 0.0
        self._stream_started = False
        self._tickets: deque[Ticket] = deque()  # the first holds the one goal slot

    @property
    def active(self) -> Ticket | None:
        ticket = self._tickets[0] if self._tickets else None
        return ticket if ticket and ticket.answered and ticket.error_code is None else None

    def service(self, name: str) -> Callable[..., Reply]:
        return getattr(self.signals if name.startswith(("read_", "write_")) else self, name)

    def joint_states(self) -> np.ndarray:
        return self.q + self.conditions.feedback_offset

    def status(self) -> Status:
        now = self.conditions
        return Status(
            automatic=not now.teach,
            e_stopped=now.e_stop,
            drives_powered=self._servos and not self._asleep,
            motion_possible=not (self._not_ready() or self._asleep),
            in_motion=len(self._knots) > 1 or np.abs(self.q - self.commanded).max() > START_TOLERANCE,
            in_error=self._in_error(),
            error_codes=tuple(code for code in (now.alarm, now.error) if code),
        )

    def _in_error(self) -> bool:
        return bool(self.conditions.alarm or self.conditions.error or self._contact_latch or self._motion_latch)

    def _not_ready(self) -> int:
        now = self.conditions
        checks = {
            103: now.e_stop,
            104: now.teach,
            105: not now.remote,
            107: now.hold,
            101: now.alarm,
            111: self._contact_latch,
            112: self._motion_latch,
            102: now.error,
            113: now.other_job,
            115: not now.cycle_auto,
            106: not self._servos,
            108: not self._job,
            109: not now.job_at_wait,
        }
        return next((code for code, failed in checks.items() if failed), 0)

    def start_traj_mode(self) -> Reply:
        return self._start("trajectory")

    def start_point_queue_mode(self) -> Reply:
        return self._start("queue")

    def _start(self, mode: str) -> Reply:
        if self.mode not in ("", mode):
            return Reply(114)
        if not self._not_ready() and not self._asleep:
            return Reply(READY)  # even if no mode is set, so that goals then fail with 209
        if self._not_ready() in (0, 115, 106, 108):
            self.conditions.cycle_auto, self._servos, self._job, self._asleep = True, True, True, False
            self._last_moved, self._stream_started = self.time, False
        if not (code := self._not_ready()):
            self.mode = mode
        return Reply(code or READY)

    def stop_traj_mode(self) -> Reply:
        if len(self._knots) > 1:
            return Reply(203)
        self.mode, self._job = "", False
        return Reply(0)

    def reset_error(self) -> Reply:
        now = self.conditions
        if not now.remote or now.teach:
            return Reply(105)
        self._contact_latch, self._motion_latch = now.contact, False
        if now.major_alarm:
            return Reply(116)
        now.alarm = now.error = 0
        return Reply(READY)

    def select_motion_tool(self, group_number: int, tool_number: int) -> Reply:
        if not self.conditions.remote or self.conditions.teach:
            return Reply(400)
        if group_number != 0 or tool_number > 63:
            return Reply(401 if group_number else 402)
        self.tool_file = tool_number
        return Reply(0)

    def queue_traj_point(self, joint_names: list[str], point: Point) -> Reply:
        if self.mode != "queue":
            return Reply(2)
        if sorted(joint_names) != sorted(self.names):
            return Reply(5)
        if not self._stream_started:
            if code := goal_rules.refusal(
                GoalRequest(joint_names, [point]), self.names, self.commanded, self._arm.max_speeds
            ):
                return Reply(code)
            self._knots.clear()
            self._stream_started, self._path_time = True, point.milliseconds / 1000
        elif len(point.positions) != 6 or len(point.velocities) != 6 or point.milliseconds <= 0:
            return Reply(6)
        elif len(self._knots) > 2:
            return Reply(4)
        self._knots.append(self._knot(joint_names, point))
        return Reply(READY)

    def _knot(self, joint_names: list[str], point: Point) -> _Knot:
        order = [joint_names.index(name) for name in self.names]
        return point.milliseconds / 1000, np.array(point.positions)[order], np.array(point.velocities)[order]

    def submit(self, request: GoalRequest) -> Ticket:
        """A goal gets no answer while another holds the slot, and none at all if it is lost on the way."""
        ticket, size = Ticket(request=request), 128 * len(request.points)
        if self.conditions.connected and not self.conditions.drops_goals and size <= 64_000:
            self._tickets.append(ticket)
            self._serve_next()
        return ticket

    def cancel(self, ticket: Ticket) -> bool:
        if ticket is not self.active:
            return False
        self._knots.clear()
        ticket.error_code = CANCELLED
        return True

    def _serve_next(self) -> None:
        while self._tickets and self._tickets[0].collected and self._tickets[0].error_code is not None:
            self._tickets.popleft()
        if not self._tickets or self._tickets[0].answered:
            return
        ticket, request = self._tickets[0], self._tickets[0].request
        assert request is not None
        ticket.answered, ticket.received = True, self.time  # a bad goal is accepted too, and then aborted
        detail = (
            202 * (len(request.points) > goal_rules.MAX_POINTS)
            or self._not_ready()
            or 209 * (self.mode != "trajectory")
            or 201 * (len(request.points) < 2)
            or 203 * (len(self._knots) > 1)
            or goal_rules.refusal(request, self.names, self.commanded, self._arm.max_speeds)
        )
        if detail:
            ticket.error_code = -100000 - detail
        else:
            self._knots = deque(self._knot(list(request.joint_names), point) for point in request.points)
            self._path_time, self._asleep = self._knots[0][0], False

    def advance(self, seconds: float) -> None:
        self.time += seconds
        self._apply_stops()
        if len(self._knots) > 1:
            self._follow(seconds)
        elif self.time > self._last_moved + self.conditions.idle_sleep:
            self._asleep = True
        step = (self.commanded - self.q) * (1 - math.exp(-seconds / SERVO_LAG))
        self.q, self.speeds = self.q + step, step / seconds
        if (ticket := self.active) and not self.status().in_motion:
            ticket.error_code = self._verdict(ticket)
        self._serve_next()

    def _apply_stops(self) -> None:
        now, moving = self.conditions, len(self._knots) > 1
        self._contact_latch |= now.contact
        self._motion_latch |= moving and (now.e_stop or now.hold or now.teach)
        if now.e_stop or now.teach or now.alarm:
            self._servos = False
        if self._not_ready() or self.signals.bits.pop(JOB_STOP, 0) or not now.connected:
            self._knots.clear()
            self.mode, self._job = "", False
        if not now.connected:
            self._tickets.clear()
        elif (ticket := self.active) and self._in_error():
            ticket.error_code = ABORTED

    def _follow(self, seconds: float) -> None:
        knots, self._last_moved = self._knots, self.time
        self._path_time += seconds * self.conditions.speed_limit
        while len(knots) > 1 and self._path_time >= knots[1][0]:
            knots.popleft()
        if len(knots) == 1:
            self._path_time, target = knots[0][:2]
        elif (np.abs(knots[1][2]) > self._arm.max_speeds).any():
            self.commanded = knots[0][1]
            knots.clear()  # found only when reached, and with no ramp down
            return
        else:
            (t0, p0, v0), (t1, p1, v1) = knots[0], knots[1]
            s = (self._path_time - t0) / (t1 - t0)
            target = p0 + s * s * (3 - 2 * s) * (p1 - p0) + (t1 - t0) * s * (1 - s) * ((1 - s) * v0 - s * v1)
        if ((target >= self._arm.lower) & (target <= self._arm.upper)).all():
            self.commanded = target
        else:
            self.conditions.alarm = SOFT_LIMIT_ALARM
            self._apply_stops()

    def _verdict(self, ticket: Ticket) -> int:
        request = ticket.request
        assert request is not None
        if set(request.position_tolerances) - set(self.names):
            return BAD_TOLERANCE
        tolerances = np.array([request.position_tolerances.get(name) or 0.01 for name in self.names])
        duration, end, _ = self._knot(list(request.joint_names), request.points[-1])
        if ((np.abs(self.q - end) > tolerances) & (tolerances > 0)).any():
            return OFF_TARGET
        return LATE * (abs(self.time - ticket.received - duration) > (request.time_tolerance or 0.5))
