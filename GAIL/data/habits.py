"""What people do and policies should not: they stop to think."""

import numpy as np

from GAIL.arrays import Array, take
from GAIL.data.memory import GAILMem
from GAIL.data.pack import Pack
from GAIL.data.record import End

STILL = 1e-5
"""A value stands still if it moves by less than this share of its range."""
CHANGED = 1e-3
"""The same for an action that is another one."""
LOOK_BACK = 16
"""An observation is a repeat if it was among this many before it."""


def pauses(episodes: GAILMem) -> Array:
    """Mark the rows in which the world stood still until the player did something else.

    Where it moves on by itself, under the same action, the player was waiting for that. Those rows
    are no pause, and nor are those in which an episode runs out.
    """
    still = _same_as_earlier(episodes, 1)[1:]
    actions = episodes.actions
    least_change = CHANGED * np.ptp(actions, axis=0)
    ran_out = np.flatnonzero(episodes.dones)[episodes.endings()["ends"] != End.TERMINATED]
    paused = np.zeros(len(episodes), bool)
    edges = np.flatnonzero(np.diff(still, prepend=False, append=False))
    for first, after in edges.reshape(-1, 2):
        paused[first:after] = (np.abs(actions[after] - actions[after - 1]) > least_change).any()
    for first, after in edges.reshape(-1, 2)[np.isin(edges[1::2], ran_out)]:
        paused[first:after] = False
    return paused


def without(episodes: GAILMem, rows: Array) -> GAILMem:
    """Leave out the marked rows, none of which ends an episode."""
    pack = episodes.pack()
    return GAILMem.from_pack(Pack(take(pack.rows, ~rows), pack.endings, pack.record))


def longest_repetition(episodes: GAILMem) -> int:
    """Return the height that a count reaches, which rises at each repeat and falls otherwise."""
    repeats = np.any([_same_as_earlier(episodes, lag + 1) for lag in range(LOOK_BACK)], axis=0)
    totals = (np.cumsum([0, *(2 * repeats[at] - 1)]) for at in episodes.episode_slices())
    return max(int((total - np.minimum.accumulate(total)).max()) for total in totals)


def _same_as_earlier(episodes: GAILMem, lag: int) -> Array:
    """Mark the rows that show what the row `lag` steps before showed, in the same episode."""
    episode = np.cumsum(episodes.dones) - episodes.dones
    rows = lag + np.flatnonzero(episode[lag:] == episode[:-lag])
    shown = episodes.observations() | {"masks": episodes.columns().get("action_masks", episode)}
    for column in shown.values():
        if column.dtype.kind == "f":
            moved = np.abs(column[rows] - column[rows - lag]) > STILL * np.ptp(column, axis=0)
            rows = rows[~moved.any(axis=1)]
        else:  # Row by row, so that images are not copied.
            rows = rows[[np.array_equal(column[row], column[row - lag]) for row in rows]]
    return np.isin(np.arange(len(episodes)), rows)
