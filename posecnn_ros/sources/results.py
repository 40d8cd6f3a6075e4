"""Result files: BOP's CSV, with `t` in millimetres."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from posecnn_ros.errors import FileError
from posecnn_ros.files import read_text, reading, write_file
from posecnn_ros.geometry.transforms import checked_rigid

COLUMNS = ["scene_id", "im_id", "obj_id", "score", "R", "t", "time"]
MAX_BYTES = 500_000_000


class Result(NamedTuple):
    scene_id: int
    im_id: int
    obj_id: int
    score: float
    T_camera_object: np.ndarray
    seconds: float = -1.0


def write_results(path: Path, results: Iterable[Result]) -> None:
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(COLUMNS)
    for scene_id, im_id, obj_id, score, T, seconds in results:
        R, t = " ".join(f"{x:.9f}" for x in T[:3, :3].flat), " ".join(f"{1000 * x:.3f}" for x in T[:3, 3])
        table.writerow([scene_id, im_id, obj_id, f"{score:.6f}", R, t, f"{seconds:.5f}"])
    write_file(path, text.getvalue().encode())


def read_results(path: Path) -> list[Result]:
    """Columns go by the header's names. BOP allows a file with no header, which has them in the usual order."""
    with reading(path, "the results"):
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over the limit of {MAX_BYTES // 10**6} MB")
        lines = read_text(path).splitlines()
        start = next((i for i, line in enumerate(lines[:20]) if "scene_id" in _name(line)), None)
        separator = max(",;\t|", key="".join(lines[start or 0 :][:1]).count)
        rows = list(enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), 1))
    header = [_name(name) for name in (COLUMNS if start is None else rows[start][1])]
    if missing := [name for name in COLUMNS[:6] if name.lower() not in header]:
        raise FileError(path, f"the header has no column {', '.join(missing)}")
    if start is None and not any(lines):
        raise FileError(path, f"it is empty; even with no results it needs the header {','.join(COLUMNS)}")
    results, places = [], [header.index(name.lower()) for name in COLUMNS[:6]]
    for number, row in rows[0 if start is None else start + 1 :]:
        if "".join(row).strip():
            with reading(path, f"line {number}"):
                if len(row) <= max(places) or "".join(row[len(header) :]).strip():
                    raise ValueError(f"it has {len(row)} columns, and not {','.join(header)}")
                results.append(_result(*(row[place] for place in places)))
    return results


def _name(text: str) -> str:
    return text.strip().lower().replace(" ", "_")


def _result(scene_id: str, im_id: str, obj_id: str, score: str, R: str, t: str) -> Result:
    if not np.isfinite(float(score)):
        raise ValueError(f"the score is {score}")
    T = checked_rigid(np.array(R.split(), float), np.array(t.split(), float) / 1000)
    scene, image, obj = (int(text.strip().removesuffix(".0")) for text in (scene_id, im_id, obj_id))
    return Result(scene, image, obj, float(score), T)
