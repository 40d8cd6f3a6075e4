"""The built-in scene: a stack of the default brick, rendered from a fixed seed."""

import itertools

import numpy as np
from numpy.typing import ArrayLike

from posecnn_ros.frame import Frame
from posecnn_ros.geometry.transforms import look_at, rigid, turn
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.render.colour import Body, Material
from posecnn_ros.sources.capture import Capture, still_capture
from posecnn_ros.synthesis import props
from posecnn_ros.synthesis.pictures import Pictures
from posecnn_ros.synthesis.scenes import Shot, Synthesiser, World
from posecnn_ros.synthesis.sensor import stereo_depth

SEED = 3
LAYERS = np.array([(2, 2, 2), (1, 2, 2), (1, 1, 2)])  # bricks in each column


def demo_shot(brick: KnownObject, eye: ArrayLike = (0.3, -0.52, 0.98)) -> Shot:
    """A part-cleared 3x3 unit. The last brick lies loose across the top."""
    rng = np.random.default_rng(SEED)
    pictures, pitch = Pictures.procedural(rng), brick.size + np.array([0.006, 0.006, 0])
    poses = [
        rigid(turn((0, 0, rng.normal(0, 0.005))), pitch * (i - 1, j - 1, layer + 0.5))
        for i, j in itertools.product(range(3), repeat=2)
        for layer in range(LAYERS[i, j])
    ]
    poses.append(rigid(turn((0, 0, 0.6)), pitch * (-0.75, 0.55, 2.5)))
    clay = Material(np.array([0.5, 0.16, 0.08]), texture=3, contrast=0.3, texture_size=0.5)
    bodies = [Body(brick.mesh, T, props.copy_of(rng, clay, 0.08)) for T in poses]
    concrete = Material(np.array([0.3, 0.3, 0.32]), texture=5, contrast=0.4, texture_size=1.5)
    bodies.append(props.block(np.array([20, 20, 0.1]), rigid(translation=(0, 0, -0.05)), concrete))
    T_camera_world = look_at(np.array(eye), np.array([0.0, 0.0, 0.08]))
    return Synthesiser([brick], pictures, rng).photograph(
        World(bodies, [0] * len(poses), brick.diameter), T_camera_world
    )


def as_capture(shot: Shot, number: int = 0) -> Capture:
    """A shot as a D435i would deliver it, with noisy depth."""
    depth = stereo_depth(np.random.default_rng(number), shot.depth, shot.camera)
    return still_capture(0, number, number, Frame(shot.colour, depth, shot.camera), 9.81 * shot.up)
