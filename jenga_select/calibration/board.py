"""The ChArUco board: to print, and to find in a picture. Its frame has x right, y down and z into the paper."""

import cv2
import numpy as np

SQUARES = (8, 6)
SQUARE = 0.03  # metres, nominally: calibration measures the print against the arm's own moves
LEAST_CORNERS = 12
PAGE = (0.27, 0.2)  # metres, which fit on A4 and on Letter
PIXELS_PER_METRE = 10_000
_BOARD = cv2.aruco.CharucoBoard(
    SQUARES, SQUARE, 0.75 * SQUARE, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
)
MARGINS = (np.array(PAGE) - np.multiply(SQUARES, SQUARE)) / 2


def page() -> np.ndarray:
    """Grey levels, with the board in the middle."""
    size = np.round(np.multiply(SQUARES, SQUARE * PIXELS_PER_METRE)).astype(int)
    across, down = np.round(MARGINS * PIXELS_PER_METRE).astype(int)
    return np.pad(_BOARD.generateImage(size.tolist()), ((down, down), (across, across)), constant_values=255)


def find_corners(colour: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Points (n, 3) on the board and their pixels (n, 2), if enough show."""
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    pixels, ids, _, _ = cv2.aruco.CharucoDetector(_BOARD).detectBoard(grey)
    if ids is None or len(ids) < LEAST_CORNERS:
        return None
    # Refined here, so that the result does not rest on where the detector takes a pixel's centre to be.
    until = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 30, 0.001)
    pixels = cv2.cornerSubPix(grey, pixels, (3, 3), (-1, -1), until)
    return np.array(_BOARD.getChessboardCorners(), float)[ids.ravel().astype(int)], pixels.reshape(-1, 2).astype(float)
