"""ONNX Runtime, set up so that it shares the cores and reports to no one."""

import os
from pathlib import Path

from posecnn_ros.files import reading

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as the library loads
import onnxruntime


def open_session(path: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Threads that spin on after a run would take the cores from the refinement.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    with reading(path, "the network"):
        # The graph names its weights' file, which must lie beside the graph itself and not beside a link to it.
        return onnxruntime.InferenceSession(path.resolve(), options, ["CPUExecutionProvider"])
