"""The errors that users are meant to read."""

from pathlib import Path


class InputError(Exception):
    """Something a user supplied cannot be used. The message says what and why."""


class FileError(InputError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
