"""`posecnn capture`."""

import argparse
import itertools
import re
import sys
from collections.abc import Iterable
from pathlib import Path

import cv2
from tqdm import tqdm

from posecnn_ros.errors import FileError, InputError
from posecnn_ros.estimator import Estimator
from posecnn_ros.files import write_file
from posecnn_ros.labelling.subtraction import EmptyScene
from posecnn_ros.labelling.survey import Survey
from posecnn_ros.objects.model import load_model
from posecnn_ros.sources.bop import MODEL_LABELLED
from posecnn_ros.sources.bop_writer import write_models, write_scene
from posecnn_ros.sources.capture import Capture
from posecnn_ros.sources.inputs import meshes_of, read_captures
from posecnn_ros.synthesis import cutouts


def capture(args: argparse.Namespace) -> None:
    if bool(args.empty) != bool(args.name):
        raise InputError("--empty and --name go together")
    try:
        said = _cut_out(args) if args.empty else _label(args)
    except FileError:
        raise
    except InputError as error:
        raise FileError(args.input, str(error)) from error
    print(said, file=sys.stderr)


def _read(path: Path) -> Iterable[Capture]:
    return tqdm(read_captures(path), unit=" frames", disable=None, leave=False)


def _label(args: argparse.Namespace) -> str:
    model = load_model(args.model, args.meshes or meshes_of(args.input))
    survey = Survey(lambda: _read(args.input), Estimator(model))
    write_models(args.out, model.objects, MODEL_LABELLED)
    folder = next(path for n in itertools.count() if not (path := args.out / "train" / f"{n:06d}").exists())
    write_scene(folder, model.objects, survey.frames())
    return f"{folder}: {survey.labelled} of {survey.count} frames labelled; the rest repeat a view or are doubtful"


def _cut_out(args: argparse.Namespace) -> str:
    if not re.fullmatch(r"\w[\w .-]{0,63}", args.name):
        raise InputError("--name becomes a folder's name, so it takes letters, digits, spaces, dots and dashes")
    empty, folder = EmptyScene(each.frame for each in read_captures(args.empty)), args.out / cutouts.FOLDER / args.name
    pictures = list(itertools.islice(empty.cutouts(each.frame for each in _read(args.input)), cutouts.MOST))
    if not pictures:
        raise InputError("no frame shows an object that stands out from the empty scene, clear of the picture's edge")
    free = (path for n in itertools.count() if not (path := folder / f"{n:06d}.png").exists())
    for picture, path in zip(pictures, free, strict=False):
        write_file(path, cv2.imencode(".png", cv2.cvtColor(picture, cv2.COLOR_RGBA2BGRA))[1].tobytes())
    return f"{folder}: {len(pictures)} cut-outs; delete any that are wrong"
