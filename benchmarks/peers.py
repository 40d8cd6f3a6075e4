"""ICP beside Open3D's and small_gicp's, and real cups beside point-pair matching."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import CUPS, Rows, milliseconds

from posecnn_ros.estimator import Estimator
from posecnn_ros.evaluation.reference import reference_of
from posecnn_ros.frame import Detection, Frame
from posecnn_ros.geometry.transforms import rigid, turn, unit
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.model import load_model
from posecnn_ros.refine.masks import scene_of
from posecnn_ros.sources.inputs import stored_frames

IN_VIEW = 0.8  # the visible share of the bricks that are refined: that which a target needs
CUP_FRAMES = np.s_[::10]


def measure(shared: Path) -> Rows:
    yield from refining(shared)
    yield from cups(shared)


def _peer(task: str, obj: KnownObject, clouds: Sequence[np.ndarray], **more: Any) -> Any:
    points, normals = obj.mesh.sample(8000)
    with tempfile.TemporaryDirectory() as folder:
        files, ends = (f"{folder}/in.npz", f"{folder}/out.npz"), np.cumsum([len(each) for each in clouds])
        np.savez(files[0], points=points, normals=normals, seen=np.concatenate(clouds), ends=ends, **more)
        program = Path(sys.prefix) / "peers/bin/python", Path(__file__).with_name("peer_programs.py")
        subprocess.run([*program, task, *files], check=True, env={})
        return dict(np.load(files[1]))


def _readings(frame: Frame, where: np.ndarray | bool = True) -> np.ndarray:
    assert frame.depth is not None
    v, u = np.nonzero((frame.depth > 0) & where)
    return frame.camera.unproject(np.column_stack([u, v]), frame.depth[v, u].astype(float))


def refining(shared: Path) -> Rows:
    """The peers get each brick's true crop of the depth. Ours gets the frame, as the ICP service does."""
    model, rng = load_model(), np.random.default_rng(0)
    brick, estimator = model.objects[0], Estimator(model)
    estimator.warm_up()
    truths, starts, crops, ours, times = [], [], [], [], []
    for stored in stored_frames(shared / "data/stacks", "test"):
        frame, known, guesses = stored.frame(use_depth=True), stored.truths(), []
        shown = scene_of([Detection(brick, each.T_camera_object, 1) for each in known], frame.depth, frame.camera)
        for label, truth in enumerate(known, 1):
            if truth.visible >= IN_VIEW:
                T, (shift, axis) = truth.T_camera_object, unit(rng.normal(size=(2, 3)))
                guesses.append(
                    Detection(brick, rigid(turn(np.radians(4) * axis) @ T[:3, :3], T[:3, 3] + 0.01 * shift), 1)
                )
                truths.append(T)
                crops.append(_readings(frame, shown.instances == label))
        refine = partial(estimator.refine, frame, guesses)
        times += [milliseconds(refine) / len(guesses) for _ in guesses[:1]] * len(guesses)
        starts += [each.T_camera_object for each in guesses]
        ours += [each.T_camera_object for each in refine()]
    peers, mssd = _peer("refine", brick, crops, starts=starts), reference_of(brick).mssd
    results = {name: (peers[name], 1000 * peers[f"{name} seconds"]) for name in ("Open3D", "small_gicp")}
    for name, (poses, spent) in (results | {"ours": (ours, times)}).items():
        close = np.mean([mssd(T, true) < 0.005 for T, true in zip(poses, truths, strict=True)])
        yield (
            f"refining {len(poses)} bricks, {name}",
            {"median_ms": round(np.median(spent), 2), "within_5mm": round(close, 3)},
        )


def cups(shared: Path) -> Rows:
    model = load_model(CUPS, shared / "data/cups/models")
    cup, estimator, stored = model.objects[0], Estimator(model), stored_frames(shared / "data/cups", "test")[CUP_FRAMES]
    estimator.warm_up()
    frames, mssd = [each.frame(use_depth=True) for each in stored], reference_of(cup).mssd
    ours = [[found.T_camera_object for found in estimator.estimate(frame).detections] for frame in frames]
    times = [milliseconds(partial(estimator.estimate, frame)) for frame in frames]
    peer = _peer("match", cup, [_readings(frame) for frame in frames], diameter=cup.diameter)
    theirs = [peer["rows"][peer["rows"][:, 0] == n, 2:].reshape(-1, 4, 4) for n in range(len(frames))]
    for name, found, spent in (("OpenCV PPF with Open3D ICP", theirs, 1000 * peer["seconds"]), ("ours", ours, times)):
        errors = [
            min((mssd(T, truth.T_camera_object) for T in poses[: len(each.truths())]), default=np.inf)
            for each, poses in zip(stored, found, strict=True)
            for truth in each.truths()
        ]
        recall = np.less.outer(errors, cup.diameter * np.arange(1, 11) / 20).mean()
        yield (
            f"{len(frames)} cups frames, {name}",
            {"median_ms": round(np.median(spent), 1), "ar_mssd": round(recall, 3)},
        )
