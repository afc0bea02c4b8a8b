"""Suggests a `--columns` for a file whose names do not say what they hold."""

import re
from collections.abc import Collection

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.formats.roles import NoStatesError, as_columns_flag, words_of
from GAIL.spaces import Spaces

Names = dict[str, list[str]]
"""By role."""

_ACTION_WORDS = ("[au]$|act", "button|btn|key|press|input", "move|steer|throttle")
"""The surest first."""
_DONE_WORDS = r"(game_?)?over|dead|died|crash(ed)?|end(ed)?|finished"
_MOST_CHOICES = 32


class UnnamedError(NoStatesError):
    """It keeps the columns that have no role, as the env's spaces may settle what they are."""

    def __init__(
        self, told: str, free: Columns, known: Collection[str], spaces: Spaces | None = None
    ) -> None:
        self._told = told
        self._free = free
        self._known = known
        if found := _roles({k: x.reshape(len(x), -1) for k, x in free.items()}, known, spaces):
            flags = (f"{role}={_joined(names)}" for role, names in found.items())
            advice = f"If that is what they are, add: {as_columns_flag(*flags)}"
        else:
            advice = "Say which are what, with --columns state=NAMES action=NAMES."
            advice += "" if spaces else " With --env, its sizes may tell."
        super().__init__(f"{told} {advice}")

    def knowing(self, spaces: Spaces | None) -> "UnnamedError":
        return UnnamedError(self._told, self._free, self._known, spaces)


def _roles(free: Columns, known: Collection[str], spaces: Spaces | None) -> Names | None:
    """Return only what the names, the values and the env's sizes bear out."""
    names = list(free)
    if "action" in known:
        found: Names | None = {"state": names}
    elif actions := _named_actions(names):
        found = {"state": [name for name in names if name not in actions], "action": actions}
    else:
        found = _by_position(free, spaces)
    if not (found and found["state"]):
        return None
    last = found["state"][-1]
    if "done" not in found and re.fullmatch(_DONE_WORDS, last.lower()) and _is_flag(free[last]):
        found["done"] = [found["state"].pop()]
    if not spaces or spaces.observation.images:
        return found
    sizes = {"state": spaces.observation.size, "action": spaces.action.size}
    widths = {role: sum(free[x].shape[1] for x in found[role]) for role in sizes.keys() & found}
    return found if widths.items() <= sizes.items() else None


def _named_actions(names: list[str]) -> list[str]:
    for pattern in _ACTION_WORDS:
        actions = [x for x in names if any(re.match(pattern, w.lower()) for w in words_of(x))]
        if 0 < len(actions) < len(names):
            return actions
    return []


def _by_position(free: Columns, spaces: Spaces | None) -> Names | None:
    """Read the usual order: state, action, reward, next state, done. Later ones may be absent."""
    names = list(free)
    if spaces:
        ends = np.cumsum([x.shape[1] for x in free.values()]).tolist()
        bounds = np.cumsum([spaces.observation.size, spaces.action.size]).tolist()
        if not set(bounds) <= set(ends):
            return None
        first, after = (ends.index(bound) + 1 for bound in bounds)
    else:
        following = [i for i in range(2, len(names)) if _follows(free[names[i]], free[names[0]])]
        choices = [i for i in range(1, len(names)) if _is_choice(free[names[i]])]
        if not following and len(choices) != 1:
            return None
        first = choices[0] if choices and free[names[0]].shape[1] == 1 else 1
        after = first + 1
    found = {"state": names[:first], "action": names[first:after]}
    rest = names[after:]
    for start in range(len(rest) - first + 1):
        if _follows(free[rest[start]], free[names[0]]):
            found["next_state"] = rest[start : start + first]
            del rest[start : start + first]
            break
    if rest and _is_flag(free[rest[-1]]) and (rest[1:] or "next_state" in found):
        found["done"] = [rest.pop()]
    if len(rest) == 1 and ("done" in found or not _is_flag(free[rest[0]])):
        found["reward"] = [rest.pop()]
    order = ("state", "action", "reward", "next_state", "done")
    return None if rest else {role: found[role] for role in order if role in found}


def _follows(later: Array, earlier: Array) -> bool:
    """Tell whether a column shows what the other will in the next row, where that changes."""
    if later.shape != earlier.shape:
        return False
    changes = (earlier[1:] != earlier[:-1]).any(axis=1)
    same = (later[:-1] == earlier[1:]).all(axis=1)
    return bool(changes.sum() > 2 and same[changes].mean() > 0.7)


def _is_flag(column: Array) -> bool:
    """As `done` is: seldom true, and never twice running."""
    values = column.ravel()
    is_binary = column.shape[1] == 1 and np.isin(values, (0, 1)).all()
    return bool(is_binary and values.mean() <= 0.5 and not (values[1:] * values[:-1]).any())


def _is_choice(column: Array) -> bool:
    is_whole = column.shape[1] == 1 and not (column % 1).any()
    return is_whole and 1 < len(np.unique(column)) <= _MOST_CHOICES and not _is_flag(column)


def _joined(names: list[str]) -> str:
    """Numbers in a row become a range. A comma would end a name, and a ? stands for anything."""
    if names[1:] and all(map(str.isdecimal, names)) and (np.diff(list(map(int, names))) == 1).all():
        return f"{names[0]}-{names[-1]}"
    return ",".join(name.replace(",", "?") for name in names)
