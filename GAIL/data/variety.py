"""Measures of how a player's actions vary. Rows are in order, and `follows` links them."""

import numpy as np

from GAIL.arrays import Array

_FORK_STEPS = 8
_PARTED = 3.0
"""Two episodes have parted once they are this many usual steps from each other."""
_MOST_ROWS = 3000


def covariance(values: Array, follows: Array, lag: int) -> float:
    """Return the mean product of values that are `lag` steps apart in one episode."""
    episode = np.cumsum(~follows)
    same = episode[lag:] == episode[:-lag]
    return float((values[lag:] * values[:-lag])[same].mean()) if same.any() else 0.0


def steady_steps(actions: Array, follows: Array, most: int) -> int:
    """Return for how many steps a standardised action keeps half of its correlation."""
    centred = actions - actions.mean(axis=0)
    half = np.square(centred).mean() / 2
    return next((lag for lag in range(1, most) if covariance(centred, follows, lag) < half), most)


def forking_share(x: Array, misses: Array, follows: Array) -> float:
    """Return the share of the error that lies where episodes meet, and then part ways.

    `misses` is what a network cannot explain of each action, in standard deviations. A fork must
    stand out from the usual miss, since noise parts episodes too.
    """
    x = x[:_MOST_ROWS]
    episode = np.cumsum(~follows[:_MOST_ROWS])
    moves = np.linalg.norm(np.diff(x, axis=0), axis=1)[np.diff(episode) == 0]
    if not moves.any():
        return 0.0
    step = np.median(moves[moves > 0])
    squares = np.square(x).sum(axis=1)
    gaps = squares[:, None] + squares - 2 * x @ x.T
    ours, theirs = np.nonzero((gaps < step**2) & (episode[:, None] != episode))
    last = np.searchsorted(episode, episode, side="right") - 1
    parted = np.zeros(len(ours), bool)
    for lag in range(1, _FORK_STEPS + 1):
        later = np.minimum(np.arange(len(x)) + lag, last)
        parted |= gaps[later[ours], later[theirs]] > (_PARTED * step) ** 2
    at = np.flatnonzero(parted)
    least = np.maximum(1, 8 * np.median(np.abs(misses), axis=0))
    differ = (np.abs(misses[ours[at]] - misses[theirs[at]]) > least).any(axis=1)
    forks = np.bincount(ours[at[differ]], minlength=len(x))
    forking = (forks >= 2) & (forks >= np.bincount(ours, minlength=len(x)) / 4)
    errors = np.square(misses[:_MOST_ROWS]).sum(axis=1)
    return float(errors[forking].sum() / errors.sum()) if forking.any() else 0.0
