"""Why an object is not a target."""

from enum import Enum


class Reason(str, Enum):
    UNJUDGED = "unjudged"  # there is no gravity, or no transform, for the frame
    OUTSIDE = "outside"  # the region of interest
    DOUBTFUL = "doubtful"
    HIDDEN = "hidden"
    CLASHING = "clashing"
    FLOATING = "floating"
    COVERED = "covered"
    TILTED = "tilted"
    BLOCKED = "blocked"
    LOW = "low"
