"""The published network learning a small set, and the paper's two rotation losses on the brick."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from common import Rows
from safetensors.torch import load_file
from torch import Tensor, nn

from posecnn_ros.network.losses import Batch, RotationTargets, quaternion_matrix
from posecnn_ros.network.paper import PaperPoseCNN
from posecnn_ros.network.posecnn import FEATURES, PoseCNN
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.model import BRICK, WEIGHTS, Catalogue, load_model
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.training.batches import Batches, Portions, Step
from posecnn_ros.training.learner import Learner

SMALL_SET, STEPS = 4, 80  # batches of one crop, and the steps taken on them in turn
LOSS_BATCHES, LOSS_STEPS = 80, 2500


def measure(shared: Path) -> Rows:
    brick = load_model().objects[0]
    yield from _small_set(brick)
    yield from _losses(brick)


def _batches(brick: KnownObject, crops: int) -> Iterator[Batch]:
    pictures = Pictures.procedural(np.random.default_rng(0))
    batches = Batches(Catalogue([brick]), pictures, [0], Portions(1, crops, 0), np.empty(0))
    return (step.crops for step in batches if step.crops)


def _in_plain_view(batch: Batch) -> Tensor:
    cells = torch.bincount(batch.instances[batch.instances >= 0], minlength=len(batch.classes))
    return 64 * cells > 0.2 * batch.sizes**2


def _degrees(found: Tensor, true: Tensor, symmetries: Tensor) -> Tensor:
    traces = torch.einsum("nij,nsij->ns", found, true[:, None] @ symmetries).amax(1)
    return ((traces - 1) / 2).clamp(-1, 1).acos().rad2deg()


def _small_set(brick: KnownObject) -> Rows:
    torch.manual_seed(0)
    network, source = PaperPoseCNN(1), (batch for batch in _batches(brick, 1) if _in_plain_view(batch).any())
    network.load_imagenet()
    learner, batches = Learner([brick], network, "pose"), [next(source) for _ in range(SMALL_SET)]
    learner.adopt({}, same_objects=False)
    history = [
        learner.learn(Step(batches[step % SMALL_SET], None), min(3 * (1 - step / STEPS), 1)) for step in range(STEPS)
    ]
    for label, passed in (("first", history[:SMALL_SET]), ("last", history[-SMALL_SET:])):
        losses = {name: round(float(np.mean([terms[name] for terms in passed])), 3) for name in history[0]}
        yield f"VGG16 on {SMALL_SET} crops, {label} pass", losses


def _losses(brick: KnownObject) -> Rows:
    """One quaternion, as in the paper, regressed from the shipped model's features; judged on other scenes."""
    network, targets = PoseCNN(1).eval(), RotationTargets(brick, torch.device("cpu"))
    network.load_state_dict(load_file(BRICK / WEIGHTS))
    rows, source = [], _batches(brick, 16)
    with torch.no_grad():
        for _ in range(LOSS_BATCHES):
            batch = next(source)
            features = network.dense(batch.pictures)[2]
            for index in _in_plain_view(batch).nonzero()[:, 0]:
                rows.append((features[batch.instances == index].mean(0), batch.rotations[index]))
    pooled, true = map(torch.stack, zip(*rows, strict=True))
    held_out = len(rows) // 5
    for name in ("plain", "shapematch", "pose"):
        torch.manual_seed(0)
        layers = [nn.LayerNorm(FEATURES), nn.Linear(FEATURES, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU()]
        head = nn.Sequential(*layers, nn.Linear(256, 4))
        optimiser = torch.optim.Adam(head.parameters())
        for step in range(LOSS_STEPS):
            optimiser.param_groups[0]["lr"] = 2e-3 * (1 - step / LOSS_STEPS)
            chosen = torch.randint(len(rows) - held_out, (32,))
            optimiser.zero_grad()
            found = quaternion_matrix(nn.functional.normalize(head(pooled[chosen])))
            targets.loss(name)(found, true[chosen]).mean().backward()
            optimiser.step()
        found = quaternion_matrix(nn.functional.normalize(head(pooled[-held_out:]).detach()))
        errors = _degrees(found, true[-held_out:], targets.discrete)
        figures = {
            "median_degrees": round(errors.median().item(), 1),
            "within_20": round((errors < 20).float().mean().item(), 2),
        }
        yield f"rotation loss {name}", {**figures, "held_out": held_out}
