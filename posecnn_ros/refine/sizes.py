"""Colour gives an object's distance in its own diameters, and depth gives it in metres. Together they measure it."""

import numpy as np

from posecnn_ros.network.runtime import Proposal
from posecnn_ros.objects.families import Family, Member
from posecnn_ros.refine.inputs import Images

DOUBT = 0.2  # in the log of a size so measured
SURE = 0.9  # a proposal's certainty from which its size is believed
USUAL = (0.4, 40.0)  # diameters from the camera, between which most of a scene lies
_GRID = np.s_[3::6, 3::6]


def measured_diameter(images: Images, index: int, proposal: Proposal, family: Family) -> float:
    """Not a number if there are no readings."""
    readings, first = images.depth[_GRID][images.owners[_GRID] == index], family[0].obj
    if not (readings > 0).any():
        return np.nan
    return float(np.median(readings[readings > 0]) * first.diameter / (proposal.centre[2] - first.size[2] / 2))


def likely_members(images: Images, index: int, proposal: Proposal, family: Family) -> list[Member]:
    """Those of about the measured size. With no depth, one of several could only be guessed, so there are none."""
    if len(family) == 1:
        return family
    diameter = measured_diameter(images, index, proposal, family)
    return [member for member in family if abs(np.log(diameter / member.obj.diameter)) < DOUBT]


def size_problem(images: Images, proposals: list[Proposal], families: list[Family]) -> str:
    """For a frame that gave no pose: whether a wrong unit, in the mesh or in the depth, would explain that."""
    readings, advice = images.depth[_GRID][images.depth[_GRID] > 0], "check the units of the mesh and of the depth"
    ratios = []
    for index, proposal in enumerate(proposals):
        if proposal.label < len(families) and proposal.certainty > SURE:
            diameter = measured_diameter(images, index, proposal, families[proposal.label])
            ratios.append(
                min((diameter / m.obj.diameter for m in families[proposal.label]), key=lambda r: abs(np.log(r)))
            )
    if (ratios := [ratio for ratio in ratios if np.isfinite(ratio)]) and abs(np.log(np.median(ratios))) > DOUBT:
        return f"by the depth, what looks like the object is {np.median(ratios):.2g} times its size; if it is, {advice}"
    diameters = [member.obj.diameter for family in families for member in family]
    if len(readings) and diameters and not USUAL[0] * min(diameters) < np.median(readings) < USUAL[1] * max(diameters):
        return f"the scene is {np.median(readings):.3g} m away, and the object {max(diameters):.3g} m across; {advice}"
    return ""
