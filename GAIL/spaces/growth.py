"""Where the actions of a game's earlier version lie in a later one's, which may have more."""

import numpy as np

from GAIL.arrays import Array
from GAIL.spaces.actions import ActionSpec


def action_places(old: ActionSpec, new: ActionSpec) -> Array | None:
    """Return the new column of each old one, or None if one is gone, or is of another kind.

    Keys go by their names. Within one, what was added is taken to come last.
    """
    ends = np.cumsum([leaf.size for leaf in new.leaves])
    later = {x.path: (x, end - x.size) for x, end in zip(new.leaves, ends, strict=True)}
    places: list[int] = []
    for leaf in old.leaves:
        if leaf.path not in later:
            return None
        other, first = later[leaf.path]
        ours, theirs = leaf.choices(), other.choices()
        kept = all(a[0] == b[0] and a[1] <= b[1] for a, b in zip(ours, theirs, strict=False))
        if leaf.size > other.size or bool(ours) != bool(theirs) or not kept:
            return None
        places += range(first, first + leaf.size)
    return np.array(places)
