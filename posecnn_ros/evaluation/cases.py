"""Set results beside the truth, frame by frame and object by object."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from posecnn_ros.errors import FileError, InputError
from posecnn_ros.evaluation.reference import Reference, load_reference
from posecnn_ros.files import read_json, reading
from posecnn_ros.sources.inputs import meshes_of, stored_frames
from posecnn_ros.sources.results import Result
from posecnn_ros.sources.stored import StoredFrame, Truth

TARGETS = "test_targets_bop19.json"
LEAST_VISIBLE = 0.1


class Case(NamedTuple):
    frame: StoredFrame
    obj_id: int
    reference: Reference
    found: list[np.ndarray]  # T_camera_object, the best score first
    truths: list[Truth]  # the most visible first
    wanted: int  # how many of those must be found


class LabelledSet:
    """A dataset's test split, or the split or scene that `folder` is."""

    def __init__(self, folder: Path) -> None:
        self.frames = stored_frames(folder, "test")
        if (models := meshes_of(folder)) is None:
            raise FileError(folder, "the dataset has no models folder")
        self._folder, self._reference = folder, cache(partial(load_reference, models.parent))
        self._wanted, listed = None, models.parent / TARGETS
        splits = folder.resolve().relative_to(models.parent.resolve()).parts
        if listed.exists() and (not splits or splits[0].startswith("test")):
            with reading(listed, "the targets"):
                self._wanted = {(t["scene_id"], t["im_id"], t["obj_id"]): t["inst_count"] for t in read_json(listed)}

    def cases(self, results: Sequence[Result]) -> list[Case]:
        """The instances that count are BOP's targets if the set lists any, or else those that are 10% visible."""
        found = defaultdict(list)
        for result in sorted(results, key=lambda result: -result.score):
            found[result[:3]].append(result.T_camera_object)
        cases = []
        for frame in self.frames:
            truths = sorted(frame.truths(), key=lambda truth: -truth.visible)
            for obj_id in sorted({truth.obj_id for truth in truths}):
                key, own = (frame.scene_id, frame.im_id, obj_id), [each for each in truths if each.obj_id == obj_id]
                count = self._wanted.get(key, 0) if self._wanted else sum(t.visible >= LEAST_VISIBLE for t in own)
                if count:
                    cases.append(Case(frame, obj_id, self._reference(obj_id), found.get(key, []), own, count))
        if not cases:
            raise FileError(self._folder, "no frame holds an object that counts")
        if results:
            _check_belong(cases)
        return cases


def _check_belong(cases: list[Case]) -> None:
    """A score of zero would not say why."""
    ratios = [case.found[0][2, 3] / case.truths[0].T_camera_object[2, 3] for case in cases if case.found]
    if not ratios:
        raise InputError("no result has the scene_id, im_id and obj_id of an object in the dataset")
    if abs(np.median(ratios)) < 0.02:
        raise InputError("the results are far nearer than the objects: t must be in millimetres, not metres")
