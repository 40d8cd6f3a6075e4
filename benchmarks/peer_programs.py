"""The peers, which run in an environment of their own: `peer_programs.py TASK IN.npz OUT.npz`."""

import sys
import time
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import open3d
import small_gicp

registration = open3d.pipelines.registration
GATE = 0.015  # metres between paired points
UNIT = 5  # to the metre, for the detector: it merges poses within SAMPLING of these, whatever the size of the model
SAMPLING = 0.08  # of the model; at 0.05 the detector takes many minutes to train on a turned part


def _cloud(points: np.ndarray, normals: np.ndarray | None = None) -> Any:
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    if normals is not None:
        cloud.normals = open3d.utility.Vector3dVector(normals)
    return cloud


def open3d_icp(model: Any, seen: np.ndarray, T: np.ndarray) -> np.ndarray:
    """Point-to-plane, from the readings to the model, whose normals are known."""
    readings, method = _cloud(seen).voxel_down_sample(0.004), registration.TransformationEstimationPointToPlane()
    return np.linalg.inv(registration.registration_icp(readings, model, GATE, np.linalg.inv(T), method).transformation)


def refine(given: Any) -> dict[str, Any]:
    model = _cloud(given["points"], given["normals"])
    target, tree = small_gicp.preprocess_points(given["points"], 0.003)

    def gicp(seen: np.ndarray, T: np.ndarray) -> np.ndarray:
        source = small_gicp.preprocess_points(seen, 0.004, num_threads=2)[0]
        found = small_gicp.align(
            target, source, tree, np.linalg.inv(T), max_correspondence_distance=GATE, num_threads=2
        )
        return np.linalg.inv(found.T_target_source)

    peers: dict[str, Callable[..., np.ndarray]] = {"Open3D": lambda *a: open3d_icp(model, *a), "small_gicp": gicp}
    results, crops = dict[str, Any](), np.split(given["seen"], given["ends"][:-1])
    for name, peer in peers.items():
        poses, seconds = [], []
        for seen, T in zip(crops, given["starts"], strict=True):
            began = time.perf_counter()
            poses.append(peer(seen, T))
            seconds.append(time.perf_counter() - began)
        results |= {name: poses, f"{name} seconds": seconds}
    return results


def match(given: Any) -> dict[str, Any]:
    """Point-pair features on what is left once the table is removed, then ICP on the best distinct poses."""
    model, diameter, rows, seconds = _cloud(given["points"], given["normals"]), float(given["diameter"]), [], []
    detector = vars(cv2)["ppf_match_3d"].PPF3DDetector(SAMPLING, 0.05)
    detector.trainModel(np.hstack([UNIT * given["points"], given["normals"]]).astype(np.float32))
    for frame, seen in enumerate(np.split(given["seen"], given["ends"][:-1])):
        began, scene = time.perf_counter(), _cloud(seen).voxel_down_sample(0.004)
        scene = scene.select_by_index(scene.segment_plane(0.008, 3, 300)[1], invert=True)
        scene.estimate_normals(open3d.geometry.KDTreeSearchParamHybrid(0.012, 30))
        scene.orient_normals_towards_camera_location()
        points, kept = np.asarray(scene.points), list[np.ndarray]()
        pairs = np.hstack([UNIT * points, np.asarray(scene.normals)]).astype(np.float32)
        # Its sampling step is a share of the scene's size, and must come to the model's.
        for pose in detector.match(pairs, 1 / 10, SAMPLING * diameter / np.ptp(points, axis=0).max())[:150]:
            T = pose.pose.copy()
            T[:3, 3] /= UNIT
            near = points[np.linalg.norm(points - T[:3, 3], axis=1) < 0.6 * diameter]
            if len(near) > 50:
                T = open3d_icp(model, near, T)
                fit = registration.evaluate_registration(_cloud(near), model, 0.004, np.linalg.inv(T))
                kept.append(np.array([frame, len(fit.correspondence_set) * fit.fitness, *T.ravel()]))
        best = list[np.ndarray]()
        for row in sorted(kept, key=lambda row: -row[1]):
            if all(np.linalg.norm((row - other)[5:14:4]) > 0.4 * diameter for other in best):
                best.append(row)
        rows += best
        seconds.append(time.perf_counter() - began)
    return {"rows": rows, "seconds": seconds}


if __name__ == "__main__":
    task, source, result = sys.argv[1:]
    np.savez(result, **{"refine": refine, "match": match}[task](dict(np.load(source))))
