import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from posecnn_ros.cli.main import main
from posecnn_ros.errors import InputError
from posecnn_ros.estimator import Estimator
from posecnn_ros.network.losses import RotationTargets, objective
from posecnn_ros.network.posecnn import PoseCNN
from posecnn_ros.network.runtime import onnxruntime
from posecnn_ros.objects.model import BRICK, load_model
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.training import checkpoint, trainer
from posecnn_ros.training.batches import collate, cut
from posecnn_ros.training.optimiser import optimisers

MESH = BRICK / "objects" / "obj_000001.ply"


@pytest.mark.parametrize("shape_match", [False, True])
def test_every_branch_learns_from_scratch(shape_match, shot, brick, rng):
    torch.manual_seed(0)
    batch = collate([cut(rng, shot, [brick], Pictures(np.empty(0), [])) for _ in range(2)])
    network, targets = PoseCNN(1), [RotationTargets(brick, torch.device("cpu"))]
    network.rotation.anchors[0] = targets[0].anchors()
    steppers, history = optimisers(network, 3e-3), []
    for _ in range(22):
        history.append(objective(network, batch, targets, shape_match))
        network.zero_grad()
        sum(history[-1].values()).backward()
        for stepper in steppers:
            stepper.step()
    for name in ("label", "centre", "distance", "rotation"):
        assert history[-1][name] < 0.8 * history[0][name], name


def test_the_shipped_onnx_is_the_shipped_weights(shot):
    network = PoseCNN(1).eval()
    network.load_state_dict(load_file(BRICK / "weights.safetensors"))
    picture = shot.colour[None, 100:324, 100:420].copy()
    exported = onnxruntime.InferenceSession(BRICK / "dense.onnx").run(None, {"input": picture})
    for ours, theirs in zip(network.dense(torch.tensor(picture)), exported, strict=True):
        assert np.abs(ours.detach().numpy() - theirs).mean() < 0.02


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
        trainer.train([brick], tmp_path, trainer.Recipe(1))

    assert main([*command, "0.0001"]) == 0  # the time is up already, so the two steps are all there is
    assert json.loads((tmp_path / "model.json").read_text())["recipe"]["crops"] == 32
    assert not (tmp_path / checkpoint.NAME).exists()
    assert len(Estimator(load_model(tmp_path)).estimate(capture.frame).detections) >= 5
    assert main([*command, "1"]) == 1
    assert "there already" in capsys.readouterr().err
