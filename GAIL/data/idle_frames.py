"""What people do and policies should not: they stop to think."""

import numpy as np

from GAIL.arrays import Array, Columns, take
from GAIL.data.episodes import Episodes
from GAIL.data.record import End

STILL = 1e-5
"""A value stands still if it moves by less than this share of its range."""
CHANGED = 1e-3
"""The same for an action that is another one."""
STEADY = 0.01
"""A clock's ticks differ by less than this share."""


def pauses(episodes: Episodes) -> Array:
    """Mark the rows in which the world stood still until the player did something else.

    If the same action in the same observation ever leads somewhere, the game was moving unseen,
    and the player waiting for that. Those rows are no pause, nor those where an episode runs out.
    """
    shown = _without_clocks(episodes)
    still = _same_as_next(shown, episodes.dones)
    paused = np.zeros(len(episodes), bool)
    if not still.any():
        return paused
    actions = episodes.actions
    least_change = CHANGED * np.ptp(actions, axis=0)
    ran_out = paused.copy()
    ran_out[episodes.dones] = episodes.endings()["ends"] != End.TERMINATED
    columns = zip(*shown.values(), actions, strict=True)
    steps = np.array([hash(b"".join(part.tobytes() for part in row)) for row in columns])
    can_move = np.isin(steps, steps[~still & ~ran_out])
    for first, after in np.flatnonzero(np.diff(still, prepend=False, append=False)).reshape(-1, 2):
        acted = (np.abs(actions[after] - actions[after - 1]) > least_change).any()
        paused[first:after] = acted and not (ran_out[after] or can_move[first:after].any())
    return paused


def without(episodes: Episodes, marked: Array) -> Episodes:
    """Leave out the marked rows, none of which ends an episode, and turn clocks back to match."""
    rows, endings, record = episodes.parts()
    if (ticks := _ticks(episodes)).any():
        missed = np.concatenate([np.cumsum(marked[at]) for at in episodes.episode_slices()])
        turned = (missed[:, None] * ticks).astype(np.float32)
        rows = rows | {"states": rows["states"] - turned}
        endings = endings | {"final_states": endings["final_states"] - turned[episodes.dones]}
    return Episodes(take(rows, ~marked), endings, record)


def _ticks(episodes: Episodes) -> Array:
    """Return what each column of `states` gains in every step, which is 0 unless it is a clock."""
    states = episodes.states
    if states.dtype.kind != "f" or episodes.dones[:-1].all():
        return np.zeros(0)
    steps = np.diff(states, axis=0)[~episodes.dones[:-1]]
    usual = np.median(steps, axis=0)
    steady = (np.abs(steps - usual) <= STEADY * np.abs(usual)).all(axis=0)
    # Where nothing else ever moves, the clock is what the player goes by.
    alone = steady.all() and len(episodes.observations()) == 1
    return np.where(steady & ~alone, usual, 0)


def _without_clocks(episodes: Episodes) -> Columns:
    shown = episodes.observations()
    if "action_masks" in episodes.columns():
        shown["masks"] = episodes.columns()["action_masks"]
    clocks = _ticks(episodes) != 0
    if not clocks.all():  # Else what seems a clock is all the movement there is.
        shown["states"] = shown["states"][:, ~clocks]
    elif len(shown) > 1 and clocks.any():
        del shown["states"]
    return shown


def _same_as_next(shown: Columns, dones: Array) -> Array:
    """Mark the rows after which nothing has changed."""
    rows = np.flatnonzero(~dones[:-1])
    for column in shown.values():
        if column.dtype.kind == "f":
            moved = np.abs(column[rows + 1] - column[rows]) > STILL * np.ptp(column, axis=0)
            rows = rows[~moved.any(axis=1)]
        else:  # Row by row, so that images are not copied.
            rows = rows[[np.array_equal(column[row], column[row + 1]) for row in rows]]
    return np.isin(np.arange(len(dones)), rows)
