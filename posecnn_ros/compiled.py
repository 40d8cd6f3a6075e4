"""Decorators for the compiled kernels, and the cache that keeps them between runs."""

import hashlib
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])


@cache
def _cache_folder(package: Path) -> Path:
    """A folder for this version of a package's kernels, and of those here that they may call.

    numba notices when a kernel's own file changes, but not a change to what it calls or reads in
    other files. After an update it would run a mixture of old and new code.
    """
    here = Path(__file__).parent
    sources = [path.read_bytes() for folder in sorted({here, package}) for path in sorted(folder.rglob("*.py"))]
    kernels = [source for source in sources if b"posecnn_ros.compiled" in source]
    constants = [
        (here / name).read_bytes()
        for name in (
            "network/layout.py",
            "geometry/camera.py",
            "geometry/symmetry.py",
            "objects/codes.py",
            "objects/known.py",
        )
    ]
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return root / "posecnn_jenga" / hashlib.sha256(b"".join(kernels + constants)).hexdigest()[:16]


def kernel(function: F) -> F:
    """Compile on first use. Kernels release the GIL, and divide by zero as NumPy does."""
    config: Any = numba.config
    package = sys.modules[function.__module__.partition(".")[0]].__path__[0]
    usual, config.CACHE_DIR = config.CACHE_DIR, str(_cache_folder(Path(package)))
    try:
        return cast(F, numba.njit(cache=True, fastmath=True, nogil=True, error_model="numpy")(function))
    finally:
        config.CACHE_DIR = usual


def jitable(function: F) -> F:
    """A plain Python function that kernels may call too."""
    return cast(F, register_jitable(fastmath=True, forceinline=True)(function))


def helper(function: F) -> F:
    """A function that only kernels call, and that is cached as part of them."""
    options: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(F, numba.njit(fastmath=True, error_model="numpy", **options)(function))
