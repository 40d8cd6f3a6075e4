"""The training loop: it fits its schedule to the time given, and resumes where it stopped."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from tqdm import tqdm

from posecnn_ros.errors import FileError, InputError
from posecnn_ros.files import reading, write_image
from posecnn_ros.network.paper import PaperPoseCNN
from posecnn_ros.network.posecnn import PoseCNN
from posecnn_ros.objects import model
from posecnn_ros.objects.families import find_kin
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.render.portrait import sheet
from posecnn_ros.synthesis.cutouts import read_cutouts
from posecnn_ros.synthesis.pasting import Paster
from posecnn_ros.synthesis.pictures import Pictures, picture_files
from posecnn_ros.training import checkpoint
from posecnn_ros.training.batches import Batches, Portions, Step
from posecnn_ros.training.export import network_files
from posecnn_ros.training.learner import Learner
from posecnn_ros.training.real import labelled_frames
from posecnn_ros.training.recipe import Recipe
from posecnn_ros.training.team import Team

# On a CPU, crops and close-ups take about as long. A GPU takes as long over a small step as over a large one.
PORTIONS = {"cpu": Portions(1, 16, 48), "cuda": Portions(4, 56, 256)}
WARM_UP_STEPS = 60
DECAY_SHARE = 0.7  # of the run, at its end, over which the learning rate falls to zero
TUNING_RATE = 0.2  # of the learning rate, when a model adds real pictures of objects that it knows
CHECKPOINT_SECONDS = 60
SETTLING_STEPS = 50  # in which the normalising layers measure their inputs anew, after averaging


def train(objects: list[KnownObject], folder: Path, recipe: Recipe) -> bool:
    """Returns whether this process wrote the model: under torchrun only one does."""
    if (folder / model.INDEX).exists():
        raise FileError(folder, "a finished model is there already; choose another output folder")
    cutouts = [each for root in recipe.cutouts for each in read_cutouts(root, objects)]
    meshless = sorted({each.name for each in cutouts if each.obj is None})
    catalogue = model.Catalogue(objects, find_kin(objects), meshless, recipe.focal(objects))
    team, saved = Team(), folder / checkpoint.NAME
    catalogue, progress, same = team.leaders(lambda: _plan(catalogue, saved, recipe))
    frames = labelled_frames(recipe.real, catalogue)
    torch.manual_seed(recipe.seed)
    classes = len(catalogue.families) + len(meshless)
    network = PaperPoseCNN(classes) if recipe.network == "paper" else PoseCNN(classes, recipe.network == "large")
    learner = Learner(catalogue.shapes, network, recipe.rotation_loss, team)
    if team.leads:
        _begin(learner, saved, recipe, same)
    learner.follow_leader()

    shots, crops, close_ups = PORTIONS[team.device.type]
    crops = 0 if recipe.only == "surface" else crops
    close_ups = close_ups if network.surface and recipe.only != "posecnn" else 0
    pictures = Pictures.with_photos(np.random.default_rng([recipe.seed, team.rank]), recipe.backgrounds)
    paster = Paster(cutouts, picture_files(recipe.backgrounds), pictures) if cutouts else None
    seed, real = (recipe.seed, progress.steps, team.rank), (frames, paster, recipe.real_share)
    portions = Portions(shots, crops, close_ups)
    stream = Batches(catalogue, pictures, seed, portions, learner.planes, recipe.staging, *real)
    batches = stream.served(team.loaders, pinned=team.device.type == "cuda")
    if team.leads:
        write_image(
            folder / "samples.jpg",
            sheet(list(next(each for each in next(batches) if each is not None).pictures.numpy())),
        )
    peak = TUNING_RATE if (frames or cutouts) and team.leaders(lambda: bool(_continued(catalogue, recipe))) else 1.0
    losses = _run(learner, batches, progress, 60 * recipe.minutes, peak, saved, team)
    if recipe.average and recipe.start:
        if team.leads:
            learner.average(_weights(recipe.start))
        learner.follow_leader()
        terms = [learner.learn(next(batches), 0.0) for _ in range(SETTLING_STEPS)]
        losses = {name: float(np.mean([each[name] for each in terms])) for name in terms[0]}
    team.part()
    if not team.leads:
        return False

    record = {
        "start": model.read_recipe(recipe.start_model) if recipe.start_model else network.imagenet_weights,
        "averaged_with_start": recipe.average,
        "network": recipe.network,
        "minutes": round(progress.seconds / 60, 1),
        "device": team.device.type,
        "processes": team.size,
        "threads": torch.get_num_threads(),
        "crops": progress.steps * crops * team.size,
        "close_ups": progress.steps * close_ups * team.size,
        "distance_m": recipe.distance,
        "upright": recipe.upright,
        "backgrounds": [path.name for path in recipe.backgrounds],
        "real_frames": len(frames),
        "cutouts": len(cutouts),
        "rotation_loss": recipe.rotation_loss,
        "seed": recipe.seed,
        "final_losses": {name: round(value, 4) for name, value in losses.items()},
    }
    model.save_model(folder, catalogue, network_files(network), record, recipe.keep_meshes)
    saved.unlink(missing_ok=True)
    return True


def _plan(catalogue: model.Catalogue, saved: Path, recipe: Recipe) -> tuple[model.Catalogue, checkpoint.Progress, bool]:
    """What is to be learned, how far that has come, and whether the first weights already know these objects."""
    if not catalogue.objects and not catalogue.meshless:
        raise InputError("there is nothing to learn: give a mesh, or --cutouts")
    if both := {obj.name for obj in catalogue.objects} & set(catalogue.meshless):
        raise InputError(f"{min(both)} names both a mesh and a folder of cut-outs")
    if recipe.only and (recipe.network == "paper" or not recipe.start or not recipe.start_model):
        raise InputError("--only is for the default network, and needs --start for the stage that it leaves alone")
    if recipe.average and not (recipe.start and _continued(catalogue, recipe)):
        raise InputError("--average needs --start with a model of these very meshes")
    if saved.exists():
        progress = checkpoint.read_progress(saved)
        if not (resumed := catalogue.continuing(progress.objects)):
            raise FileError(saved, "an unfinished run on other meshes; choose another output folder")
        return resumed, progress, True
    continued = _continued(catalogue, recipe)
    if recipe.only and recipe.start and not continued:
        raise FileError(recipe.start, "a model of other meshes, so both stages must be trained: leave out --only")
    return continued or catalogue, checkpoint.Progress((continued or catalogue).subjects), continued is not None


def _continued(catalogue: model.Catalogue, recipe: Recipe) -> model.Catalogue | None:
    return catalogue.continuing(model.read_subjects(recipe.start_model)) if recipe.start_model else None


def _weights(folder: Path) -> dict[str, torch.Tensor]:
    with reading(folder / model.WEIGHTS, "the weights"):
        return load_file(folder / model.WEIGHTS)


def _begin(learner: Learner, saved: Path, recipe: Recipe, same_objects: bool) -> None:
    """Take the weights of the checkpoint, of the model to start from, or of ImageNet."""
    network, source, weights = learner.network, recipe.start_model, {}
    if saved.exists():
        weights, source = checkpoint.restore(saved, learner.optimisers), saved
    elif source:
        weights = _weights(source)
    else:
        network.load_imagenet()
    enlarging = recipe.network == "large" and recipe.only != "posecnn" and not saved.exists()
    kept = "surface.planes" in weights and not enlarging
    if source and (next(iter(network.state_dict())) not in weights or (kept and not learner.has_surface(weights))):
        raise FileError(source, "these are the weights of another network; see --network")
    learner.adopt(weights, same_objects)


def _run(
    learner: Learner,
    batches: Iterator[Step],
    progress: checkpoint.Progress,
    total: float,
    peak: float,
    saved: Path,
    team: Team,
) -> dict[str, float]:
    """Until `total` seconds have gone into it. Returns the smoothed losses."""
    began, last_saved, smooth = time.monotonic() - progress.seconds, progress.seconds, dict[str, float]()
    layout = "training {percentage:3.0f}% {bar:10} {desc}"
    with tqdm(total=100, bar_format=layout, mininterval=5, disable=not team.leads) as bar:
        while progress.seconds < total:
            rate = min((progress.steps + 1) / WARM_UP_STEPS, 1, (1 - progress.seconds / total) / DECAY_SHARE)
            terms = learner.learn(next(batches), peak * rate)
            progress.steps += 1
            progress.seconds = team.leaders(lambda: time.monotonic() - began)
            smooth = {k: 0.98 * smooth.get(k, v) + 0.02 * v for k, v in terms.items()}
            losses = ", ".join(f"{name} {value:.3f}" for name, value in smooth.items())
            left = max(total - progress.seconds, 0) / 60
            bar.set_description_str(f"{left:.0f} min left, step {progress.steps}; {losses}", refresh=False)
            bar.update(min(100 * progress.seconds / total, 100) - bar.n)
            if team.leads and progress.seconds - last_saved > CHECKPOINT_SECONDS:
                checkpoint.save(saved, learner.network, learner.optimisers, progress)
                last_saved = progress.seconds
    return smooth
