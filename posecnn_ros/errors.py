"""The errors that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(Exception):
    """Something a user supplied cannot be used. The message says what and why."""


class FileError(InputError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: {cause}")


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Around imports that only one of the package's extras makes possible."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}: install the package's `{extra}` extra") from error
