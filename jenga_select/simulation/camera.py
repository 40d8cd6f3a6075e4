"""The simulated D435i, with the errors of a real one, and a second camera that films the cell."""

from dataclasses import replace

import numpy as np

from jenga_select.arm.cell import Cell
from jenga_select.boxes import pose_of
from jenga_select.simulation.sheet import with_sheet
from posecnn_ros.frame import Frame
from posecnn_ros.geometry.camera import T_LINK_OPTICAL, Camera
from posecnn_ros.geometry.transforms import invert, look_at, rigid, turn, unit
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.render.colour import Body, Material, render_colour
from posecnn_ros.sources.capture import ImuSample
from posecnn_ros.synthesis import props
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.synthesis.scenes import CAMERA
from posecnn_ros.synthesis.sensor import add_noise, expose, stereo_depth

HAND_EYE_SHIFT, HAND_EYE_TURN = 0.001, np.radians(0.2)
ROUGH = 10  # times those, for a mounting measured with a ruler
IMU_BIAS = np.radians((2, 3))
FILM = Camera(470.0, 470.0, 239.5, 179.5, 480, 360)


class SimulatedCamera:
    def __init__(self, rng: np.random.Generator, cell: Cell, obj: KnownObject, count: int, board: bool) -> None:
        """With the `board` on the first object, the cell is not yet calibrated."""
        self._rng, self._obj, self._textures = rng, obj, Pictures.procedural(rng).textures
        shift, twist = unit(rng.normal(size=(2, 3)))
        error = rigid(turn(HAND_EYE_TURN * ROUGH**board * twist), HAND_EYE_SHIFT * ROUGH**board * shift)
        self._board = board
        self.T_flange_camera = cell.T_flange_camera_link @ error @ T_LINK_OPTICAL
        # About an axis across the view, so that all of it shows while the camera looks down.
        self._imu_error = rng.uniform(0.97, 1.03) * turn(rng.uniform(*IMU_BIAS) * unit([*rng.normal(size=2), 0]))
        self._history: list[tuple[float, np.ndarray]] = []

        stuff = props.grainy(rng, props.any_colour(rng), obj.diameter)
        self._materials = [props.copy_of(rng, stuff, 0.08) for _ in range(count)]
        concrete = props.grainy(rng, props.any_colour(rng), 2 * obj.diameter)
        self._floor = props.block(np.array([40, 40, 0.1]), rigid(translation=(0, 0, cell.floor - 0.05)), concrete)
        self._lighting = props.lighting(rng, (cell.region.low + cell.region.high) / 2, 0.75)
        self._exposure = rng.uniform(0.5, 0.9)

    def _bodies(self, boxes: np.ndarray) -> list[Body]:
        poses = boxes @ invert(self._obj.T_object_box)
        return [self._floor, *(Body(self._obj.mesh, *each) for each in zip(poses, self._materials, strict=True))]

    def frame(self, T_base_flange: np.ndarray, boxes: np.ndarray) -> Frame:
        T_camera_base = invert(T_base_flange @ self.T_flange_camera)
        seen = render_colour(self._bodies(boxes), self._lighting, self._textures, CAMERA, T_camera_base)
        radiance = seen.radiance
        if self._board:
            T_base_sheet = rigid(np.diag([1, -1, -1]), boxes[0, :3, 3] + (0, 0, self._obj.size[2] / 2))
            radiance = with_sheet(radiance, CAMERA, T_camera_base @ T_base_sheet)
        colour = add_noise(self._rng, expose(radiance, self._exposure), 0.03)
        return Frame(colour, stereo_depth(self._rng, seen.depth, CAMERA), CAMERA)

    def imu(self, time: float, T_base_flange: np.ndarray) -> ImuSample:
        """In the optical frame. Motion comes from the last three poses, which must be evenly spaced."""
        T = T_base_flange @ self.T_flange_camera
        self._history = [*(self._history[-2:] or [(time - 2, T), (time - 1, T)]), (time, T)]
        (_, oldest), (before, last), _ = self._history
        acceleration = (T - 2 * last + oldest)[:3, 3] / (time - before) ** 2
        step = last[:3, :3].T @ T[:3, :3]
        rate = (step - step.T)[(2, 0, 1), (1, 2, 0)] / (2 * (time - before))
        noise = self._rng.normal(size=(2, 3)) * [[0.015], [0.002]]
        return ImuSample(
            time, self._imu_error @ T[:3, :3].T @ (acceleration + np.array([0, 0, 9.81])) + noise[0], rate + noise[1]
        )

    def film(self, boxes: np.ndarray, robot: np.ndarray) -> np.ndarray:
        """The cell from outside. `robot` is the boxes of the arm and its tool."""
        paints = [Material(np.array(colour)) for colour in ((0.02, 0.1, 0.55), (0.6, 0.6, 0.62))]
        parts = [props.block(2 * each[3, :3], pose_of(each), paints[i % 2]) for i, each in enumerate(robot)]
        middle = np.array([0.55, 0.3, 0.15])
        lighting = replace(self._lighting, centre=middle, radius=1.5, softness=self._lighting.softness / 3)
        T_camera_base = look_at(np.array([2.7, 1.6, 1.3]), middle)
        return expose(
            render_colour(self._bodies(boxes) + parts, lighting, self._textures, FILM, T_camera_base).radiance, 0.6
        )
