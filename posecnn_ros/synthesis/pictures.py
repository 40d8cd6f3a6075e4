"""Textures and cut-outs: photographs, and patterns made on the spot."""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from posecnn_ros.errors import FileError, InputError
from posecnn_ros.files import read_image

SIDE = 256
GRAINS, PATTERNS, PHOTOS = range(64), range(64, 128), range(128, 640)
MAX_FILES = 1500
MAX_PHOTO = 80_000_000  # pixels


@dataclass(frozen=True)
class Pictures:
    textures: np.ndarray  # (n, SIDE, SIDE, 3) uint8: GRAINS, PATTERNS, then PHOTOS if there are any
    cutouts: list[np.ndarray]  # RGBA

    @classmethod
    def procedural(cls, rng: np.random.Generator) -> "Pictures":
        return cls(np.array([_grain(rng) for _ in GRAINS] + [_pattern(rng) for _ in PATTERNS]), [])

    @classmethod
    def with_photos(cls, rng: np.random.Generator, folders: Sequence[Path] = ()) -> "Pictures":
        """Add scikit-image's pictures and those under `folders`; transparent ones become cut-outs."""
        spec = find_spec("skimage")
        if spec is None or spec.origin is None:
            raise InputError("training needs scikit-image: install the package's `train` extra")
        files = picture_files([Path(spec.origin).parent / "data", *folders])
        photos, cutouts = [], []
        for index in rng.permutation(len(files))[:MAX_FILES]:
            image = read_image(files[index], cv2.IMREAD_UNCHANGED, MAX_PHOTO)
            clear = image.shape[2:] == (4,) and image.dtype == np.uint8 and (image[..., 3] == 0).mean() > 0.1
            if clear:
                cutouts.append(_shrunk(cv2.cvtColor(image, cv2.COLOR_BGRA2RGBA), 200))
            elif min(image.shape[:2]) >= 64:
                photos.append(_shrunk(read_image(files[index], most=MAX_PHOTO), 640))
        crops = [_crop(rng, photos[i % len(photos)]) for i in range(len(PHOTOS))]
        return cls(np.concatenate([cls.procedural(rng).textures, crops]), cutouts)

    def any_picture(self, rng: np.random.Generator) -> int:
        """The index of a pattern or a photograph."""
        return int(rng.integers(PATTERNS.start, len(self.textures)))


def picture_files(folders: Sequence[Path]) -> list[Path]:
    return [file for folder in folders for file in _list(folder)]


def _list(folder: Path) -> list[Path]:
    files = sorted(f for f in folder.rglob("*") if f.suffix.lower() in (".png", ".jpg", ".jpeg"))
    if not files:
        raise FileError(folder, "no PNG or JPEG pictures there")
    return files


def _shrunk(image: np.ndarray, longest: int) -> np.ndarray:
    scale = min(1.0, longest / max(image.shape[:2]))
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _crop(rng: np.random.Generator, photo: np.ndarray) -> np.ndarray:
    side = int(min(photo.shape[:2]) * rng.uniform(0.5, 1))
    top, left = (rng.integers(extent - side + 1) for extent in photo.shape[:2])
    crop = cv2.resize(photo[top : top + side, left : left + side], (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return crop[..., rng.permutation(3)] if rng.random() < 0.3 else crop


def _grain(rng: np.random.Generator) -> np.ndarray:
    """Grey fractal noise, like concrete or, when stretched, wood."""
    fy, fx = np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE)
    frequency = np.hypot(fx * rng.choice([1, 1, 1, 8]), fy) + rng.uniform(0.005, 0.05)
    spectrum = np.fft.rfft2(rng.normal(size=(SIDE, SIDE))) / frequency ** rng.uniform(0.7, 2)
    noise = np.fft.irfft2(spectrum)
    grey = 152 + 36 * (noise - noise.mean()) / noise.std()
    return grey.clip(0, 255).astype(np.uint8)[..., None].repeat(3, 2)


def _pattern(rng: np.random.Generator) -> np.ndarray:
    """Print: black and white blocks, or coloured shapes and lettering."""
    if rng.random() < 0.2:
        blocks = rng.random((rng.integers(6, 40),) * 2) < rng.uniform(0.3, 0.8)
        grey = cv2.resize(np.where(blocks, 235, 20).astype(np.uint8), (SIDE, SIDE), interpolation=0)
        return grey[..., None].repeat(3, 2)
    inks = [*rng.integers(0, 256, (3, 3)).tolist(), [240] * 3, [20] * 3]
    image = np.full((SIDE, SIDE, 3), inks[rng.integers(5)], np.uint8)
    for _ in range(rng.integers(5, 50)):
        ink, size = inks[rng.integers(5)], int(rng.integers(4, 50))
        a, b = rng.integers(0, SIDE, (2, 2)).tolist()
        match rng.integers(4):
            case 0:
                cv2.ellipse(image, a, (size, b[0] // 8), b[1], 0, 360, ink, int(rng.choice([-1, 3])))
            case 1:
                cv2.rectangle(image, a, (a[0] + size, a[1] + b[0] // 4), ink, -1)
            case 2:
                cv2.line(image, a, b, ink, 1 + size // 10)
            case _:
                text = "".join(rng.choice(list(string.ascii_letters), 12))
                cv2.putText(image, text, (a[0] - 60, a[1]), 0, 0.3 + size / 40, ink, 1 + size // 20)
    return image
