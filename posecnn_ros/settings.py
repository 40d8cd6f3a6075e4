"""Settings that describe and check themselves, for ROS parameters and YAML files alike."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

import yaml

from posecnn_ros.errors import InputError
from posecnn_ros.files import reading

S = TypeVar("S", bound="Settings")


def setting(
    default: Any,
    about: str,
    limits: tuple[float, float] | None = None,
    *,
    choices: Sequence[str] | None = None,
    length: int | None = None,
) -> Any:
    """A field of a Settings class. With MISSING as its default it must be given."""
    return field(default=default, metadata={"about": about, "limits": limits, "choices": choices, "length": length})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Fields are bool, int, float, str, or a tuple of floats with a `length`."""

    def __post_init__(self) -> None:
        for each in (each for each in fields(self) if each.metadata):
            value, limits, choices, length = getattr(self, each.name), *map(each.metadata.get, _RULES)
            if length:
                if not isinstance(value, list | tuple) or len(value) != length:
                    raise InputError(f"{each.name} must be a list of {length} numbers, not {value!r}")
                value = tuple(_checked(each.name, item, float, limits) for item in value)
            else:
                value = _checked(each.name, value, each.type, limits)
            if choices:
                value = value.lower()
                if value not in choices:
                    raise InputError(f"{each.name} must be one of {', '.join(choices)}, not {value!r}")
            object.__setattr__(self, each.name, value)

    @classmethod
    def from_mapping(cls: type[S], values: Any) -> S:
        known = {each.name: each for each in fields(cls)}
        if not isinstance(values, Mapping):
            raise InputError(f"expected values for {', '.join(known)}, not {values!r}")
        for name in values:
            if name not in known:
                raise InputError(f"{name} is not a setting; there are {', '.join(known)}")
        for name, each in known.items():
            if each.metadata and each.default is MISSING and values.get(name) is None:
                raise InputError(f"{name} has no default and must be given: {each.metadata['about']}")
        return cls(**values)


_RULES = ("limits", "choices", "length")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def _checked(name: str, value: Any, kind: Any, limits: tuple[float, float] | None) -> Any:
    if kind is str and type(value) is int:  # a serial number
        value = str(value)
    if kind is float and type(value) in (int, str):  # YAML 1.1 reads 1e-3 as text
        try:
            value = float(value)
        except ValueError:
            raise InputError(f"{name} must be a number with a decimal point and no unit, not {value!r}") from None
    if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
        raise InputError(f"{name} must be {_KINDS[kind]}, not {value!r}")
    if kind is float and not math.isfinite(value):
        raise InputError(f"{name} must be finite, not {value}")
    if limits and not limits[0] <= value <= limits[1]:
        raise InputError(f"{name} must be from {limits[0]:g} to {limits[1]:g}, not {value:g}")
    return value


class _Loader(yaml.SafeLoader):
    """PyYAML would silently keep the last of two values for one key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                raise ValueError(f"{key.value} is given twice (line {key.start_mark.line + 1})")
            seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    with reading(path, "YAML"):
        return yaml.load(path.read_bytes(), _Loader)
