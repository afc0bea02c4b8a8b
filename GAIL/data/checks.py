"""Finds what will hurt training in demonstrations. Each check returns a warning or None."""

import hashlib
from collections import defaultdict

import numpy as np

from GAIL.arrays import Array
from GAIL.data.episodes import Episodes, taken_actions
from GAIL.spaces import Spaces
from GAIL.terminal import listed

IDLE_ROWS = 100
STILL_ROWS = 25
GRAVE = ("The state", "States out of bounds", "Rows ", "Episodes end")
"""Warnings that start so may be why a run fails. The others are common in sound play."""
_CLEARLY = 3
_MAX_ROWS = 5000
_MAX_COLUMNS = 64


def find_faults(memory: Episodes, spaces: Spaces | None, step_limit: int | None) -> dict[str, str]:
    """Return the warnings by kind."""
    found = {
        "duplicates": duplicate_episodes(memory),
        "action_bounds": spaces and actions_out_of_bounds(memory, spaces),
        "state_bounds": spaces and states_out_of_bounds(memory, spaces),
        "idle": idle_stretches(memory),
        "state_after_action": state_after_action(memory),
        "leak": action_in_state(memory),
        "unmarked": over_the_limit(memory, step_limit),
        "past_the_end": rows_past_the_end(memory, step_limit),
    }
    return {kind: warning for kind, warning in found.items() if warning}


def duplicate_episodes(memory: Episodes) -> str | None:
    groups = defaultdict(list)
    for i, rows in enumerate(memory.episode_slices()):
        digest = hashlib.blake2b()
        for column in (*memory.observations().values(), memory.actions):
            digest.update(column[rows].tobytes())
        groups[digest.digest()].append(i)
    copies = [i for group in groups.values() for i in group[1:]]
    if not copies:
        return None
    return (
        f"Duplicate episodes: {listed(copies)} repeat earlier ones exactly, and add nothing. "
        "Record with a new seed each time, or drop them with `gail convert --episodes`."
    )


def actions_out_of_bounds(memory: Episodes, spaces: Spaces) -> str | None:
    spec = spaces.action
    actions = memory.actions.reshape(len(memory), -1)
    if actions.shape[1] != spec.size:
        return None
    excess = np.abs(actions - spec.clip(actions)).max(axis=1)
    outside = (excess > 1e-4) | spec.invalid_choices(actions)
    if not outside.any():
        return None
    return (
        f"Actions out of bounds: {outside.sum():,} rows ({outside.mean():.0%}) lie outside {spec}, "
        f"by up to {excess.max():.3g}. Training clips them; if the env does not, check their units."
    )


def states_out_of_bounds(memory: Episodes, spaces: Spaces) -> str | None:
    low, high = spaces.observation.bounds()
    states = memory.states.reshape(len(memory), -1)
    if states.shape[1] != len(low):
        return None
    outside = ((states < low - 1e-3) | (states > high + 1e-3)).any(axis=1)
    if outside.mean() < 0.01:
        return None
    return (
        f"States out of bounds: {outside.mean():.0%} of the rows lie outside the observation "
        "space. This may be the wrong env, normalised states, or rows from after an episode's end."
    )


def idle_stretches(memory: Episodes) -> str | None:
    if not memory.actions.size:
        return None
    same = ~_changes(memory.actions) & ~memory.dones[:-1]
    still = same & ~np.logical_or.reduce([_changes(c) for c in memory.observations().values()])
    idle = _in_runs(same, IDLE_ROWS) | _in_runs(still, STILL_ROWS)
    if not idle.any():
        return None
    episodes = np.unique(np.cumsum(memory.dones)[:-1][idle])
    return (
        f"Long idle stretches: for {idle.sum():,} rows ({idle.mean():.0%}), in episodes "
        f"{listed(episodes)}, the action does not change. The policy will learn to idle too; "
        "if that was not meant, drop those episodes with `gail convert --episodes`."
    )


def state_after_action(memory: Episodes) -> str | None:
    """Find a value whose change the next row's action all but settles, and its own row's does not.

    In a random env the next action reacts to the change, which looks much the same. So whole
    numbers do not count, and nor does play whose actions mirror their own rows' states.
    """
    rows = np.flatnonzero(~memory.dones[:-1])[:_MAX_ROWS]
    if not memory.actions.size or memory.states.ndim != 2 or len(rows) < 30:
        return None
    states = memory.states[: rows[-1] + 2, :_MAX_COLUMNS].astype(np.float64)
    actions = taken_actions(memory).reshape(len(memory), -1)[: len(states), :_MAX_COLUMNS]
    terms = _action_terms(actions)
    changes = (states[rows + 1] - states[rows])[:, (states % 1).any(axis=0)]
    if len(rows) < 4 * (states.shape[1] + terms.shape[1]) or not changes.any():
        return None
    own, following = (_unexplained(np.c_[states[rows], terms[rows + i]], changes) for i in (0, 1))
    mirrored = _unexplained(states, actions) < _unexplained(states[:, :0], actions) / _CLEARLY
    if mirrored.any() or not (own > _CLEARLY * following + 1e-3 * np.abs(changes).mean(0)).any():
        return None
    return (
        "The state seems to have been logged after its action: the change from one row to the next "
        "follows the next row's action, not its own. Save the observation from before env.step()."
    )


def action_in_state(memory: Episodes) -> str | None:
    """Find a column, or a difference of two, that is the action of its own row.

    A controller's error is that too, but it follows from the step before, and a leak does not.
    """
    rows = np.flatnonzero(~memory.dones[:-1])[:_MAX_ROWS] + 1
    if memory.record.expert or memory.states.ndim != 2 or not memory.actions.size or len(rows) < 12:
        return None
    states = np.pad(memory.states[: rows[-1] + 1, : 4 * _MAX_COLUMNS], [(0, 0), (0, 1)])
    actions = memory.actions.reshape(len(memory), -1)[:, :_MAX_COLUMNS].astype(np.float64)
    some = rows[:: len(rows) // 32 + 1]
    differences = states[some, :, None].astype(np.float64) - states[some, None, :]
    for number, action in enumerate(actions.T):
        if (close := 1e-3 * action[rows].std()) == 0:
            continue
        misses = np.abs(differences - action[some, None, None]).max(axis=0)
        plus, minus = np.unravel_index(misses.argmin(), misses.shape)
        if np.abs(states[rows, plus] - states[rows, minus] - action[rows]).max() > close:
            continue
        before = np.column_stack(
            [states[rows - 1][:, [plus, minus]], actions[rows - 1], rows * 0 + 1]
        )
        surprise = action[rows] - before @ np.linalg.lstsq(before, action[rows])[0]
        if np.median(np.abs(surprise)) > 10 * close:
            less = "" if minus == states.shape[1] - 1 else f" less column {minus}"
            return (
                f"The state gives away the action: its column {plus}{less} is exactly action "
                f"{number} of the same row. If that was computed from the action, no policy will "
                "have it in time. Leave it out with --columns state=NAMES."
            )
    return None


def over_the_limit(memory: Episodes, step_limit: int | None) -> str | None:
    """Find several episodes that pass for one, as nothing marks their ends."""
    lengths = memory.episode_lengths()
    unmarked = len(lengths) == 1 or not memory.record.ends_marked
    if not (step_limit and unmarked and lengths.max() > step_limit) or memory.record.expert:
        return None
    return (
        f"Episodes end with no mark: {lengths.max():,} rows follow each other, and the env's limit "
        f"is {step_limit:,} steps. Save `terminated or truncated` as a column called done. If it "
        "is one episode, give the env a higher limit, as with --env-kwargs max_episode_steps=N."
    )


def rows_past_the_end(memory: Episodes, step_limit: int | None) -> str | None:
    lengths = memory.episode_lengths()
    advice = "Stop at `terminated or truncated`, and reset."
    if step_limit and len(lengths) > 1 and (long := np.flatnonzero(lengths > step_limit)).size:
        cause = f"episodes {listed(long)} are longer than the env's limit of {step_limit} steps"
    elif (lengths == 1).any() and np.median(lengths[lengths > 1].tolist() or [0]) >= 10:
        cause = f"{(lengths == 1).sum():,} rows are marked done straight after another done"
    elif memory.dones[:-1].any() and (jumps := _resets_inside(memory)).size:
        cause = f"the state jumps as if reset, inside an episode, at rows {listed(jumps + 1)}"
    else:
        return None
    return f"Rows seem to run on past an episode's end: {cause}. {advice}"


def _resets_inside(memory: Episodes) -> Array:
    """Find an episode whose first row belongs to the one before, as next-step autoreset gives."""
    if memory.states.ndim != 2 or not memory.states.size:
        return np.zeros(0, np.int64)
    states = memory.states[:, :_MAX_COLUMNS].astype(np.float64)
    steps = np.linalg.norm(np.diff(states, axis=0) / (states.std(axis=0) + 1e-9), axis=1)
    across = np.flatnonzero(memory.dones[:-2])
    usual = np.quantile(steps, 0.75)  # Not the median: some states jump at every other step.
    late = across[steps[across + 1] > 3 * np.maximum(steps[across], usual)]
    return np.asarray(late + 1 if 2 * len(late) > len(across) else late[:0])


def _unexplained(inputs: Array, targets: Array) -> Array:
    """Return each target's typical error under a linear fit. Collisions would swamp the mean."""
    inputs = np.column_stack([inputs, np.ones(len(inputs))])
    errors = np.abs(targets - inputs @ np.linalg.lstsq(inputs, targets)[0])
    badness = (errors / (targets.std(axis=0) + 1e-12)).max(axis=1)
    calm = badness <= np.quantile(badness, 0.9)
    fitted = inputs[calm] @ np.linalg.lstsq(inputs[calm], targets[calm])[0]
    return np.asarray(np.abs(targets[calm] - fitted).mean(axis=0))


def _action_terms(actions: Array) -> Array:
    """One-hot columns for the components with few values, which may be choices."""
    terms = []
    for column in actions.T:
        values = np.unique(column)
        terms.append(column[:, None] == values[1:] if len(values) <= 8 else column[:, None])
    return np.concatenate(terms, axis=1)


def _changes(column: Array) -> Array:
    flat = column.reshape(len(column), -1)
    return np.asarray((flat[1:] != flat[:-1]).any(axis=1))


def _in_runs(marks: Array, length: int) -> Array:
    """Keep the marks that are part of an unbroken run of `length` or more."""
    run = np.cumsum(~marks)
    return np.asarray(marks & (np.bincount(run, marks)[run] >= length)) if len(marks) else marks
