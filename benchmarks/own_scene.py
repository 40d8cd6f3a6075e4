"""Labelling a rendered recording, fine-tuning on it, and learning an object with no mesh.

The scene is made hard for the brick model on purpose: the bricks are printed all over, which it has never seen.
"""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from common import Rows, output

from posecnn_ros.evaluation.reference import reference_of
from posecnn_ros.frame import Detection, Frame, Scene
from posecnn_ros.geometry.transforms import look_at, rigid, turn
from posecnn_ros.objects import shapes
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh import Mesh
from posecnn_ros.objects.model import BRICK, load_model
from posecnn_ros.render.colour import Body, Material
from posecnn_ros.sources.bop_writer import Labelled, write_models, write_scene
from posecnn_ros.sources.inputs import stored_frames
from posecnn_ros.synthesis import layouts, props
from posecnn_ros.synthesis.pictures import PATTERNS, Pictures
from posecnn_ros.synthesis.scenes import Shot, Synthesiser, World
from posecnn_ros.synthesis.sensor import add_noise, stereo_depth

MINUTES = 4
FLOOR = props.block(np.array([9, 9, 0.1]), rigid(translation=(0, 0, -0.05)), Material(np.full(3, 0.3), 5, 0.6, 1.0))
Photograph = Callable[[list[Body], int, np.ndarray], Shot]


def measure(shared: Path) -> Rows:
    brick, rng = load_model().objects[0], np.random.default_rng(1)
    pictures = Pictures.procedural(rng)

    def photograph(bodies: list[Body], light: int, eye: np.ndarray) -> Shot:
        synthesiser = Synthesiser([brick], pictures, np.random.default_rng(light))
        return synthesiser.photograph(World([*bodies, FLOOR], [0] * len(bodies), 0.27), look_at(eye, np.zeros(3)))

    with tempfile.TemporaryDirectory() as folder:
        yield from _printed_bricks(Path(folder), brick, photograph, rng)
        yield from _cable(Path(folder), brick, photograph, rng)


def _write(root: Path, brick: KnownObject, shots: list[Shot], rng: np.random.Generator, labelled: bool) -> Path:
    frames = []
    for number, shot in enumerate(shots):
        frame = Frame(add_noise(rng, shot.colour, 0.03), stereo_depth(rng, shot.depth, shot.camera), shot.camera)
        found = [Detection(brick, T, 1.0) for T in shot.T_camera_object if labelled]
        frames.append(Labelled(number, frame, Scene(found, shot.instances, frame.depth, shot.camera)))
    write_models(root, [brick], "computed")
    write_scene(root / "test/000000", [brick], frames)
    return root


def _printed_bricks(root: Path, brick: KnownObject, photograph: Photograph, rng: np.random.Generator) -> Rows:
    def laid_out() -> list[Body]:
        places = [(0.33 * i, 0.33 * j - 0.16, brick.size[2] / 2) for i in (-1, 0, 1) for j in (0, 1)]
        printed = [Material(np.full(3, 0.3), PATTERNS[3], 0.9, 0.5, rng.random()) for _ in places]
        poses = [rigid(turn((0, 0, rng.uniform(0, np.pi))), at) for at in places]
        return [Body(brick.mesh, T, material) for T, material in zip(poses, printed, strict=True)]

    def eye(angle: float) -> np.ndarray:
        return np.array([0.55 * np.cos(angle), 0.55 * np.sin(angle), 0.9 + 0.1 * np.sin(3 * angle)])

    bodies = laid_out()
    walk = [photograph(bodies, 0, eye(angle)) for angle in 5 * np.linspace(0, 1, 110) ** 1.3]
    output("posecnn", "capture", _write(root / "walk", brick, walk, rng, labelled=False), "--out", root / "captured")
    frames, mssd = stored_frames(root / "captured", "train"), reference_of(brick).mssd
    errors = [
        min(mssd(t.T_camera_object, T) for T in walk[f.im_id].T_camera_object) for f in frames for t in f.truths()
    ]
    mean, worst = (round(1000 * float(each(errors)), 2) for each in (np.mean, np.max))
    yield "capture", {"frames": len(frames), "labels": len(errors), "mean_mssd_mm": mean, "worst_mm": worst}

    captured, mesh = root / "captured", BRICK / "objects/obj_000001.ply"
    options = "--start", BRICK, "--real", captured, "--cutouts", captured, "--minutes", MINUTES
    output("posecnn", "train", mesh, "--out", root / "tuned", *options, parse=False)
    others = _write(
        root / "others", brick, [photograph(laid_out(), n, eye(n)) for n in range(1, 21)], rng, labelled=True
    )
    for name, model in (("before", BRICK), (f"after {MINUTES} minutes", root / "tuned")):
        output("posecnn", "predict", others, "--model", model, "--out", root / "poses.csv")
        figures = output("posecnn", "evaluate", others, root / "poses.csv", "--json")
        yield f"other layouts of the captured bricks, {name}", {"ar_mssd": figures["ar_mssd"]}


def _cable(root: Path, brick: KnownObject, photograph: Photograph, rng: np.random.Generator) -> Rows:
    def cable() -> list[Body]:
        """Beads along a random curve, which is never the same twice."""
        headings = rng.uniform(0, 7) + np.cumsum(np.repeat(rng.normal(0, 0.2, 6), 10))
        path = 0.005 * np.cumsum(np.column_stack([np.cos(headings), np.sin(headings), 0 * headings]), axis=0)
        cube, path = shapes.cube(), path - path.mean(0) + (*rng.uniform(-0.07, 0.07, 2), 0.008)
        beads = [0.011 * cube.vertices @ layouts.tumbled(rng) + at for at in path]
        faces = np.concatenate([cube.faces + 8 * index for index in range(len(beads))])
        return [Body(Mesh(np.concatenate(beads), faces), np.eye(4), Material(np.array([0.7, 0.2, 0.02])))]

    eye = np.array([0, -0.1, 0.6])
    empty = _write(root / "empty", brick, [photograph([], 0, eye)] * 10, rng, labelled=False)
    shown = _write(root / "shown", brick, [photograph(cable(), 0, eye) for _ in range(40)], rng, labelled=False)
    output("posecnn", "capture", shown, "--empty", empty, "--name", "cable", "--out", root / "cut")
    output("posecnn", "train", "--cutouts", root / "cut", "--out", root / "cable", "--minutes", MINUTES)
    shots = [photograph(cable(), light, eye + rng.normal(0, 0.1, 3) * (1, 1, 0.5)) for light in range(1, 21)]
    options = "--model", root / "cable", "--out", root / "none.csv", "--coco", root / "found.json"
    output("posecnn", "predict", _write(root / "new", brick, shots, rng, labelled=False), *options)
    found, overlaps = json.loads((root / "found.json").read_text())["annotations"], np.zeros(len(shots))
    for entry in found:
        runs, true = entry["segmentation"]["counts"], cv2.transpose(shots[entry["image_id"]].instances).ravel() > 0
        mask = np.repeat(np.arange(len(runs)) % 2 > 0, runs)
        overlaps[entry["image_id"]] = max(overlaps[entry["image_id"]], (mask & true).sum() / (mask | true).sum())
    figures = {"pictures": len(shots), "found": int((overlaps > 0.5).sum()), "detections": len(found)}
    yield (
        f"a cable with no mesh, after {MINUTES} minutes",
        {**figures, "median_mask_iou": round(float(np.median(overlaps)), 2)},
    )
