"""A run as one HTML file that needs nothing else: a summary, what went wrong, and overlays."""

import base64
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from posecnn_ros.files import write_file

MOST_PICTURES = 120  # spread evenly over the run, and as many again of frames with a problem
MOST_PROBLEMS = 30
WIDTH = 640
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 15px/1.4 system-ui, sans-serif; margin: 2em; overflow-wrap: anywhere }}
th {{ text-align: left; vertical-align: top; padding-right: 2em; white-space: nowrap }}
main {{ display: grid; grid-template-columns: repeat(auto-fill, minmax(min(420px, 100%), 1fr)); gap: 1.5em }}
figure {{ margin: 0 }} img {{ width: 100% }} .problem {{ color: #b00020 }}
</style>
<h1>{title}</h1>
<table>{summary}</table>
<h2>Problems</h2>{problems}
<h2>Frames</h2><p>{shown}</p>
<main>{figures}</main>
</html>
"""


class Report:
    def __init__(self, title: str) -> None:
        self._title, self.count, self._stride = title, 0, 1
        self._spread, self._troubled, self.problems = dict[int, str](), dict[int, str](), Counter[str]()

    def add(self, name: str, lines: Sequence[str], problems: Sequence[str], draw: Callable[[], np.ndarray]) -> None:
        """One frame. `draw` is called only if its picture may be kept."""
        number, self.count = self.count, self.count + 1
        self.problems.update(problems)
        if problems and len(self._troubled) < MOST_PICTURES:
            self._troubled[number] = _figure(name, lines, problems, draw())
        elif number % self._stride == 0:
            self._spread[number] = _figure(name, lines, problems, draw())
        if len(self._spread) > MOST_PICTURES:
            self._stride *= 2
            self._spread = {n: figure for n, figure in self._spread.items() if n % self._stride == 0}

    def write(self, path: Path, summary: Mapping[str, Any]) -> None:
        figures = sorted((self._spread | self._troubled).items())
        problems = self.problems.most_common(MOST_PROBLEMS)
        page = _PAGE.format(
            title=escape(self._title),
            summary=_rows(list(summary.items())),
            problems=f"<table class=problem>{_rows([(f'{n} x', text) for text, n in problems])}</table>"
            if problems
            else "None.",
            shown=f"{len(figures)} of {self.count} are shown.",
            figures="\n".join(figure for _, figure in figures),
        )
        write_file(path, page.encode(errors="replace"))


def _rows(pairs: Sequence[tuple[str, Any]]) -> str:
    return "".join(f"<tr><th>{escape(name)}<td>{escape(str(value))}" for name, value in pairs)


def _figure(name: str, lines: Sequence[str], problems: Sequence[str], rgb: np.ndarray) -> str:
    scale = min(WIDTH / rgb.shape[1], 1)
    small = cv2.resize(rgb[..., ::-1], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    data = base64.b64encode(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()).decode()
    caption = "".join(f"<div class=problem>{escape(text)}</div>" for text in problems)
    caption += "".join(f"<div>{escape(text)}</div>" for text in lines)
    image = f'<img alt="{escape(name)}" src="data:image/jpeg;base64,{data}">'
    return f"<figure>{image}<figcaption><b>{escape(name)}</b>{caption}</figcaption></figure>"
