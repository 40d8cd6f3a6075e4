"""`posecnn inspect`."""

import argparse
import json

import numpy as np
from scipy.spatial.transform import Rotation

from posecnn_ros.files import write_image
from posecnn_ros.geometry.transforms import move, rigid, unit
from posecnn_ros.objects.known import KnownObject
from posecnn_ros.objects.mesh_file import name_of, read_mesh
from posecnn_ros.objects.resting import resting_poses
from posecnn_ros.render.portrait import Line, portrait, sheet

INKS = ((220, 30, 30), (0, 160, 0), (30, 60, 230))
SYMMETRY_INK = (200, 0, 200)
MOST_RESTING = 6


def inspect(args: argparse.Namespace) -> None:
    mesh, units = read_mesh(args.mesh, args.units)
    obj = KnownObject.from_mesh(1, name_of(args.mesh), mesh)
    resting, away = resting_poses(obj), float(np.linalg.norm(obj.centre))
    facts = {
        "units": units,
        "size_m": obj.size.round(6).tolist(),
        "diameter_m": round(obj.diameter, 6),
        "symmetries": len(obj.symmetry.rotations) if obj.symmetry.axis is None else "continuous",
        "centre_m": (obj.centre.round(6) + 0.0).tolist(),
        "painted": mesh.colours is not None,
        "resting": [{"up": (T[2, :3].round(4) + 0.0).tolist(), "share": round(share, 3)} for T, share in resting],
    }
    if args.picture:
        write_image(args.picture, _drawn(obj, resting))
    lines = [
        f"{args.mesh} (in {units}): {obj}",
        f"It is learned in {'its own colours' if facts['painted'] else 'any colour'}. Ways to rest: {len(resting)}.",
        f"Poses are those of the mesh's origin, {1000 * away:.0f} mm from its centre.",
    ]
    print(json.dumps(facts) if args.json else "\n".join(lines))


def _drawn(obj: KnownObject, resting: list[tuple[np.ndarray, float]]) -> np.ndarray:
    """The mesh's axes, at its origin if that is near; its symmetries; and how it rests."""
    near = np.linalg.norm(obj.centre) < obj.diameter
    origin, reach = np.zeros(3) if near else obj.centre, 0.6 * obj.diameter
    axes: list[Line] = [
        (np.array([origin, origin + reach * along]), ink, name)
        for along, ink, name in zip(np.eye(3), INKS, "xyz", strict=True)
    ]
    turns: list[Line] = [
        (obj.centre + np.outer((-reach, reach), axis), SYMMETRY_INK, order) for axis, order in _symmetry_axes(obj)
    ]
    upright = rigid(translation=-np.append(obj.centre[:2], obj.mesh.vertices[:, 2].min()))
    caption = "axes" if near else f"axes; the origin is {1000 * np.linalg.norm(obj.centre):.0f} mm away"
    views = [portrait(obj, upright, axes, caption), portrait(obj, upright, turns, str(obj))]
    for T, share in resting[:MOST_RESTING]:
        height = np.ptp(move(T, obj.mesh.vertices)[:, 2])
        views.append(portrait(obj, T, axes, f"rests so {share:.0%} of the time, {1000 * height:.0f} mm high"))
    return sheet(views)


def _symmetry_axes(obj: KnownObject) -> list[tuple[np.ndarray, str]]:
    """Each axis once, with the number of its turns."""
    found = [] if obj.symmetry.axis is None else [(obj.symmetry.axis, "any")]
    for vector in sorted(Rotation.from_matrix(obj.symmetry.rotations).as_rotvec()[1:], key=lambda v: v @ v):
        if all(abs(unit(vector) @ axis) < 0.99 for axis, _ in found):
            found.append((unit(vector), str(round(2 * np.pi / np.linalg.norm(vector)))))
    return found
