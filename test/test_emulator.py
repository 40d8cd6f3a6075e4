import numpy as np
import pytest
from scripted import ARM, HOME

from jenga_select.arm.codes import explain
from jenga_select.simulation.emulator import Emulator
from jenga_select.simulation.goal_rules import GoalRequest, Point

NAMES, REST = ARM.chain.joint_names, [0.0] * 6
START, END = Point(0, HOME, REST), Point(1, HOME + 0.1, REST)


@pytest.fixture
def emulator():
    made = Emulator(ARM, HOME)
    assert made.start_traj_mode().code == 1
    return made


def send(emulator, points=(START, END), names=NAMES, **tolerances):
    ticket = emulator.submit(GoalRequest(names, points, **tolerances))
    ticket.collected = True
    return ticket


def wait(emulator, seconds):
    for _ in range(round(seconds / 0.01)):
        emulator.advance(0.01)


@pytest.mark.parametrize(
    ("points", "names", "detail"),
    [
        ([START] * 201, NAMES, 202),
        ([START], NAMES, 201),
        ([START, END], NAMES[:5], 207),
        ([START, END._replace(positions=[0])], NAMES, 211),
        ([START, END._replace(velocities=[])], NAMES, 212),
        ([START, END], [*NAMES[:5], NAMES[0]], 215),
        ([START, END], [*NAMES[:5], "finger"], 206),
        ([START, END._replace(time=0.0009)], NAMES, 208),
        ([START, END, END._replace(time=0.5)], NAMES, 210),
        ([START, END._replace(velocities=[0.002] * 6)], NAMES, 213),
        ([START._replace(positions=HOME + 0.001), END], NAMES, 204),
        ([START._replace(velocities=[2.0] * 6), END], NAMES, 205),
    ],
)
def test_a_bad_goal_is_accepted_and_then_aborted(emulator, points, names, detail):
    ticket = send(emulator, points, names)
    assert (ticket.answered, ticket.error_code) == (True, -100000 - detail)
    assert "not known" not in explain(ticket.error_code)


@pytest.mark.parametrize(
    ("condition", "value", "detail"),
    [
        *[
            ("e_stop", True, 103),
            ("teach", True, 104),
            ("remote", False, 105),
            ("hold", True, 107),
            ("alarm", 4000, 101),
        ],
        *[("contact", True, 111), ("error", 20, 102), ("other_job", True, 113), ("job_at_wait", False, 109)],
    ],
)
def test_an_unready_controller_says_why(emulator, condition, value, detail):
    setattr(emulator.conditions, condition, value)
    if condition == "contact":
        wait(emulator, 0.01)
    assert send(emulator).error_code == -100000 - detail
    assert emulator.start_traj_mode().code == detail
    assert not emulator.status().motion_possible


def test_a_goal_needs_the_mode_and_runs_a_hermite_spline_by_joint_name():
    emulator = Emulator(ARM, HOME)
    assert send(emulator).error_code == -100106
    emulator.start_traj_mode()
    ticket = send(emulator, [Point(0, HOME[::-1], REST), Point(1, (HOME + np.eye(6)[0])[::-1], REST)], NAMES[::-1])
    wait(emulator, 0.25)
    assert np.allclose(emulator.commanded - HOME, 0.15625 * np.eye(6)[0])
    assert emulator.stop_traj_mode().code != 0
    wait(emulator, 1.2)
    assert ticket.error_code == 0


@pytest.mark.parametrize(
    ("points", "options", "limit", "code"),
    [
        ([START, END], {}, 0.5, -500302),
        ([START, END], {"time_tolerance": 2.0}, 0.5, 0),
        ([START, END], {"position_tolerances": {"finger": 0.1}}, 1, -500304),
        ([START, Point(0.5, HOME + 0.05, [9.0] * 6), END], {}, 1, -500301),
        ([START, Point(1, HOME + 4, REST)], {}, 1, -100303),
    ],
)
def test_how_a_goal_ends(emulator, points, options, limit, code):
    emulator.conditions.speed_limit = limit
    ticket = send(emulator, points, **options)
    wait(emulator, 3)
    assert ticket.error_code == code


def test_hold_latches_until_reset_and_reset_says_yes_with_the_e_stop_down(emulator):
    ticket = send(emulator)
    wait(emulator, 0.3)
    emulator.conditions.hold = True
    wait(emulator, 0.3)
    emulator.conditions.hold = False
    assert (ticket.error_code, emulator.start_traj_mode().code) == (-100303, 112)
    emulator.conditions.e_stop = True
    assert (emulator.reset_error().code, emulator.start_traj_mode().code) == (1, 103)
    emulator.conditions.major_alarm = True
    assert emulator.reset_error().code == 116


def test_a_second_goal_waits_for_the_slot_until_the_result_is_asked_for(emulator):
    first = emulator.submit(GoalRequest(NAMES, [START, END]))
    second = send(emulator, [END._replace(time=0), START._replace(time=1)])
    wait(emulator, 2)
    assert (first.error_code, second.answered) == (0, False)
    first.collected = True
    wait(emulator, 0.5)
    assert emulator.cancel(second)
    assert second.error_code == -500300
    assert not send(emulator, [START] * 600).answered


def test_a_goal_wakes_servos_that_energy_saving_dropped(emulator):
    emulator.conditions.idle_sleep = 1
    wait(emulator, 1.5)
    assert not emulator.status().drives_powered
    ticket = send(emulator)
    wait(emulator, 1.5)
    assert ticket.error_code == 0


def test_the_point_queue(emulator):
    assert (emulator.queue_traj_point(NAMES, START).code, emulator.start_point_queue_mode().code) == (2, 114)
    emulator.stop_traj_mode()
    emulator.start_point_queue_mode()
    points = [END, START, END, END._replace(time=2), END._replace(time=3)]
    assert [emulator.queue_traj_point(NAMES, point).code for point in points] == [204, 1, 1, 1, 4]
    wait(emulator, 1.5)
    assert np.allclose(emulator.q, HOME + 0.1)


def test_signals(emulator):
    signals = emulator.signals
    assert signals.write_group_io(1001, 0b101).code == 0
    assert [signals.read_single_io(address).value for address in (10010, 10011, 10012)] == [1, 0, 1]
    assert signals.read_group_io(1001).value == 5
    refused = (
        signals.read_single_io(18),
        signals.write_single_io(10, 1),
        signals.write_single_io(10010, 2),
        signals.write_mregister(560, 1),
    )
    assert [reply.code for reply in refused] == [1001, 1002, 1003, 1002]
    signals.write_single_io(11121, 1)
    wait(emulator, 0.01)
    assert send(emulator).error_code == -100108
