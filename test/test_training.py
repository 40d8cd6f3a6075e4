import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from posecnn_ros.cli.main import main
from posecnn_ros.errors import InputError
from posecnn_ros.estimator import Estimator, EstimatorSettings
from posecnn_ros.network.paper import PaperPoseCNN, pool_regions
from posecnn_ros.network.posecnn import PoseCNN
from posecnn_ros.network.resnet import ResNet
from posecnn_ros.network.session import open_session
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh import Mesh
from posecnn_ros.objects.model import BRICK, Catalogue, load_model, save_model
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.training import checkpoint, close_ups, crops, trainer
from posecnn_ros.training.batches import Batches, Portions, Step
from posecnn_ros.training.export import network_files
from posecnn_ros.training.learner import Learner
from posecnn_ros.training.recipe import Recipe

MESH = BRICK / "objects" / "obj_000001.ply"
NO_PICTURES = Pictures(np.empty(0), [])


@pytest.mark.parametrize("rotation_loss", ["pose", "shapematch"])
def test_every_branch_learns_from_scratch(rotation_loss, shot, brick, rng):
    torch.manual_seed(0)
    learner = Learner([brick], PoseCNN(1), rotation_loss)
    learner.adopt({}, same_objects=False)
    step = Step(
        crops.collate([crops.cut(rng, shot, [brick], NO_PICTURES) for _ in range(2)]),
        close_ups.collate([close_ups.Framer(shot, [brick]).take(rng, NO_PICTURES) for _ in range(3)], learner.planes),
    )
    history = [learner.learn(step, 1.0) for _ in range(22)]
    for name in ("label", "centre", "distance", "rotation", "mask", "code", "point"):
        assert history[-1][name] < 0.85 * history[0][name], name


def test_workers_make_different_batches_after_opencv_has_used_threads(brick, rng):
    cv2.setNumThreads(2)
    cv2.resize(np.zeros((1000, 1000, 3), np.uint8), (2000, 2000))
    stream = Batches(Catalogue([brick]), Pictures.procedural(rng), [0], Portions(1, 1, 0), np.empty(0))
    next(iter(stream))  # compiles what the workers need
    served = stream.served(workers=2)
    assert not torch.equal(next(served).crops.pictures, next(served).crops.pictures)


def test_the_shipped_onnx_is_the_shipped_weights(shot):
    network = PoseCNN(1).eval()
    network.load_state_dict(load_file(BRICK / "weights.safetensors"))
    for name, inputs in (
        ("dense", {"input": shot.colour[None, 100:324, 100:420].copy()}),
        ("surface", {"input": shot.colour[None, 200:296, 250:346].copy(), "classes": np.zeros(1, int)}),
    ):
        exported = open_session(BRICK / f"{name}.onnx", 1).run(None, inputs)
        for ours, theirs in zip(getattr(network, name)(*map(torch.tensor, inputs.values())), exported, strict=True):
            assert np.abs(ours.detach().numpy() - theirs).max() < 0.01


def test_a_model_takes_the_large_surface_network_and_never_loses_it(tmp_path, shot, brick, rng, monkeypatch):
    monkeypatch.setattr(ResNet, "load_imagenet", lambda self: None)  # tests have no network
    learner = Learner([brick], PoseCNN(1, large=True), "pose")
    learner.adopt(load_file(BRICK / "weights.safetensors"), same_objects=True)
    framer = close_ups.Framer(shot, [brick])
    step = Step(None, close_ups.collate([framer.take(rng, NO_PICTURES) for _ in range(2)], learner.planes))
    history = [learner.learn(step, 1.0) for _ in range(3)]
    assert all(history[-1][name] < history[0][name] for name in ("mask", "code"))

    save_model(tmp_path, Catalogue([brick]), network_files(learner.network), {})
    inputs = {"input": step.close_ups.pictures, "classes": step.close_ups.classes}
    exported = open_session(tmp_path / "surface.onnx", 1).run(None, {k: v.numpy() for k, v in inputs.items()})
    for ours, theirs in zip(learner.network.surface.eval()(*inputs.values()), exported, strict=True):
        assert np.abs(ours.detach().numpy() - theirs).max() < 0.02
    with pytest.raises(InputError, match="see --network"):
        trainer.train([brick], tmp_path / "small", Recipe(minutes=1, start=tmp_path))


def test_the_papers_network_has_vgg16s_layers_and_the_papers_widths():
    with torch.device("meta"):
        network = PaperPoseCNN(21)
    count = lambda module: sum(weight.numel() for weight in module.parameters())  # noqa: E731
    # VGG16 has 138,357,544 weights, of which its 1000-way classifier holds 4,097,000.
    assert count(network.dense.features) + count(network.rotation.pre_logits) == 138_357_544 - 4_097_000
    assert (network.dense.labels.fine.out_channels, network.dense.centres.fine.out_channels) == (64, 128)
    assert network.rotation.output.weight.shape == (4 * 21, 4096)


def test_regions_are_pooled_from_their_own_box():
    features = torch.zeros(1, 30, 40, 1024)
    features[0, 5:12, 20:22, 3], features[0, 5:12, 20:22, 512 + 3] = 1, 2
    pooled = pool_regions(features, torch.tensor([[160.0, 40, 272, 96], [0, 0, 80, 80]])).view(2, 512, 7, 7)
    assert torch.allclose(pooled[0, 3, 1:6, 0], torch.tensor(3.0), atol=1e-4)
    assert pooled[0, 3, :, 1:].max() < 1e-4
    assert not pooled[1].any()


def test_the_papers_network_trains_and_runs_like_the_default(tmp_path, shot, brick, capture, rng, monkeypatch):
    """Slim, small and from scratch; `make bench` shows the full one learning."""
    torch.manual_seed(0)
    monkeypatch.setattr(crops, "SIDE", 64)
    learner = Learner([brick], PaperPoseCNN(1, width=32), "shapematch")
    learner.adopt({}, same_objects=False)
    step = Step(crops.collate([crops.cut(rng, shot, [brick], NO_PICTURES) for _ in range(2)]), None)
    history = [learner.learn(step, 1.0) for _ in range(3)]
    assert all(history[-1][name] < history[0][name] for name in ("label", "centre", "rotation"))

    save_model(tmp_path, Catalogue([brick]), network_files(learner.network), {})
    features, boxes = rng.normal(size=(1, 12, 16, 1024)), np.array([(8.0, 16, 72, 48), (0, 0, 128, 96), (8, 8, 16, 16)])
    inputs = {"features": np.float32(features), "boxes": np.float32(boxes)}
    exported = open_session(tmp_path / "rotation.onnx", 1).run(None, inputs)[0]
    assert np.allclose(exported, learner.network.rotation(*map(torch.tensor, inputs.values()))[0].detach(), atol=0.01)
    Estimator(load_model(tmp_path), EstimatorSettings(threads=1)).warm_up()


def test_a_model_of_format_1_works_and_can_be_given_a_surface_network(tmp_path, capture, capsys):
    old = shutil.copytree(BRICK, tmp_path / "old")
    index = json.loads((old / "model.json").read_text())
    index = {"format": 1, "objects": index["objects"], "recipe": {"minutes": 90.0}, "files": index["files"]}
    del index["files"]["surface.onnx"]
    (old / "surface.onnx").unlink()
    (old / "model.json").write_text(json.dumps(index))
    assert len(Estimator(load_model(old)).estimate(capture.frame).detections) >= 5

    first = {k: v for k, v in load_file(BRICK / "weights.safetensors").items() if not k.startswith("surface.")}
    save_file(first, old / "weights.safetensors")
    command = ["--out", str(tmp_path / "new"), "--start", str(old), "--only", "surface", "--minutes", "0.001"]
    assert main(["train", str(MESH), "box:100x100x20", *command]) == 1
    assert "both stages must be trained" in capsys.readouterr().err
    assert main(["train", str(MESH), *command]) == 0
    after = load_file(tmp_path / "new/weights.safetensors")
    assert all(torch.equal(after[name], weight) for name, weight in first.items())
    assert after["surface.bits"].any()


def test_averaging_ends_midway_between_the_start_and_the_trained_weights(tmp_path, monkeypatch, brick, capsys):
    assert main(["train", "box:100x100x20", "--out", str(tmp_path), "--start", str(BRICK), "--average"]) == 1
    assert "these very meshes" in capsys.readouterr().err

    monkeypatch.setattr(trainer, "WARM_UP_STEPS", 1)
    monkeypatch.setattr(trainer, "SETTLING_STEPS", 1)
    for name, average in (("plain", False), ("averaged", True)):  # one step each, on the same batch
        trainer.train([brick], tmp_path / name, Recipe(minutes=1e-5, start=BRICK, only="surface", average=average))
    start, plain, averaged = (
        load_file(folder / "weights.safetensors")["surface.features.weight"].float()
        for folder in (BRICK, tmp_path / "plain", tmp_path / "averaged")
    )
    assert (averaged - (start + plain) / 2).norm() < 0.1 * (plain - start).norm()


def test_an_interrupted_run_resumes_and_ends_in_a_working_model(tmp_path, monkeypatch, capture, capsys, brick):
    command = ["train", str(MESH), "--out", str(tmp_path), "--start", str(BRICK), "--minutes"]
    save = checkpoint.save

    def save_and_interrupt(path, network, steppers, progress):
        save(path, network, steppers, progress)
        if progress.steps == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
        patch.setattr(checkpoint, "save", save_and_interrupt)
        assert main([*command, "60"]) == 130
    assert "60 min left" in capsys.readouterr().err
    with pytest.raises(InputError, match="other meshes"):
        trainer.train(
            [KnownObject.from_mesh(1, "half", Mesh(brick.mesh.vertices / 2, brick.mesh.faces))],
            tmp_path,
            Recipe(minutes=1),
        )

    assert main([*command, "0.0001"]) == 0  # the time is up already, so the two steps are all there is
    assert json.loads((tmp_path / "model.json").read_text())["recipe"]["crops"] == 32
    assert not (tmp_path / checkpoint.NAME).exists()
    assert len(Estimator(load_model(tmp_path)).estimate(capture.frame).detections) >= 5
    figures = json.loads((tmp_path / "report.json").read_text())["figures"]
    assert figures["obj_000001, RGB-D"]["ar_mssd"] > 0.3
    assert main([*command, "1"]) == 1
    assert "there already" in capsys.readouterr().err


def test_two_processes_under_torchrun_end_with_the_same_weights(tmp_path):
    """Each renders its own scenes, and only the first may read the model that they start from."""
    (tmp_path / "run.py").write_text(
        """
import os, sys, torch
from posecnn_ros.cli.main import main
from posecnn_ros.training import trainer
trainer.PORTIONS["cpu"], run, rank = (1, 2, 4), trainer._run, os.environ["RANK"]
def watched(learner, *rest):
    losses = run(learner, *rest)
    torch.save((dict(learner.network.named_parameters()), losses), f"{rank}.pt")
    return losses
trainer._run = watched
sys.exit(main(["train", "box:200x100x50", "--out", "model", "--minutes", "0.05", "--start", sys.argv[1 + int(rank)]]))
"""
    )
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
    subprocess.run([*launcher, "run.py", BRICK, "nowhere"], cwd=tmp_path, check=True, timeout=400)
    (first, first_losses), (second, second_losses) = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert all(torch.equal(weight, second[name]) for name, weight in first.items())
    assert first_losses != second_losses
    assert json.loads((tmp_path / "model/model.json").read_text())["recipe"]["processes"] == 2


def test_a_working_distance_sets_the_size_on_the_picture(brick):
    for distance in (0.6, 1.5):
        recipe = Recipe(minutes=1, distance=[distance])
        assert recipe.focal([brick]) * brick.diameter / distance == pytest.approx(104, abs=1)
    with pytest.raises(InputError, match="in metres"):
        Recipe(minutes=1, distance=[600, 900]).focal([brick])
