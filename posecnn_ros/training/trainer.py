"""The training loop: it fits its schedule to the time given, and resumes where it stopped."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch.utils.data import DataLoader
from tqdm import tqdm

from posecnn_ros.errors import FileError, InputError
from posecnn_ros.files import reading, write_image
from posecnn_ros.network.paper import PaperPoseCNN
from posecnn_ros.network.posecnn import PoseCNN
from posecnn_ros.objects import model
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.training import checkpoint
from posecnn_ros.training.batches import Batches, Step
from posecnn_ros.training.export import network_files
from posecnn_ros.training.learner import Learner
from posecnn_ros.training.real import labelled_shots

CROPS, CLOSE_UPS = 16, 48  # in each step; the two take about as long
WARM_UP_STEPS = 60
DECAY_SHARE = 0.7  # of the run, at its end, over which the learning rate falls to zero
CHECKPOINT_SECONDS = 60


@dataclass(frozen=True, kw_only=True)
class Recipe:
    minutes: float
    backgrounds: Sequence[Path] = ()
    start: Path | None = None  # a model whose weights to begin with, instead of ImageNet's
    network: str = "default"
    only: str | None = None  # "posecnn" or "surface": the other stage stays as it is in `start`
    rotation_loss: str = "pose"
    real: Sequence[Path] = ()
    real_share: float = 0.5
    keep_meshes: bool = True
    seed: int = 0


def train(objects: Sequence[KnownObject], folder: Path, recipe: Recipe) -> None:
    if (folder / model.INDEX).exists():
        raise FileError(folder, "a finished model is there already; choose another output folder")
    if recipe.only:
        _check_kept_stage(objects, recipe)
    real = [shot for path in recipe.real for shot in labelled_shots(path, objects)]
    torch.manual_seed(recipe.seed)
    network = (PaperPoseCNN if recipe.network == "paper" else PoseCNN)(len(objects))
    learner = Learner(objects, network, recipe.rotation_loss)
    saved, progress = folder / checkpoint.NAME, checkpoint.Progress([model.describe(obj) for obj in objects])
    if saved.exists():
        weights, progress = checkpoint.restore(saved, learner.optimisers, progress.objects)
        _adopt(learner, weights, saved, same_objects=True)
    elif recipe.start:
        with reading(recipe.start / model.WEIGHTS, "the weights"):
            weights = load_file(recipe.start / model.WEIGHTS)
        _adopt(learner, weights, recipe.start, model.knows(recipe.start, objects))
    else:
        with reading(Path(network.imagenet_weights), "the backbone from huggingface.co (--start needs no download)"):
            network.load_imagenet()
        learner.adopt({}, same_objects=False)

    crops = 0 if recipe.only == "surface" else CROPS
    close_ups = 0 if recipe.only == "posecnn" or network.surface is None else CLOSE_UPS
    pictures = Pictures.with_photos(np.random.default_rng(recipe.seed), recipe.backgrounds)
    seed = recipe.seed, progress.steps
    stream = Batches(objects, pictures, seed, crops, close_ups, learner.planes, real, recipe.real_share)
    workers = max(torch.get_num_threads() - 1, 1) if learner.device.type == "cuda" else 0
    batches = iter(DataLoader(stream, None, num_workers=workers))
    _write_samples(folder / "samples.jpg", next(batches))

    total, smooth = 60 * recipe.minutes, dict[str, float]()
    began, last_saved = time.monotonic() - progress.seconds, progress.seconds
    with tqdm(total=100, bar_format="training {percentage:3.0f}% {bar:10} {desc}", mininterval=5) as bar:
        while progress.seconds < total:
            rate = min((progress.steps + 1) / WARM_UP_STEPS, 1, (1 - progress.seconds / total) / DECAY_SHARE)
            terms = learner.learn(next(batches), rate)
            progress.steps += 1
            progress.seconds = time.monotonic() - began
            smooth = {k: 0.98 * smooth.get(k, v) + 0.02 * v for k, v in terms.items()}
            losses = ", ".join(f"{name} {value:.3f}" for name, value in smooth.items())
            left = max(total - progress.seconds, 0) / 60
            bar.set_description_str(f"{left:.0f} min left, step {progress.steps}; {losses}", refresh=False)
            bar.update(min(100 * progress.seconds / total, 100) - bar.n)
            if progress.seconds - last_saved > CHECKPOINT_SECONDS:
                checkpoint.save(saved, network, learner.optimisers, progress)
                last_saved = progress.seconds

    record = {
        "start": model.read_recipe(recipe.start) if recipe.start else network.imagenet_weights,
        "network": recipe.network,
        "minutes": round(progress.seconds / 60, 1),
        "device": learner.device.type,
        "threads": torch.get_num_threads(),
        "crops": progress.steps * crops,
        "close_ups": progress.steps * close_ups,
        "backgrounds": [path.name for path in recipe.backgrounds],
        "real_frames": len(real),
        "rotation_loss": recipe.rotation_loss,
        "seed": recipe.seed,
        "final_losses": {name: round(value, 4) for name, value in smooth.items()},
    }
    model.save_model(folder, objects, network_files(network), record, recipe.keep_meshes)
    saved.unlink(missing_ok=True)


def _check_kept_stage(objects: Sequence[KnownObject], recipe: Recipe) -> None:
    if recipe.start is None or recipe.network == "paper":
        raise InputError("--only is for the default network, and needs --start for the stage that it leaves alone")
    if not model.knows(recipe.start, objects):
        raise FileError(recipe.start, "a model of other meshes, so both stages must be trained: leave out --only")


def _adopt(learner: Learner, weights: dict[str, torch.Tensor], source: Path, same_objects: bool) -> None:
    if next(iter(learner.network.state_dict())) not in weights:
        raise FileError(source, "these are the weights of another network; see --network")
    learner.adopt(weights, same_objects)


def _write_samples(path: Path, step: Step) -> None:
    pictures = next(filter(None, step)).pictures.numpy()
    write_image(path, np.vstack([np.hstack(list(row)) for row in np.split(pictures, 4)]))
