"""A tree of frames over time, with tf2's rules: interpolate between stamps, never extrapolate."""

import bisect
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from posecnn_ros.geometry.transforms import invert, rigid, turn

HISTORY = 10.0  # seconds


class NoTransformError(Exception):
    """The message says which link is missing, or when it was last heard of."""


@dataclass
class _Link:
    parent: str
    static: bool
    stamps: list[float] = field(default_factory=list)
    transforms: list[np.ndarray] = field(default_factory=list)


class TransformTree:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}  # by child

    def add(self, parent: str, child: str, T_parent_child: np.ndarray, stamp: float | None = None) -> None:
        """A transform with no stamp is static."""
        link, at = self._links.get(child), stamp or 0.0
        if not link or stamp is None or link.static or link.parent != parent or at < link.stamps[-1] - HISTORY:
            link = self._links[child] = _Link(parent, static=stamp is None)
        same = slice(bisect.bisect_left(link.stamps, at), bisect.bisect(link.stamps, at))  # as when a bag loops
        link.stamps[same], link.transforms[same] = [at], [T_parent_child]
        old = bisect.bisect_left(link.stamps, link.stamps[-1] - HISTORY)
        del link.stamps[:old], link.transforms[:old]

    def lookup(self, target: str, source: str, stamp: float) -> np.ndarray:
        """T_target_source at `stamp`."""
        from_target, from_source = self._ancestry(target), self._ancestry(source)
        shared = next((frame for frame in from_source if frame in from_target), None)
        if shared is None:
            raise NoTransformError(f"no transform joins {source!r} and {target!r}")
        T_shared = []
        for frames in (from_target, from_source):
            T = np.eye(4)
            for child in frames[: frames.index(shared)]:
                T = self._at(child, stamp) @ T
            T_shared.append(T)
        return invert(T_shared[0]) @ T_shared[1]

    def _ancestry(self, frame: str) -> list[str]:
        frames = [frame]
        while (link := self._links.get(frames[-1])) and link.parent not in frames:
            frames.append(link.parent)
        return frames

    def _at(self, child: str, stamp: float) -> np.ndarray:
        link = self._links[child]
        after = bisect.bisect_left(link.stamps, stamp)
        if link.static or stamp in link.stamps[after : after + 1]:
            return link.transforms[0 if link.static else after]
        if not 0 < after < len(link.stamps):
            known = f"{link.stamps[0]:.3f} to {link.stamps[-1]:.3f}"
            raise NoTransformError(f"{link.parent!r} to {child!r} is known from {known} s, not at {stamp:.3f} s")
        (t0, t1), (A, B) = link.stamps[after - 1 : after + 1], link.transforms[after - 1 : after + 1]
        share = (stamp - t0) / (t1 - t0)
        R = A[:3, :3] @ turn(share * Rotation.from_matrix(A[:3, :3].T @ B[:3, :3]).as_rotvec())
        return rigid(R, A[:3, 3] + share * (B[:3, 3] - A[:3, 3]))
