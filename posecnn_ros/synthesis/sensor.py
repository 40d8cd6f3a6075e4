"""What a camera does to a perfect picture."""

import cv2
import numpy as np

from posecnn_ros.geometry.camera import Camera
from posecnn_ros.render.colour import GAMMA

BASELINE = 0.050  # metres between a D435's infrared imagers
DISPARITY_NOISE = 0.08  # pixels
DEPTH_FOCAL = 427.0  # pixels, at 848x480
_LEVELS = 4095
_TO_SRGB = (255.4 * (np.arange(_LEVELS + 1) / _LEVELS) ** (1 / GAMMA)).astype(np.uint8)


def expose(radiance: np.ndarray, level: float) -> np.ndarray:
    """Linear light to 8 bits through a soft lens, exposed so that the highlights come to `level` of white."""
    gain = level / max(np.percentile(radiance[::8, ::8], 96), 1e-3)
    blurred = cv2.GaussianBlur(radiance, (3, 3), 0.6)
    return _TO_SRGB.take((blurred * np.float32(gain * _LEVELS)).clip(0, _LEVELS).astype(np.uint16))


def add_noise(rng: np.random.Generator, colour: np.ndarray, strength: float) -> np.ndarray:
    noise = np.frombuffer(rng.bytes(colour.size), np.uint8).reshape(colour.shape)
    return cv2.addWeighted(colour, 1, noise, strength, -127.5 * strength)


def degrade(rng: np.random.Generator, colour: np.ndarray) -> np.ndarray:
    """Another camera's take on a picture: saturation, tone, focus, shake, noise and compression."""
    saturation = rng.uniform(0.6, 1.5)
    mix = saturation * np.eye(3) + (1 - saturation) / 3 + rng.normal(0, 0.035, (3, 3))
    colour = cv2.transform(colour, mix)
    gammas = np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.04, 3))
    black, white = rng.uniform(-25, 25), rng.uniform(200, 310)
    curve = black + (white - black) * np.linspace(0, 1, 256)[:, None, None] ** gammas
    colour = cv2.LUT(colour, curve.clip(0, 255).astype(np.uint8))

    lens = rng.random()
    if lens < 0.22:
        colour = cv2.GaussianBlur(colour, (5, 5), rng.uniform(0.4, 1.1))
    elif lens < 0.29:
        x, y = rng.integers(0, 5, 2).tolist()
        streak = cv2.line(np.zeros((5, 5), np.float32), (x, y), (4 - x, 4 - y), (1,))
        colour = cv2.filter2D(colour, -1, streak / streak.sum())
    colour = add_noise(rng, colour, rng.uniform(0, 0.3) ** 2)
    if rng.random() < 0.5:  # a colour mosaic resolves brightness more finely than hue
        smeared = cv2.cvtColor(cv2.GaussianBlur(colour, (5, 5), rng.uniform(0.7, 1.5)), cv2.COLOR_RGB2YCrCb)
        smeared[..., 0] = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
        colour = cv2.cvtColor(smeared, cv2.COLOR_YCrCb2RGB)
    if rng.random() < 0.45:
        amount = rng.uniform(0.3, 1.5)
        colour = cv2.addWeighted(colour, 1 + amount, cv2.GaussianBlur(colour, (5, 5), 1.0), -amount, 0)
    if rng.random() < 0.3:
        packed = cv2.imencode(".jpg", colour, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))])[1]
        colour = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return colour


def stereo_depth(rng: np.random.Generator, depth: np.ndarray, camera: Camera) -> np.ndarray:
    """A D435's reading of true depth: blotchy noise that grows with z^2, shadows, whole millimetres."""
    nearness = np.divide(1, depth, out=np.zeros_like(depth), where=depth > 0)
    blotches = cv2.GaussianBlur(rng.standard_normal(depth.shape, np.float32), (0, 0), 2.5)
    noisy = cv2.medianBlur(nearness, 5) + blotches / blotches.std() * DISPARITY_NOISE / (DEPTH_FOCAL * BASELINE)
    # The right imager misses a point when something further right lands left of it in its view.
    column = np.arange(camera.width, dtype=np.float32) - camera.fx * BASELINE * nearness
    shadowed = column > np.minimum.accumulate(column[:, ::-1], axis=1)[:, ::-1] + 0.5
    readable = (depth > 0) & ~shadowed & (noisy > 0.1)
    return np.divide(1, noisy, out=np.zeros_like(depth), where=readable).round(3)
