"""What the demonstrations show of the player's return, for a policy to be compared with."""

from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array
from GAIL.data.episodes import Episodes, corrected_rows
from GAIL.data.normalisation import standard_units
from GAIL.data.record import NO_SEED, End

_MOST_ROWS = 4096


class Reference(NamedTuple):
    """The player's episodes that can stand beside a policy's."""

    returns: Array
    """Empty where the rewards are not known."""
    length: float
    horizon: int | None
    """Both sides count only so many steps of an episode."""
    is_partial: bool
    """The recordings were stopped, so they are cut at the horizon too."""
    is_unmarked: bool
    """A file marked no ends, so each `episode` may be a part of one, or several."""

    @property
    def mean_return(self) -> float | None:
        return float(self.returns.mean()) if len(self.returns) else None


def reference_of(demos: Episodes, max_steps: int | None = None) -> Reference:
    """Take fitted episodes, and the most steps that the policy's may have.

    Whole episodes are used alone if they hold half of the rows. Otherwise all are compared over
    as many steps as half of the stopped ones have.
    """
    lengths = demos.episode_lengths()
    ends = demos.endings()["ends"]
    usable = ~corrected_rows(demos)[demos.dones] & ~_may_carry_on(demos)
    stopped = usable & (ends == End.CUT)
    whole = usable & ~stopped
    is_unmarked = False
    horizon = None
    if lengths[whole].sum() >= lengths[stopped].sum():
        usable = whole
        if whole.any() and ends[np.argmax(lengths * whole)] == End.TIMEOUT:
            horizon = int(lengths[whole].max())
    elif demos.record.ends_marked:
        horizon = int(np.quantile(lengths[stopped], 0.5, method="higher"))
        usable = whole | (stopped & (lengths >= horizon))
    else:
        is_unmarked = True
    if max_steps and (horizon or lengths[usable].max(initial=0)) > max_steps:
        horizon = max_steps

    returns = demos.episode_returns()
    slices = demos.episode_slices()
    for i in np.flatnonzero(usable & (lengths > (horizon or np.inf))):
        known = demos.record.rewards_known
        returns[i] = demos.rewards[slices[i]][:horizon].sum() if known else np.nan
    returns = returns[usable & ~np.isnan(returns)]
    if not (demos.record.expert or returns.any() or demos.rewards.any()):
        returns = returns[:0]  # A home-made column of zeros is a placeholder.
    length = float(lengths[usable].clip(0, horizon).mean()) if usable.any() else 0.0
    is_partial = bool((usable & stopped).any()) and not is_unmarked
    return Reference(returns, length, horizon, is_partial, is_unmarked)


def _may_carry_on(demos: Episodes) -> Array:
    """Mark the episodes that follow a stop and may lack their first steps, as a next file's may.

    They begin one step from that stop, or far from where most episodes do.
    """
    endings = demos.endings()
    marks = np.zeros(len(endings["ends"]), bool)
    after_a_stop = (endings["ends"][:-1] == End.CUT) & (endings["seeds"][1:] == NO_SEED)
    inner = np.flatnonzero(~demos.dones)
    if not (after_a_stop.any() and len(inner) and demos.states.ndim == 2 and demos.states.size):
        return marks
    inner = inner[:: len(inner) // _MOST_ROWS + 1]
    scale = standard_units(demos.states[np.append(inner, inner + 1)])[1]

    def standard(rows: Array) -> Array:
        return np.asarray(demos.states[rows] / np.where(scale > 0, scale, np.inf))

    def step_after(rows: Array) -> Array:
        return np.asarray(np.linalg.norm(standard(rows + 1) - standard(rows), axis=1))

    lasts = np.flatnonzero(demos.dones)[:-1]
    is_next = step_after(lasts) <= 1.01 * np.quantile(step_after(inner), 0.99)
    starts = standard(np.append(0, lasts + 1))
    offsets = np.abs(starts - np.median(starts, axis=0))
    is_odd = (offsets > 4 * np.quantile(offsets, 0.4, axis=0) + 0.25).any(axis=1)
    marks[1:] = after_a_stop & (is_next | (is_odd & (endings["ends"] != End.CUT))[1:])
    return marks
