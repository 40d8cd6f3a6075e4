"""Reading and writing users' files: clear errors, and never half a file."""

import io
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer
import cv2
import numpy as np
from PIL import Image

from posecnn_ros.errors import FileError

MAX_PIXELS = 4096 * 3072  # of a frame


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Turn whatever goes wrong while parsing `path` into an InputError that names it."""
    try:
        yield
    except FileError:
        raise
    except KeyError as error:
        raise FileError(path, f"cannot read {what}: {error} is missing") from error
    except Exception as error:  # parsers of meshes, bags and networks raise types of their own
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise FileError(path, f"cannot read {what}: {cause}") from error


def check_format(content: Any, version: int) -> None:
    """Every file that users keep says which version of its format it has. All up to `version` are read."""
    if not isinstance(content, dict):
        raise ValueError("it is empty, or not a set of named values")
    if str(content["format"]) not in map(str, range(1, version + 1)):
        raise ValueError(f"its format is {content['format']}, and this release reads up to {version}")


def read_json(path: Path) -> Any:
    with reading(path, "JSON"):
        return json.loads(path.read_bytes())


def read_text(path: Path) -> str:
    with reading(path, "the text"):
        if (text := charset_normalizer.from_path(path).best()) is None:
            raise ValueError("it is not text")
        return str(text)


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR_RGB, most: int = MAX_PIXELS) -> np.ndarray:
    with reading(path, "the image"):
        return decode_image(np.fromfile(path, np.uint8), flags, most)


def decode_image(data: np.ndarray, flags: int, most: int = MAX_PIXELS) -> np.ndarray:
    """A small file may unpack to gigabytes, so its header is read first."""
    try:
        width, height = Image.open(io.BytesIO(data.data)).size
    except Image.DecompressionBombError as error:
        raise ValueError(f"it is far over the limit of {most} pixels") from error
    except OSError as error:
        raise ValueError("it is cut short, damaged, or not a picture") from error
    if width * height > most:
        raise ValueError(f"a {width}x{height} image is over the limit of {most} pixels")
    if (image := cv2.imdecode(data, flags)) is None:
        raise ValueError("it is cut short, damaged, or not a picture")
    return image


def write_file(path: Path, data: bytes) -> None:
    """Replace `path` in one step, so that a failure leaves the old file as it was."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(path, f"cannot write: {error.strerror}") from error


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which takes the name `path` only if all goes well."""
    if path.exists():
        raise FileError(path, "it is there already")
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.mkdir(parents=True)
        yield partial
        partial.rename(path)
    except OSError as error:
        raise FileError(path, f"cannot write: {error.strerror}") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def write_image(path: Path, rgb: np.ndarray) -> None:
    if not cv2.haveImageWriter(path.name):
        raise FileError(path, "a picture's name must end in .png, .jpg or the like")
    write_file(path, cv2.imencode(path.suffix, rgb[..., ::-1])[1].tobytes())
