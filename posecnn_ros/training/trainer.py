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

from posecnn_ros.errors import FileError
from posecnn_ros.files import reading, write_image
from posecnn_ros.network.backbone import IMAGENET_WEIGHTS
from posecnn_ros.network.losses import RotationTargets, objective
from posecnn_ros.network.posecnn import PoseCNN
from posecnn_ros.objects import model
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.training import checkpoint
from posecnn_ros.training.batches import BATCH, Batches
from posecnn_ros.training.export import network_files
from posecnn_ros.training.optimiser import optimisers

LEARNING_RATE = 3e-3
WARM_UP_STEPS = 60
DECAY_SHARE = 0.7  # of the run, at its end, over which the learning rate falls to zero
CHECKPOINT_SECONDS = 60


@dataclass(frozen=True)
class Recipe:
    minutes: float
    backgrounds: Sequence[Path] = ()
    start: Path | None = None  # a model whose weights to begin with, instead of ImageNet's
    shape_match: bool = False
    keep_meshes: bool = True
    seed: int = 0


def train(objects: Sequence[KnownObject], folder: Path, recipe: Recipe) -> None:
    if (folder / model.INDEX).exists():
        raise FileError(folder, "a finished model is there already; choose another output folder")
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(recipe.seed)
    targets = [RotationTargets(obj, device) for obj in objects]
    network = PoseCNN(len(objects)).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    # The first layers keep what they learned from photographs, and skipping them saves a third of the time.
    backbone = network.dense.backbone
    for layer in (backbone.conv_stem, backbone.bn1, backbone.blocks[0]):
        layer.requires_grad_(False).eval()
    steppers = optimisers(network, LEARNING_RATE)

    saved, progress = folder / checkpoint.NAME, checkpoint.Progress([model.describe(obj) for obj in objects])
    if saved.exists():
        progress = checkpoint.restore(saved, network, steppers, progress.objects)
    else:
        _initialise(network, recipe.start)
        network.rotation.anchors.copy_(torch.stack([target.anchors() for target in targets]))

    pictures = Pictures.with_photos(np.random.default_rng(recipe.seed), recipe.backgrounds)
    workers = max(torch.get_num_threads() - 1, 1) if device.type == "cuda" else 0
    batches = iter(DataLoader(Batches(objects, pictures, (recipe.seed, progress.steps)), None, num_workers=workers))
    samples = next(batches).pictures.numpy()
    write_image(folder / "samples.jpg", np.vstack([np.hstack(list(row)) for row in np.split(samples, 4)]))

    total, smooth = 60 * recipe.minutes, dict[str, float]()
    began, last_saved = time.monotonic() - progress.seconds, progress.seconds
    with tqdm(total=100, bar_format="training {percentage:3.0f}% {bar:10} {desc}", mininterval=5) as bar:
        while progress.seconds < total:
            rate = min((progress.steps + 1) / WARM_UP_STEPS, 1, (1 - progress.seconds / total) / DECAY_SHARE)
            batch = next(batches)
            terms = objective(network, batch._make(part.to(device) for part in batch), targets, recipe.shape_match)
            network.zero_grad()
            torch.stack(list(terms.values())).sum().backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0, error_if_nonfinite=True)
            for stepper in steppers:
                stepper.param_groups[0]["lr"] = LEARNING_RATE * rate
                stepper.step()

            progress.steps += 1
            progress.seconds = time.monotonic() - began
            smooth = {k: 0.98 * smooth.get(k, v.item()) + 0.02 * v.item() for k, v in terms.items()}
            losses = ", ".join(f"{name} {value:.3f}" for name, value in smooth.items())
            left = max(total - progress.seconds, 0) / 60
            bar.set_description_str(f"{left:.0f} min left, {progress.steps * BATCH} crops; {losses}", refresh=False)
            bar.update(min(100 * progress.seconds / total, 100) - bar.n)
            if progress.seconds - last_saved > CHECKPOINT_SECONDS:
                checkpoint.save(saved, network, steppers, progress)
                last_saved = progress.seconds

    record = {
        "start": model.read_recipe(recipe.start) if recipe.start else IMAGENET_WEIGHTS,
        "minutes": round(progress.seconds / 60, 1),
        "device": device.type,
        "threads": torch.get_num_threads(),
        "crops": progress.steps * BATCH,
        "backgrounds": [path.name for path in recipe.backgrounds],
        "rotation_loss": "shapematch" if recipe.shape_match else "pose",
        "seed": recipe.seed,
        "final_losses": {name: round(value, 4) for name, value in smooth.items()},
    }
    model.save_model(folder, objects, network_files(network), record, recipe.keep_meshes)
    saved.unlink(missing_ok=True)


def _initialise(network: PoseCNN, start: Path | None) -> None:
    if start is None:
        with reading(Path(IMAGENET_WEIGHTS), "the backbone's weights from huggingface.co (--start needs no download)"):
            network.dense.backbone.load_imagenet()
        return
    with reading(start / model.WEIGHTS, "the weights"):
        own = network.state_dict()
        # Layers whose size depends on the number of classes start afresh.
        fitting = {k: v for k, v in load_file(start / model.WEIGHTS).items() if v.shape == own[k].shape}
        network.load_state_dict(own | fitting)
