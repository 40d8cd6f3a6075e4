import ctypes
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from posecnn_ros.estimator import Estimator
from posecnn_ros.nodes.isolation import private_ros
from posecnn_ros.objects.model import load_model
from posecnn_ros.synthesis.demo import as_capture, demo_shot

CLONE_NEWNET = 0x40000000
LONGEST = [f"test_{name}" for name in ("arm_node", "shift", "demo", "calibration", "training", "nodes", "simulation")]


def pytest_collection_modifyitems(items):
    """The long files go first, so that both workers finish together."""
    items.sort(key=lambda item: (*LONGEST, item.path.stem).index(item.path.stem))


def pytest_configure():
    """No test may reach a real cell: a private ROS domain, and a private network too where that is allowed."""
    os.environ.update(private_ros("test"))
    if worker := os.environ.get("PYTEST_XDIST_WORKER"):
        os.environ["ROS_DOMAIN_ID"] = str(60 + int(worker.removeprefix("gw")))
        os.environ["OMP_NUM_THREADS"] = "1"
    if ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def model():
    return load_model()


@pytest.fixture(scope="session")
def brick(model):
    return model.objects[0]


@pytest.fixture(scope="session")
def estimator(model):
    estimator = Estimator(model)
    estimator.warm_up()
    return estimator


@pytest.fixture(scope="session")
def shot(brick):
    return demo_shot(brick)


@pytest.fixture(scope="session")
def capture(shot):
    return as_capture(shot)


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the test sets are not in ../shared")
    return folder


@pytest.fixture
def node():
    """A plain rclpy node in the test's own process."""
    import rclpy

    rclpy.init()
    made = rclpy.create_node("test")
    yield made
    made.destroy_node()
    rclpy.shutdown()
