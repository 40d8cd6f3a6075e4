"""Run nodes as child processes, where there is no `ros2 launch`."""

import contextlib
import json
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from typing import Any


@contextlib.contextmanager
def running(
    module: str, parameters: Mapping[str, Any] | None = None, namespace: str = "/", **options: Any
) -> Iterator[subprocess.Popen[Any]]:
    """Start the node that is `module`, and stop it as Ctrl-C would. `options` go to Popen."""
    # ROS reads each value as YAML, of which JSON is a part.
    values = {name: json.dumps(value, default=str, ensure_ascii=False) for name, value in (parameters or {}).items()}
    arguments = [word for name, value in values.items() for word in ("-p", f"{name}:={value}")]
    with subprocess.Popen(
        [sys.executable, "-m", module, "--ros-args", "-r", f"__ns:={namespace}", *arguments], **options
    ) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(15)
            except subprocess.TimeoutExpired:
                process.kill()
