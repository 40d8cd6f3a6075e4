import subprocess
import sys
from pathlib import Path

import cv2


def test_the_demo_ranks_a_stack_clears_another_over_ros_and_ends(tmp_path):
    command = [Path(sys.executable).with_name("jenga"), "demo", "--out", tmp_path]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=900, check=True).stdout
    assert "   1  brick" in printed
    assert "placed 3 of 3" in printed
    assert cv2.imread(str(tmp_path / "demo.png")).shape == (480, 640, 3)
    assert cv2.VideoCapture(str(tmp_path / "demo.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) > 50
