"""What must outlive the process: the places taken, what is held, and whether work was cut short."""

import json
from pathlib import Path

import numpy as np

from jenga_select.arm.planner import Load
from posecnn_ros.files import check_format, read_json, reading, write_file

FORMAT = 1


class Journal:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        self.placed, self.fault = 0, ""
        self.load: Load | None = None
        if path and path.exists():
            with reading(path, "the arm's journal"):
                saved = read_json(path)
                check_format(saved, FORMAT)
                self.placed, self.fault = int(saved["placed"]), str(saved["fault"])
                if load := saved["load"]:
                    self.load = Load(np.array(load["box"], float).reshape(4, 4), load["width"], load["slot"])

    def save(self) -> None:
        if self._path:
            load = self.load and self.load._asdict() | {"box": self.load.box.tolist()}
            content = {"format": FORMAT, "placed": self.placed, "fault": self.fault, "load": load}
            write_file(self._path, json.dumps(content).encode())
