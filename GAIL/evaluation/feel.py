"""How the controls move."""

import numpy as np

from GAIL.arrays import Array
from GAIL.data.episodes import Episodes


def hold_lengths(episodes: Episodes, branches: int) -> Array:
    """Return the steps between each change of a discrete action and its next."""
    keys = (episodes.actions[at, i] for at in episodes.episode_slices() for i in range(branches))
    return np.concatenate([np.zeros(0, int), *(np.diff(np.flatnonzero(np.diff(x))) for x in keys)])
