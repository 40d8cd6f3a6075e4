"""What the benchmarks share."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Rows = Iterator[tuple[str, dict[str, Any]]]
CUPS = Path(__file__).parent / "models" / "cups"


def output(program: str, *arguments: object) -> Any:
    """Run a program of this environment as a user would, and parse the JSON that it prints, if any."""
    command = [str(Path(sys.executable).with_name(program)), *map(str, arguments)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout or "null")
