"""`jenga evaluate` and `jenga dataset`."""

import argparse
import json
import sys

from tqdm import tqdm

from jenga_select.evaluation import protocol
from jenga_select.evaluation.ablations import ablations, true_scene
from jenga_select.evaluation.dataset import Shard
from posecnn_ros.cli.common import table
from posecnn_ros.cli.offline import estimator_for
from posecnn_ros.errors import InputError
from posecnn_ros.evaluation.cases import LabelledSet
from posecnn_ros.frame import Scene
from posecnn_ros.objects.model import load_model
from posecnn_ros.sources.bop_writer import write_models, write_scene
from posecnn_ros.sources.results import read_results
from posecnn_ros.sources.stored import StoredFrame

SHOWN = ("map_top1", "map_top2", "map_top3", "map_all", "recall_all", "answered", "returned", "top1_loaded")


def evaluate(args: argparse.Namespace) -> None:
    labelled = LabelledSet(args.dataset)
    if args.results:
        if args.model or args.true_poses or args.no_depth or args.no_align or args.matching != "codes":
            raise InputError("a result file is scored as it is; leave it out to estimate poses and compare the rules")
        figures = protocol.figures(labelled.cases(read_results(args.results)))
        print(json.dumps(figures) if args.json else "\n".join(f"{key:16} {value}" for key, value in figures.items()))
        return
    estimator = estimator_for(args, args.dataset)

    def see(stored: StoredFrame) -> Scene:
        if args.true_poses:
            return true_scene(stored, estimator.model, not args.no_depth)
        return estimator.estimate(stored.frame(not args.no_depth))

    rows = ablations(labelled, estimator.model, see)
    print(json.dumps(rows) if args.json else table(rows, SHOWN))


def dataset(args: argparse.Namespace) -> None:
    objects = load_model(args.model, args.meshes).objects
    if args.radius and not 1.5 * max(obj.diameter for obj in objects) <= args.radius[0] <= args.radius[1] <= 20:
        raise InputError("--radius takes metres: the least first, from 1.5 diameters of the object up to 20")
    write_models(args.out, objects, "computed from the rendered geometry")
    for number in args.shard:
        folder = args.out / args.split / f"{number:06d}"
        frames = Shard(args.split, number, args.images, args.seed, args.radius, args.backgrounds).frames(objects)
        write_scene(folder, objects, tqdm(frames, total=args.images, unit=" images", disable=None, leave=False))
        print(f"{folder}: {args.images} images", file=sys.stderr)
