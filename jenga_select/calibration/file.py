"""The calibration file."""

from dataclasses import MISSING, dataclass, fields, replace
from pathlib import Path

from posecnn_ros.files import reading, write_file
from posecnn_ros.geometry.transforms import turn
from posecnn_ros.settings import Settings, read_yaml, setting
from posecnn_ros.sources.capture import ImuSample

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Calibration(Settings):
    format: int = setting(MISSING, "The version of this file's format.", (FORMAT, FORMAT))
    camera_pose: tuple[float, ...] = setting(
        MISSING, "Of camera_link in tool0: x, y, z, qx, qy, qz, qw.", (-1, 1), length=7
    )
    imu_bias: tuple[float, ...] = setting((0.0, 0.0, 0.0), "Taken off the accelerometer's m/s^2.", (-2, 2), length=3)
    imu_gain: float = setting(1.0, "What it then reads for one.", (0.8, 1.2))
    imu_rotation: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0), "A rotation vector that turns that into the frame it claims.", (-0.3, 0.3), length=3
    )
    poses: int = setting(0, "From which the board was seen.")
    square_mm: float = setting(0.0, "The printed squares' side, as the arm's moves measure it.")
    residual_pixels: float = setting(0.0, "The root mean square of the reprojection error.")
    position_doubt_mm: float = setting(0.0, "One standard deviation of the camera's position.")
    imu_residual_degrees: float = setting(0.0, "The root mean square of the corrected gravity's error.")

    def corrected(self, sample: ImuSample) -> ImuSample:
        return replace(
            sample, acceleration=turn(self.imu_rotation) @ (sample.acceleration - self.imu_bias) / self.imu_gain
        )

    def __str__(self) -> str:
        def plain(value: float | tuple[float, ...]) -> str:
            return f"[{', '.join(f'{each:.6f}' for each in value)}]" if isinstance(value, tuple) else str(value)

        return "".join(f"# {f.metadata['about']}\n{f.name}: {plain(getattr(self, f.name))}\n" for f in fields(self))


def read_calibration(path: Path) -> Calibration:
    values = read_yaml(path)
    with reading(path, "the calibration"):
        return Calibration.from_mapping(values)


def write_calibration(path: Path, calibration: Calibration) -> None:
    write_file(path, str(calibration).encode())
