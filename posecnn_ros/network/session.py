"""ONNX Runtime, set up so that it shares the cores and reports to no one."""

import os
from pathlib import Path

from posecnn_ros.errors import InputError
from posecnn_ros.files import reading

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as the library loads
import onnxruntime


def open_session(path: Path, threads: int, device: str = "cpu") -> onnxruntime.InferenceSession:
    options, provider = onnxruntime.SessionOptions(), f"{device.upper()}ExecutionProvider"
    if provider not in onnxruntime.get_available_providers():
        raise InputError("device cuda needs the package onnxruntime-gpu in place of onnxruntime")
    options.intra_op_num_threads = threads
    # Threads that spin on after a run would take the cores from the refinement.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # TF32 would change the results, and a search for the best kernel would stall each new size of picture.
    tuning = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"} if device == "cuda" else {}
    with reading(path, "the network"):
        # The graph names its weights' file, which must lie beside the graph itself and not beside a link to it.
        session = onnxruntime.InferenceSession(path.resolve(), options, [(provider, tuning)])
    if provider not in session.get_providers():  # the library falls back to the CPU by itself
        raise InputError("device cuda did not start; ONNX Runtime's message above names what is missing")
    return session
