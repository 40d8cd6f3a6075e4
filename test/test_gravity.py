import numpy as np
import pytest

from jenga_select.selection.gravity import GravityFilter, NoGravityError, corrected
from posecnn_ros.bodies import Bodies
from posecnn_ros.frame import Detection
from posecnn_ros.geometry.transforms import look_at, turn
from posecnn_ros.sources.capture import ImuSample


def fed(acceleration, rate=(0, 0, 0), start=9.0, gravity=None):
    """A second of samples at 200 Hz; `acceleration` is a vector or a function of time."""
    gravity = gravity or GravityFilter()
    for stamp in start + np.arange(201) / 200:
        force = acceleration(stamp) if callable(acceleration) else acceleration
        gravity.add(ImuSample(stamp, np.array(force, float), np.array(rate, float)))
    return gravity


def test_a_still_uncalibrated_imu_gives_up(rng):
    assert fed(lambda _: rng.normal((0, -9.35, 0), 0.02), rate=(0.005, 0, 0)).up(10.0) @ (0, -1, 0) > np.cos(0.002)


@pytest.mark.parametrize(
    ("gravity", "cause"),
    [
        (GravityFilter(), "no IMU sample"),
        (fed((0, 0, -9.81), start=5.0), "4.00 s before"),
        (fed((0, 0, -9.81), start=20.0), "too few"),
        (fed((0, 0, -9.81), rate=(0, 0.1, 0)), "moving"),
        (fed(lambda t: (np.sin(30 * t), 0, -9.81)), "moving"),
        (fed((0, 0, -1)), "not gravity alone"),
        (fed((0, np.nan, -9.81)), "not finite"),
    ],
)
def test_doubtful_gravity_is_refused_with_its_cause(gravity, cause):
    with pytest.raises(NoGravityError, match=cause):
        gravity.up(10.0)


@pytest.mark.parametrize("jump", [1.0, -100.0])
def test_gravity_starts_afresh_after_a_gap(jump):
    gravity = fed((0, 0, -9.81))
    for stamp in 10 + jump + np.arange(3) / 200:
        gravity.add(ImuSample(stamp, np.array([0, -9.81, 0]), np.zeros(3)))
    assert np.allclose(gravity.up(10.01 + jump), (0, -1, 0))


def test_samples_along_other_axes_are_forgotten():
    gravity = fed((0, 0, -9.81))
    gravity.add(ImuSample(10.005, np.array([0, 0, -9.81]), np.zeros(3), "other"))
    assert gravity.frame == "other"
    with pytest.raises(NoGravityError, match="too few"):
        gravity.up(10.0)


def test_a_stack_corrects_the_imus_bias_and_two_objects_do_not(shot, brick):
    biased = turn((0.04, 0.02, 0)) @ shot.up
    found = [Detection(brick, T, 1.0) for T in shot.T_camera_object]
    assert np.allclose(corrected(biased, Bodies(found)), shot.up)
    assert np.allclose(corrected(biased, Bodies(found[:2])), biased)


@pytest.mark.parametrize(("reading", "view"), [((0, -9.81, 0), (1, 0, 0)), ((0, 0, -9.81), (0, 0, -1))])
def test_the_reading_of_a_level_and_of_a_downward_camera_is_up(reading, view):
    T_camera_world = look_at(np.zeros(3), np.array(view, float))
    assert np.allclose(fed(reading).up(10.0), T_camera_world[:3, 2])
