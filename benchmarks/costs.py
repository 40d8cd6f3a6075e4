"""Starting up, feeding the optimiser, and the other things that users wait for, small and ten times larger."""

import itertools
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import trimesh
from common import Rows, milliseconds, output
from posecnn_jenga.srv import RefinePose
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header
from through_ros import CAMERA, POSECNN, listening, wait

from jenga_select.arm.planner import Planner
from jenga_select.arm.views import Offer, View, object_boxes
from jenga_select.simulation.cell import HOME
from jenga_select.simulation.setup import Setup
from posecnn_ros.frame import Detection
from posecnn_ros.geometry.transforms import rigid, turn
from posecnn_ros.network.posecnn import PoseCNN
from posecnn_ros.nodes.names import CAMERA_INFO
from posecnn_ros.nodes.processes import running
from posecnn_ros.nodes.scene_messages import to_detections
from posecnn_ros.objects.model import load_model
from posecnn_ros.sources.inputs import read_captures
from posecnn_ros.synthesis.demo import demo_shot
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.training.batches import POOL, Batches, Step
from posecnn_ros.training.learner import Learner
from posecnn_ros.training.trainer import PORTIONS

STEPS = 12


def measure(shared: Path) -> Rows:
    for part in (start, synthesis, commands, many_objects, planning, in_ros):
        yield from part(shared)


def _seconds(program: str, *arguments: object) -> float:
    return round(milliseconds(lambda: output(program, *arguments, parse=False)) / 1000, 2)


def _median(work: Callable[[], object], times: int = 7) -> float:
    return round(float(np.median([milliseconds(work) for _ in range(times)])), 1)


def start(shared: Path) -> Rows:
    picture = shared / "data/stacks/test/000001/rgb/000001.jpg"
    with tempfile.TemporaryDirectory() as folder:
        for program, command in (("posecnn", "predict"), ("jenga", "rank")):
            first = _median(partial(output, program, command, picture, "--out", f"{folder}/out.csv"), 3)
            helped = _median(partial(output, program, "--help", parse=False))
            yield f"{program} {command}, one picture", {"ms": round(first), "help_ms": round(helped)}


def synthesis(shared: Path) -> Rows:
    model, rng = load_model(), np.random.default_rng(0)
    learner = Learner(model.shapes, PoseCNN(1), "pose")
    learner.adopt({}, same_objects=False)
    stream = iter(Batches(model, Pictures.with_photos(rng), [0], PORTIONS["cpu"], learner.planes))
    cached = itertools.cycle(list(itertools.islice(stream, POOL // 4 - 4, POOL // 4)))  # once the pool is full
    learner.learn(next(cached), 0.01)

    def step(batches: Iterator[Step]) -> None:
        learner.learn(next(batches), 0.01)

    times = [[milliseconds(partial(step, batches)) for batches in (stream, cached)] for _ in range(STEPS)]
    fresh, ready = np.mean(times, axis=0)
    yield "a training step", {"ms": round(fresh), "cached_ms": round(ready), "share": round(ready / fresh, 2)}


def commands(shared: Path) -> Rows:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for images in (10, 100):
            data, poses = folder / f"set{images}", folder / "poses.csv"
            written = _seconds("jenga", "dataset", "--out", data, "--split", "test", "--images", images)
            output("posecnn", "predict", data, "--out", poses)
            scored = {program: _seconds(program, "evaluate", data, poses) for program in ("posecnn", "jenga")}
            yield f"{images} images, seconds", {"dataset": written} | {f"{k} evaluate": v for k, v in scored.items()}
        for subdivisions in (6, 8):
            ball = trimesh.creation.icosphere(subdivisions)
            ball.apply_scale((50, 35, 20)).export(folder / "ball.stl")
            yield (
                f"inspect {len(ball.faces)} triangles",
                {"seconds": _seconds("posecnn", "inspect", folder / "ball.stl")},
            )


def many_objects(shared: Path) -> Rows:
    """Barely trained, which does for the time to start and for the networks, but finds nothing to align."""
    with tempfile.TemporaryDirectory() as name:
        for count in (2, 21):
            boxes = [f"box:250x{220 - 22 * (n // 3)}x{10 + 25 * (n % 3)}" for n in range(count)]
            model, out = Path(name) / str(count), ("--out", f"{name}/out.csv")
            trained = _seconds("posecnn", "train", *boxes, "--out", model, "--minutes", 0.1)
            one, five = (
                _seconds("jenga", "rank", shared / "data/stacks/test/000001" / part, "--model", model, *out)
                for part in ("rgb/000001.jpg", "")
            )
            yield f"a model of {count} objects, seconds", {"train 6 s": trained, "rank one": one, "rank five": five}


def planning(shared: Path) -> Rows:
    setup = Setup(model := load_model(), "")
    brick, planner, cell = model.objects[0], Planner(setup.arm, setup.cell, setup.gripper), setup.cell
    corner = np.append((cell.region.low + cell.region.high)[:2] / 2 - 0.15, cell.region.low[2] + brick.size[2] / 2)
    for count in (4, 40):
        poses = [
            rigid(None, corner + np.add(brick.size, (0.005, 0.005, 0)) * (n % 2, n // 2 % 5, n // 10))
            for n in range(count)
        ]
        offer = Offer(count - 1, poses[-1] @ rigid(turn((np.pi, 0, 0)), (0, 0, 0.0155)), 0.11, 1.0)
        points = np.concatenate([brick.surface[: 2000 // count] + T[:3, 3] for T in poses])
        view = View(0, "", [offer], object_boxes([(brick, T) for T in poses]), {}, points, np.array([0, 0, 1.0]))
        yield f"planning a pick among {count}", {"ms": _median(partial(planner.pick, HOME, offer, [view], 0))}


def in_ros(shared: Path) -> Rows:
    brick = load_model().objects[0]
    with listening() as node, running(POSECNN), tempfile.TemporaryDirectory() as name:
        service = node.create_client(RefinePose, "posecnn/refine_pose")
        frames_seen = list[bytes]()
        node.create_subscription(CameraInfo, CAMERA_INFO, frames_seen.append, 1, raw=True)
        wait(node, service.service_is_ready)
        for seconds in (1, 10):
            bag = Path(name) / f"bag{seconds}"
            with running(CAMERA, {"source": "demo", "hold": 3600, "record": bag}):
                frames_seen.clear()
                wait(node, lambda: frames_seen)
                node.listen(seconds)
            frames = sum(1 for _ in read_captures(bag))
            yield f"a bag of {frames} frames", {"seconds": _seconds("jenga", "rank", bag, "--out", f"{name}/out.csv")}

        def call(request: RefinePose.Request) -> None:
            reply = service.call_async(request)
            while not reply.done():
                node.listen(0.0005)
            assert reply.result().success

        poses = itertools.cycle(rigid(None, (0.006, 0.006, 0.006)) @ demo_shot(brick).T_camera_object[-1:])
        for count in (1, 10, 100):
            guesses = to_detections(Header(), [Detection(brick, next(poses), 1) for _ in range(count)])
            yield (
                f"the ICP service, {count} poses",
                {"ms": _median(partial(call, RefinePose.Request(detections=guesses)))},
            )
