"""The pick cycle's decisions, against the emulator and without ROS."""

from dataclasses import replace

import numpy as np
import pytest
from scripted import ARM, CELL, FLOOR, HOME, PRONGS, ScriptedWorld

from jenga_select.arm.supervisor import RefusedError, Supervisor
from jenga_select.boxes import NO_BOXES
from jenga_select.nodes.motoros2 import middleware_problem
from jenga_select.simulation.link import DirectLink


class Rig(ScriptedWorld):
    def __init__(self, cell=CELL, **options):
        super().__init__(replace(cell, tool_speed=1.0))
        self.phases, self.tool_files = [], []
        self.restart(**options)

    def restart(self, **options):
        self.arm = Supervisor(DirectLink(self.emulator), lambda: self.emulator.time, ARM, self.cell, PRONGS, **options)
        self.run(seconds=0.2)

    def run(self, command=None, until=None, seconds=None):
        if command:
            getattr(self.arm, command)()
        for _ in range(round((seconds or 200) / 0.04)):
            self.tick(0.04)
            self.arm.see(self.view())
            self.arm.tick()
            if self.phases[-1:] != [self.arm.cycle.phase]:
                self.phases.append(self.arm.cycle.phase)
                self.tool_files.append(self.emulator.tool_file)
            if not seconds and (self.arm.cycle.phase == until or self.arm.state != "working"):
                break
        return self.arm.outcome


def test_nothing_happens_before_start_and_one_pick_goes_through_every_phase():
    rig = Rig()
    rig.run(seconds=5)
    assert (rig.writes, rig.emulator.status().drives_powered) == ([], False)
    assert rig.run("pick_one").word == "picked"
    assert (
        " ".join(rig.phases[1:-1])
        == "prepare survey look closer look align approach grip lift carry lower release retreat"
    )
    assert [phase for phase, number in zip(rig.phases, rig.tool_files, strict=True) if number] == [
        "lift",
        "carry",
        "lower",
        "release",
    ]
    assert (rig.writes, len(rig.released_at), rig.dropped()) == ([0, 1, 0], 1, False)


def test_it_stops_when_the_pattern_is_full_until_told_of_a_new_pallet():
    rig = Rig(replace(CELL, place_counts=(2, 1, 1)))
    assert (rig.run("start").word, len(rig.released_at)) == ("full", 2)
    rig.arm.new_pallet()
    rig.run("pick_one")
    assert np.allclose(rig.released_at[0], rig.released_at[2], atol=1e-4)


@pytest.mark.parametrize(
    ("change", "word", "text"),
    [
        ({"objects": NO_BOXES}, "empty", "empty"),
        ({"refusals": {0: "covered"}}, "unpickable", "covered"),
        ({"objects": NO_BOXES, "points": FLOOR + np.array([0, 0, 0.05])}, "unpickable", "none is recognised"),
        ({"up": np.array([0.5, 0, 0.866])}, "fault", "camera_pose"),
        ({"problem": "the camera is moving"}, "fault", "the camera is moving"),
    ],
)
def test_why_there_is_nothing_to_pick(change, word, text):
    rig = Rig()
    rig.seen = replace(rig.seen, offers=[], **change)
    outcome = rig.run("start")
    assert (outcome.word, text in outcome.message, 1 in rig.writes) == (word, True, False)


def test_a_dry_run_shows_the_path_and_touches_nothing():
    rig, shown = Rig(mode="dry_run"), []
    rig.arm.cycle.on_plan = shown.extend
    assert rig.run("start").word == "planned"
    assert [move.phase for move in shown] == ["align", "approach", "lift", "carry", "lower", "retreat"]
    assert (rig.writes, rig.emulator.status().drives_powered) == ([], False)
    assert np.array_equal(rig.emulator.q, HOME)


def test_step_mode_asks_before_each_move_and_survives_energy_saving():
    rig = Rig(mode="step")
    rig.emulator.conditions.idle_sleep = 3
    rig.run("pick_one")
    steps = 0
    while rig.arm.state == "waiting":
        before = rig.emulator.commanded
        rig.run(seconds=4)
        assert np.array_equal(rig.emulator.commanded, before)
        rig.run("step")
        steps += 1
    assert (rig.arm.outcome.word, steps) == ("picked", 8)


def test_a_target_that_waited_too_long_is_not_approached():
    rig = Rig(mode="step")
    rig.run("pick_one")
    while rig.arm.cycle.phase != "approach":
        rig.run("step")
    rig.run(seconds=61)
    assert "stale" in rig.run("step").message


def test_after_a_restart_the_load_waits_for_put_down_and_no_place_is_used_twice(tmp_path):
    journal = tmp_path / "journal.json"
    rig = Rig(journal=journal)
    rig.run("pick_one")
    rig.run("start", until="carry")
    rig.run(seconds=0.5)
    writes = list(rig.writes)
    rig.restart(journal=journal)  # with no chance to cancel, so the move runs to its end
    rig.run(seconds=5)
    assert (rig.arm.state, rig.arm.driver.holding) == ("fault", True)
    with pytest.raises(RefusedError, match="reset first"):
        rig.arm.put_down()
    rig.run("reset")
    with pytest.raises(RefusedError, match="put_down"):
        rig.arm.start()
    assert rig.writes == writes
    assert rig.run("put_down").word == "put_down"
    assert not rig.dropped()
    assert np.linalg.norm(rig.released_at[1] - rig.released_at[0]) == pytest.approx(0.26, abs=0.001)


def test_an_unknown_load_is_never_let_go():
    rig = Rig()
    rig.held, rig.emulator.signals.bits[CELL.grip_output] = True, 1
    assert "holds something" in rig.run("start").message
    rig.run("reset")
    assert "pendant" in rig.run("put_down").message
    assert rig.writes == []


def test_stop_needs_no_reset_and_the_fingers_come_out_straight():
    rig = Rig()
    rig.run("start", until="approach")
    while rig.tool[2] > -0.31:
        rig.run(seconds=0.04)
    assert (rig.run("stop").word, rig.arm.state) == ("stopped", "idle")
    stopped = rig.tool
    rig.run("start", until="survey")
    assert np.allclose(rig.tool[:2], stopped[:2], atol=0.001)
    assert rig.tool[2] > CELL.region_max[2]


def test_a_reset_fails_while_the_e_stop_is_down():
    rig = Rig()
    rig.emulator.conditions.e_stop = True
    assert rig.run("reset") == ("fault", "the e-stop is pressed; release it, then reset (code 103)")


def test_the_camera_is_believed_only_once_the_arm_has_settled():
    rig = Rig()
    rig.run("start", until="look")
    assert np.abs(rig.emulator.q - rig.emulator.commanded).max() < 1e-4
    since = rig.emulator.time
    rig.run(until="closer")
    assert rig.emulator.time - since >= 0.24


def test_a_journal_that_cannot_be_written_keeps_the_arm_still(tmp_path):
    rig = Rig(journal=tmp_path / "state/journal.json")
    (tmp_path / "state").rename(tmp_path / "gone")
    (tmp_path / "state").write_text("a file in the folder's place")
    with pytest.raises(RefusedError, match="cannot write"):
        rig.arm.start()
    rig.run(seconds=1)
    assert np.array_equal(rig.emulator.commanded, HOME)


def test_the_arm_measures_its_own_arrival_when_the_controller_misjudges_it(monkeypatch):
    rig = Rig()
    monkeypatch.setattr(rig.emulator, "_verdict", lambda ticket: 0)
    rig.run("pick_one", until="align")
    rig.run(seconds=0.2)
    goal = rig.emulator.active.request
    assert goal.position_tolerances.keys() == set(rig.emulator.names)
    assert all(0.001 <= tolerance <= 0.01 for tolerance in goal.position_tolerances.values())
    rig.emulator.conditions.feedback_offset = 0.05
    assert "ended 0.0500 rad from its goal" in rig.run().message
    assert "approach" not in rig.phases


def test_a_controller_whose_topics_arrive_but_whose_services_never_answer(monkeypatch):
    """That is how another RMW, or another ROS distro, shows."""
    rig = Rig()
    monkeypatch.setattr(rig.emulator, "start_traj_mode", lambda: None)
    message = rig.run("start").message
    assert all(words in message for words in ("start_traj_mode was not answered", "Fast DDS", "same ROS distro"))
    assert np.array_equal(rig.emulator.q, HOME)
    assert "rmw_fastrtps_cpp" in middleware_problem("rmw_cyclonedds_cpp")
    assert not middleware_problem("rmw_fastrtps_dynamic_cpp")
