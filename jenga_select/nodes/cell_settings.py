"""The parameter by which the selector and the arm share one cell file."""

from dataclasses import dataclass
from pathlib import Path

from jenga_select.arm.cell import Cell, read_cell
from jenga_select.simulation.setup import Setup
from posecnn_ros.errors import InputError
from posecnn_ros.nodes.scene_messages import ModelSettings
from posecnn_ros.objects.model import Model
from posecnn_ros.settings import setting


@dataclass(frozen=True, kw_only=True)
class CellSettings(ModelSettings):
    cell: str = setting("", "A cell file, or 'simulated' for sim_node's.")
    calibration: str = setting("", "A file that `jenga calibrate` wrote, in place of any that the cell file names.")
    gripper: str = setting("", "A gripper's name or kind; empty takes the first that fits. A cell file overrides it.")

    def load_cell(self, model: Model, default: str = "") -> Cell | None:
        source = self.cell or default
        if not source:
            if self.calibration:
                raise InputError("a calibration needs a cell")
            return None
        if source == "simulated":
            cell = Setup(model, self.gripper).cell
        else:
            cell = read_cell(Path(source).expanduser(), calibrated=not self.calibration)
        return cell.calibrated(Path(self.calibration).expanduser()) if self.calibration else cell
