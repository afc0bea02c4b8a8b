"""Recognises arrays whose first axis is the episode, and lays their episodes end to end."""

from typing import Any

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.data.formats.fields import Values
from GAIL.data.formats.roles import MARKS
from GAIL.errors import InputError
from GAIL.spaces.observations import is_image
from GAIL.terminal import logger

log = logger(__name__)

Found = dict[str, list[Values]]
"""Each role's parts."""
_ONE_A_STEP = ("reward", *MARKS)
_SMOOTHER = 0.5
_SHORTEST = 8
"""With fewer, a second axis that states and actions share may be agents or stacked frames."""


def axes_of(source: str, found: Found) -> str:
    """Return `step` or `episode,step`, or refuse what could be meant in several ways."""
    everything = [
        x
        for role, parts in found.items()
        if role in ("state", "action", *_ONE_A_STEP)
        for x in parts
    ]
    if any(isinstance(x, list) for x in everything):
        return "episode,step"
    states: Any = found["state"][0]
    actions: Any = found.get("action", [None])[0]
    scalars: list[Any] = [x for role in _ONE_A_STEP for x in found.get(role, [])]

    def in_step(x: Array) -> bool:
        return x.ndim > 1 and len(x) == len(states) and states.shape[1] - x.shape[1] in (0, 1)

    if states.ndim < 2 or states.shape[1] == 1:
        return "step"
    if any(in_step(x) and x.shape[1] > 1 for x in scalars):
        sure = True
    elif states.ndim < 3 or (scalars and "length" not in found and np.ndim(actions) < 3):
        return "step"
    elif actions is None:
        if is_image(states.shape[1:], states.dtype) or states.ndim == 4:
            return "step"
        sure = len(states) == 1 or "length" in found
    elif not (in_step(actions) and actions.shape[1] > 1) or (
        actions.ndim == 2 and states.ndim in (3, 4) and states.dtype == np.uint8
    ):
        return "step"
    else:
        choices = actions.ndim == 2 and not np.nan_to_num(actions % 1).any()
        sure = actions.ndim > 2 or choices or actions.shape[1] >= _SHORTEST or "length" in found
    if sure and not _may_be_side_by_side(states, found):
        return "episode,step"
    raise InputError(
        f"{source}: the states have shape {states.shape}, and it is not clear what the first two "
        "axes are. Add --columns axes=episode,step for one episode after another, axes=step,env "
        "for envs that ran side by side, or axes=step if each state itself has several axes."
    )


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
    found = {role: parts for role, parts in found.items() if role not in ("episode", "step")}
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
    # steps go on from a done as if from a reset.
    for done in [] if boxed else joined.get("done", []):
        if done.size == len(last):
            last[:-1] |= (done.ravel()[:-1] == 1) & (done.ravel()[1:] == 0)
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
    """Padding is NaN, or zeros, or all that is still marked done after the first such row."""
    if not episode["state"][0].ndim or len(episode["state"][0]) < whole:
        return whole
    states, *actions = (
        x[:whole].reshape(whole, -1) for x in episode["state"][:1] + episode.get("action", [])[:1]
    )
    blank = np.logical_and.reduce([~np.nan_to_num(x).any(axis=1) for x in (states, *actions)])
    steps = whole - int(np.cumprod(blank[::-1]).sum())
    if steps == whole - 1 and not np.isnan(states[-1]).all():  # One such row may be chance.
        steps = whole
    marks = [x.ravel() for role in MARKS[:-1] for x in episode.get(role, []) if x.size == whole]
    over = np.logical_or.reduce([np.zeros(whole), *marks])
    if over.any() and (over | blank)[over.argmax() :].all():
        return int(over.argmax()) + 1
    return steps or whole


def _may_be_side_by_side(states: Array, found: Found) -> bool:
    """Time runs along the axis on which the states change least."""
    marks: list[Any] = [x for role in MARKS[:-1] for x in found.get(role, []) if np.ndim(x) > 1]
    if len(states) <= states.shape[1] or (
        marks and np.logical_or.reduce([x[:, -1] for x in marks]).all()
    ):
        return False
    some = np.nan_to_num(states[:200, :200].astype(np.float32))
    down, along = (np.abs(np.diff(some, axis=axis)).mean() for axis in (0, 1))
    return bool(down < _SMOOTHER * along)
