"""Which way is up, from an IMU that must be standing still."""

from collections import deque

import numpy as np

from posecnn_ros.bodies import Bodies
from posecnn_ros.geometry.directions import common_direction
from posecnn_ros.geometry.transforms import unit
from posecnn_ros.refine.levelling import AGREEMENT, QUORUM, parallel_axes
from posecnn_ros.sources.capture import ImuSample

G = 9.81
WINDOW = 0.25  # seconds before a frame in which the camera must have been still
LATE = 0.05  # seconds after it that count too
GAP = 0.5  # seconds without a sample, after which earlier ones are forgotten
LEAST_SAMPLES = 3
MAX_MAGNITUDE_ERROR = 0.8  # m/s^2; an uncalibrated D435i reads 9.3 to 10.4
MAX_SHAKE = 0.15  # m/s^2, some five times its noise
MAX_ROTATION_RATE = 0.03  # rad/s, some five times its bias
MAX_BIAS = np.radians(5)


class NoGravityError(Exception):
    """The message says why gravity cannot be trusted."""


class MovingError(NoGravityError):
    """On an arm, this is the usual state between two looks."""


class GravityFilter:
    def __init__(self) -> None:
        self._samples: deque[ImuSample] = deque(maxlen=2000)

    @property
    def frame(self) -> str:
        """Of the samples, and so of the results."""
        return self._samples[-1].frame if self._samples else ""

    def add(self, sample: ImuSample) -> None:
        if self._samples and (sample.stamp < self._samples[-1].stamp - GAP or sample.frame != self.frame):
            self._samples.clear()  # the clock has jumped back, or they lie along other axes
        self._samples.append(sample)

    def up(self, stamp: float) -> np.ndarray:
        """The unit vector against gravity, in the IMU's frame, for a picture taken at `stamp`."""
        return unit(self.acceleration(stamp))

    def acceleration(self, stamp: float) -> np.ndarray:
        if not self._samples:
            raise NoGravityError("no IMU sample has arrived")
        run: list[ImuSample] = []
        for sample in reversed(self._samples):
            if sample.stamp > stamp + LATE:
                continue
            unbroken = run[-1].stamp - sample.stamp <= GAP if run else stamp - sample.stamp <= WINDOW
            if not unbroken or (sample.stamp < stamp - WINDOW and len(run) >= LEAST_SAMPLES):
                break
            run.append(sample)
        if len(run) < LEAST_SAMPLES:
            age = stamp - self._samples[-1].stamp
            when = f"{abs(age):.2f} s {'before' if age >= 0 else 'after'}"
            raise NoGravityError(f"too few IMU samples at the picture's time; the newest is {when} it")

        forces, rates = np.array([(sample.acceleration, sample.rotation_rate) for sample in run]).transpose(1, 0, 2)
        if not np.isfinite([forces, rates]).all():
            raise NoGravityError("the IMU's readings are not finite")
        if (rate := np.sqrt(np.square(rates).sum(1).mean())) > MAX_ROTATION_RATE:
            raise MovingError(f"the camera is moving: it turns at {rate:.2f} rad/s")
        if (shake := np.sqrt(forces.var(0).sum())) > MAX_SHAKE:
            raise MovingError(f"the camera is moving: its acceleration varies by {shake:.2f} m/s^2")
        if abs((magnitude := np.linalg.norm(forces.mean(0))) - G) > MAX_MAGNITUDE_ERROR:
            raise NoGravityError(f"the IMU reads {magnitude:.2f} m/s^2, which is not gravity alone")
        return forces.mean(0)


def corrected(up: np.ndarray, bodies: Bodies) -> np.ndarray:
    """The accelerometer is 2 to 3 degrees off. Objects that agree on a direction near it know better."""
    axes = bodies.turned(parallel_axes(bodies, up, MAX_BIAS))
    upright = axes.any(1)
    agreed = common_direction(axes[upright], bodies.scores[upright], AGREEMENT, QUORUM)
    return up if agreed is None else agreed
