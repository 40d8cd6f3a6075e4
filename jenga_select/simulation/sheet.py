"""The calibration board as the simulated camera sees it, lying on top of everything."""

from functools import cache

import cv2
import numpy as np

from jenga_select.calibration import board
from posecnn_ros.geometry.camera import Camera

PRINT_SCALE = 0.96  # as a printer that fits the page would leave it
FINE = 3  # samples along a pixel


@cache
def _page() -> np.ndarray:
    return cv2.resize(board.page(), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA).astype(np.float32)


def with_sheet(radiance: np.ndarray, camera: Camera, T_camera_sheet: np.ndarray) -> np.ndarray:
    """The sheet's frame is the board's, but for its origin in the middle. It is too thin for the depth to show."""
    page = _page()
    step, (rows, columns) = 4 * PRINT_SCALE / board.PIXELS_PER_METRE, page.shape
    from_page = np.array([(step, 0, step * (1 - columns) / 2), (0, step, step * (1 - rows) / 2), (0, 0, 1)])
    fine = camera.resized(FINE * camera.width, FINE * camera.height)
    layers = np.dstack([0.04 + page / 300, np.ones_like(page)])
    warped = cv2.warpPerspective(
        layers, fine.matrix @ T_camera_sheet[:3, [0, 1, 3]] @ from_page, (fine.width, fine.height)
    )
    seen = cv2.resize(warped, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
    return radiance * (1 - seen[..., 1:]) + seen[..., :1] * np.float32(1.5 * np.percentile(radiance[::8, ::8], 96))
