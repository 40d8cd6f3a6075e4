"""From views of a board that lay still to the camera's pose on the flange, and the errors of its IMU."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from jenga_select.calibration.board import SQUARE
from jenga_select.calibration.file import FORMAT, Calibration
from jenga_select.calibration.stills import Still
from jenga_select.selection.gravity import G
from posecnn_ros.errors import InputError
from posecnn_ros.geometry.transforms import invert, move, rigid, turn, unit

LEAST_POSES = 6
LEAST_TURN = 4.0  # degrees: the spread of the flange's turns about the axis along which they vary second most
MOST_PIXELS = 1.5  # of reprojection error, as a root mean square
MOST_DOUBT = 0.002  # metres, one standard deviation of the camera's position
MOST_IMU_DEGREES = 1.0


def calibrate(stills: Sequence[Still]) -> Calibration:
    if len(stills) < LEAST_POSES:
        raise InputError(f"the board was seen from {len(stills)} poses at rest, and it takes {LEAST_POSES}")
    turns = Rotation.from_matrix([still.T_base_flange[:3, :3] for still in stills])
    spreads = np.degrees(np.linalg.svd((turns.mean().inv() * turns).as_rotvec())[1]) / len(stills) ** 0.5
    if spreads[1] < LEAST_TURN:
        raise InputError(
            f"too little rotation: the flange turned by {spreads[0]:.1f} degrees about one axis and {spreads[1]:.1f} "
            "about another; tilt it by 20 degrees or so, both ways about two axes"
        )
    T_flange_camera, scale, pixels, doubt = _hand_eye(stills)
    if pixels > MOST_PIXELS:
        raise InputError(
            f"the views disagree by {pixels:.1f} pixels; the board must be flat and stay still, and the camera be rigid"
        )
    if doubt > MOST_DOUBT:
        raise InputError(
            f"too little rotation, or too far from the board: the camera is only placed to {1000 * doubt:.0f} mm"
        )
    correction, bias, gain, degrees = _imu(stills, T_flange_camera)
    if degrees > MOST_IMU_DEGREES:
        raise InputError(f"the IMU disagrees with the arm by {degrees:.1f} degrees whatever its bias; check its frame")
    T = T_flange_camera @ invert(stills[0].T_link_camera)
    return Calibration(
        format=FORMAT,
        camera_pose=_rounded([*T[:3, 3], *Rotation.from_matrix(T[:3, :3]).as_quat(canonical=True)]),
        imu_bias=_rounded(bias),
        imu_gain=round(gain, 5),
        imu_rotation=_rounded(correction),
        poses=len(stills),
        square_mm=round(1000 * SQUARE * scale, 3),
        residual_pixels=round(pixels, 3),
        position_doubt_mm=round(1000 * doubt, 3),
        imu_residual_degrees=round(degrees, 3),
    )


def _rounded(values: Sequence[float] | np.ndarray) -> tuple[float, ...]:
    return tuple(np.round(values, 6).tolist())


def _hand_eye(stills: Sequence[Still]) -> tuple[np.ndarray, float, float, float]:
    """T_flange_camera, the print's scale, the reprojection error, and the doubt in the position."""
    flanges, boards = np.array([still.T_base_flange for still in stills]), []
    for still in stills:
        _, rotation, shift = cv2.solvePnP(
            still.points, still.pixels, still.camera.matrix, None, flags=cv2.SOLVEPNP_SQPNP
        )
        boards.append(rigid(turn(rotation.ravel()), shift.ravel()))
    # To begin with: between two poses, the flange and the camera turn by one rotation vector, each in its own axes.
    own, seen = Rotation.from_matrix(flanges[:, :3, :3]), Rotation.from_matrix(np.array(boards)[:, :3, :3])
    R = Rotation.align_vectors((own[0].inv() * own).as_rotvec(), (seen[0] * seen.inv()).as_rotvec())[0].as_matrix()
    start = rigid(R), flanges[0] @ rigid(R) @ boards[0]

    def unpacked(x: np.ndarray) -> list[np.ndarray]:
        return [T @ rigid(turn(step[:3]), step[3:]) for T, step in zip(start, x[:12].reshape(2, 6), strict=True)]

    def misses(x: np.ndarray) -> np.ndarray:
        T_flange_camera, T_base_board = unpacked(x)
        views = zip(stills, np.linalg.inv(flanges @ T_flange_camera) @ T_base_board, strict=True)
        return np.concatenate([s.camera.project(move(T, s.points * (1 + x[12]))) - s.pixels for s, T in views]).ravel()

    fit = least_squares(misses, least_squares(misses, np.zeros(13)).x, loss="soft_l1")
    variance = np.mean(fit.fun**2)
    # The corners of one view share the arm's own error, so each view counts as only a few measurements.
    covariance = np.linalg.pinv(fit.jac.T @ fit.jac) * variance * len(fit.fun) / (12 * len(stills))
    return unpacked(fit.x)[0], 1 + fit.x[12], (2 * variance) ** 0.5, np.trace(covariance[3:6, 3:6]) ** 0.5


def _imu(stills: Sequence[Still], T_flange_camera: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
    """The rotation vector, bias and gain that correct its readings, and the degrees left. The base may lean."""
    R_base_imu = np.array([(still.T_base_flange @ T_flange_camera)[:3, :3] @ still.R_camera_imu for still in stills])
    readings = np.array([still.acceleration for still in stills])

    def both(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (readings - x[3:6]) / (1 + x[6]) @ turn(x[:3]).T, G * unit([*x[7:], 1]) @ R_base_imu

    def misses(x: np.ndarray) -> np.ndarray:
        # Tilts of 20 degrees hardly tell a bias from a gain, so each is held to what a D435i is known to have.
        return np.append(np.subtract(*both(x)) / 0.02, x / np.repeat([0.05, 0.3, 0.02, 0.02], [3, 3, 1, 2]))

    x = least_squares(misses, np.zeros(9)).x
    degrees = np.degrees(np.sqrt(np.square(np.subtract(*map(unit, both(x)))).sum(1).mean()))
    return x[:3], x[3:6], 1 + x[6], float(degrees)
