"""Masks as COCO and YOLO take them."""

from typing import Any

import cv2
import numpy as np


def run_lengths(mask: np.ndarray) -> dict[str, Any]:
    """COCO's uncompressed form: runs down the columns, beginning with one of zeros."""
    changes = np.flatnonzero(np.diff(cv2.transpose(mask.view(np.uint8)).ravel(), prepend=np.uint8(0)))
    return {"size": list(mask.shape), "counts": np.diff([0, *changes, mask.size]).tolist()}


def annotation(image_id: int, category_id: int, mask: np.ndarray) -> dict[str, Any]:
    """All but its id. `mask` is bool or uint8."""
    shape = {"bbox": list(cv2.boundingRect(mask.view(np.uint8))), "area": int(np.count_nonzero(mask)), "iscrowd": 0}
    return {"image_id": image_id, "category_id": category_id, **shape, "segmentation": run_lengths(mask)}


def document(categories: dict[str, int], images: list[dict[str, Any]], annotations: list[dict[str, Any]]) -> Any:
    return {
        "info": {},
        "categories": [{"id": number, "name": name, "supercategory": "object"} for name, number in categories.items()],
        "images": images,
        "annotations": [{"id": number, **each} for number, each in enumerate(annotations, 1)],
    }


def yolo_line(label: int, entry: dict[str, Any]) -> str:
    """An annotation's box as its centre and sides, in shares of the picture. Labels count from 0."""
    (left, top, width, height), (rows, columns) = entry["bbox"], entry["segmentation"]["size"]
    shares = np.array([left + width / 2, top + height / 2, width, height]) / (columns, rows, columns, rows)
    return f"{label} {' '.join(f'{share:.6f}' for share in shares)}\n"
