"""Accuracy against the threshold, for each object and for all."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from posecnn_ros.errors import FileError
from posecnn_ros.evaluation.poses import CURVES, Outcome, by_object, curves
from posecnn_ros.files import write_file

AXES = {"add": "ADD, m", "adds": "ADD-S, m", "mssd": "MSSD, diameters", "mspd": "MSPD, pixels at a width of 640"}
FORMATS = ("png", "svg", "pdf")


def write_curves(path: Path, instances: Sequence[Outcome]) -> None:
    if (kind := path.suffix[1:].lower()) not in FORMATS:
        raise FileError(path, f"curves are drawn as {', '.join(FORMATS)}")
    figure = Figure(figsize=(11, 7), layout="constrained")
    lines = [(own[0].name.replace("$", r"\$"), curves(own), dict[str, Any]()) for own in by_object(instances).values()]
    lines.append(("all", curves(instances), {"color": "black", "linewidth": 2.5}))
    for axes, (name, thresholds) in zip(figure.subplots(2, 2).flat, CURVES.items(), strict=True):
        for label, shares, style in lines:
            axes.plot(thresholds, shares[name], label=label, **style)
        axes.set(xlabel=AXES[name], ylabel="share found", xlim=(0, None), ylim=(0, 1.02))
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    picture = io.BytesIO()
    figure.savefig(picture, format=kind)
    write_file(path, picture.getvalue())
