"""Recognises arrays whose first axis is the episode, and lays their episodes end to end."""

import re
from collections import defaultdict
from typing import Any

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.errors import InputError
from GAIL.formats.fields import Fields, Values
from GAIL.formats.roles import MARKS, role_of
from GAIL.spaces.observations import is_image
from GAIL.terminal import logger

log = logger(__name__)

Found = dict[str, list[Values]]
"""Each role's parts."""
_ONE_A_STEP = ("reward", *MARKS)
_SMOOTHER = 0.5
_SHORTEST = 16
"""A shorter second axis, in a long array, is more likely agents, channels or stacked frames."""


def by_number(fields: Fields) -> Fields:
    """Take `states_0`, `actions_0`, `states_1` and so on as one pair of arrays for each episode.

    Where each of them is a single column, they are the parts of one state instead.
    """
    numbered: dict[str, dict[int, str]] = defaultdict(dict)
    for name in () if fields.is_table else fields.shown:
        if found := re.fullmatch(r"(.+?)[_.-]?(\d+)", name):
            numbered[found[1]][int(found[2])] = name
    states, actions = (
        next((names for stem, names in numbered.items() if role_of(stem) == (role, "")), {})
        for role in ("state", "action")
    )
    shapes = {fields.shown[name] for name in states.values()}
    columns = len(shapes) == 1 and not re.search(r", [1-9]\d|, [2-9]", min(shapes))
    if len(states) < 2 or states.keys() != actions.keys() or columns:
        return fields
    stems = {stem: names for stem, names in numbered.items() if names.keys() == states.keys()}

    def read(wanted: dict[str, str]) -> dict[str, Values]:
        values = fields.read(
            {x: role for stem, role in wanted.items() for x in stems[stem].values()}
        )
        parts = {stem: [values.get(x) for _, x in sorted(stems[stem].items())] for stem in wanted}
        return {stem: x for stem, x in parts.items() if all(part is not None for part in x)}  # type: ignore[misc]

    return Fields(fields.source, dict.fromkeys(stems, f"(a list of {len(states)})"), read)


def axes_of(source: str, found: Found) -> str:
    """Return `step` or `episode,step`, or refuse what could be meant in several ways."""
    roles = ("state", "action", *_ONE_A_STEP)
    if any(isinstance(x, list) for role in roles for x in found.get(role, [])):
        return "episode,step"
    states: Any = found["state"][0]
    if states.ndim < 2 or states.shape[1] == 1 or _is_flat(states, found):
        return "step"
    if _is_by_episode(states, found):
        return "episode,step"
    raise InputError(
        f"{source}: the states have shape {states.shape}, and it is not clear what the first two "
        "axes are. Add --columns axes=episode,step for one episode after another, axes=step,env "
        "for envs that ran side by side, or axes=step if each row is one step."
    )


def _in_step(states: Array, found: Found, *roles: str) -> list[Array]:
    """Return the arrays that share the states' first two axes, but for a last observation."""
    arrays: list[Any] = [x for role in roles for x in found.get(role, [])]
    wide = [x for x in arrays if x.ndim > 1 and x.shape[1] > 1 and len(x) == len(states)]
    return [x for x in wide if states.shape[1] - x.shape[1] in (0, 1)]


def _is_flat(states: Array, found: Found) -> bool:
    first, second = states.shape[:2]
    if _in_step(states, found, *MARKS):
        return False
    actions = _in_step(states, found, "action")
    rewards = _in_step(states, found, "reward")
    if states.ndim == 2:  # Or else each state is one number, as on a board.
        whole = all(x.ndim == 2 and not (x % 1).any() for x in (states, *actions))
        return not (rewards or (actions and whole and second > first and second >= _SHORTEST / 2))
    if "action" not in found and not rewards:
        pictures = is_image(states.shape[1:], states.dtype) or states.ndim == 4
        return "length" not in found and (pictures or bool(found.keys() & _ONE_A_STEP))
    if not (actions or rewards):
        return True
    short = second < _SHORTEST and first > 2 * second
    one_a_row = not rewards and first > second and bool(found.keys() & _ONE_A_STEP)
    return "length" not in found and (one_a_row or (short and not rewards and actions[0].ndim == 2))


def _is_by_episode(states: Array, found: Found) -> bool:
    first, second = states.shape[:2]
    marks = _in_step(states, found, *MARKS[:-1])
    if first == 1 or found.keys() & {"length", "return"}:
        return True
    if marks and np.logical_or.reduce([x.reshape(first, -1)[:, -1] for x in marks]).all():
        return True
    if not _in_step(states, found, "action", *_ONE_A_STEP):
        return False
    if states.ndim == 2 and not _in_step(states, found, *_ONE_A_STEP):
        return False
    # Time runs along the axis on which the states change least.
    some = np.nan_to_num(states[:200, :200].astype(np.float32))
    down, along = (np.abs(np.diff(some, axis=axis)).mean() for axis in (0, 1))
    # With marks that end nothing, it may well be a buffer of more envs than steps.
    if second > first and (not marks or any(x.any() for x in marks)):
        return bool(down >= _SMOOTHER * along)
    return bool((second > first or second >= _SHORTEST) and along < _SMOOTHER * down)


def end_to_end(source: str, found: Found, axes: str) -> tuple[dict[str, list[Array]], Columns]:
    """Return flat parts. Also return, by episode, `lengths` and any `return` that is stated."""
    if axes == "step,env":
        found = {role: [np.swapaxes(x, 0, 1) for x in parts] for role, parts in found.items()}
    boxed = not any(isinstance(x, list) for parts in found.values() for x in parts)
    counts = {
        role: len(np.atleast_1d(x) if isinstance(x, np.ndarray) else x)
        for role, parts in found.items()
        for x in parts
    }
    if len(set(counts.values())) > 1:
        told = ", ".join(f"{role} {count}" for role, count in counts.items())
        raise InputError(f"{source}: the numbers of episodes differ ({told}). Save each for all.")
    stated = {role: np.ravel(found.pop(role)[0]) for role in ("length", "return") if role in found}
    found = {
        role: parts for role, parts in found.items() if role not in ("episode", "step", "time")
    }
    flat: dict[str, list[list[Array]]] = {
        role: [[] for _ in parts] for role, parts in found.items()
    }
    finals: list[list[Array]] = [[] for _ in found["state"]]
    lengths = []
    padding = 0
    for i in range(counts["state"]):
        episode = {role: [np.asarray(x[i]) for x in parts] for role, parts in found.items()}
        whole = len(np.atleast_1d(episode.get("action", episode["state"])[0]))
        steps = _unpadded(episode, whole) if boxed else whole
        steps = min(int(stated["length"][i]), whole) if "length" in stated else steps
        padding += whole - steps
        lengths.append(steps)
        for role, parts in episode.items() if steps else ():
            for j, x in enumerate(parts):
                flat[role][j].append(_steps_of(f"{source}, episode {i}", role, x, whole, steps))
                if role == "state" and len(x) > whole:
                    finals[j].append(x[steps : steps + 1])
    if not any(lengths):
        raise InputError(f"{source} has no rows. Delete it, or record it again.")
    if padding:
        log.warning(
            "%s: %s rows after the episodes' ends are padding, and are left out.",
            source,
            f"{padding:,}",
        )
    try:
        joined = {
            role: list(map(np.concatenate, parts)) for role, parts in flat.items() if parts[0]
        }
    except ValueError as error:
        raise InputError(
            f"{source}: its episodes differ in shape ({error}). Keep tasks apart."
        ) from error
    kept = np.array(lengths) > 0
    if all(len(part) == kept.sum() for part in finals):
        joined["final"] = list(map(np.concatenate, finals))
    last = np.zeros(sum(lengths), bool)
    last[np.cumsum(lengths)[kept] - 1] = True
    # In a box, a row may be one env's many episodes. In a list, each entry is one, unless its
    # steps go on from a mark as if from a reset.
    for role in () if boxed else MARKS:
        for mark in (x.ravel() == 1 for x in joined.get(role, []) if x.size == len(last)):
            last[:-1] |= mark[1:] if role == "start" else mark[:-1] & ~mark[1:]
    if not boxed:
        joined.pop("start", None)
    joined["cut" if boxed else "last"] = [last]
    return joined, {"return": stated["return"][kept]} if "return" in stated else {}


def _steps_of(source: str, role: str, x: Array, whole: int, steps: int) -> Array:
    if role in _ONE_A_STEP and x.size == 1 and (whole > 1 or not x.ndim):  # It is for the episode.
        return np.where(np.arange(steps) == (0 if role == "start" else steps - 1), x.ravel(), 0)
    if not x.ndim or len(x) - whole not in ((0, 1) if role == "state" else (0,)):
        raise InputError(
            f"{source} has {whole} steps, but its {role} has shape {x.shape}. Save one row a step."
        )
    return x[:steps]


def _unpadded(episode: dict[str, list[Array]], whole: int) -> int:
    """Padding is NaN, zeros with no reward, or all still marked done after the first such row."""
    if not episode["state"][0].ndim or len(episode["state"][0]) < whole:
        return whole
    states, *actions = (
        x[:whole].reshape(whole, -1) for x in episode["state"][:1] + episode.get("action", [])[:1]
    )
    blank = np.logical_and.reduce([~np.nan_to_num(x).any(axis=1) for x in (states, *actions)])
    for rewards in (x for x in episode.get("reward", []) if x.size == whole):
        blank &= ~np.nan_to_num(rewards.ravel()).astype(bool)
    steps = whole - int(np.cumprod(blank[::-1]).sum())
    if steps == whole - 1 and not np.isnan(states[-1]).all():  # One such row may be chance.
        steps = whole
    marks = [x.ravel() for role in MARKS[:-1] for x in episode.get(role, []) if x.size == whole]
    over = np.logical_or.reduce([np.zeros(whole), *marks])
    if over.any() and len(episode["state"][0]) > whole:  # Then a last observation comes first.
        after = slice(over.argmax() + 1, over.argmax() + 2)
        blank[after] = not np.nan_to_num(episode["state"][0][-1]).any()
    if over.any() and (over | blank)[over.argmax() :].all():
        return int(over.argmax()) + 1
    return steps or whole
