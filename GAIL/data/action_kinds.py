"""Which of a recording's action columns are choices, as in `continuous:2 discrete:3`."""

import dataclasses
import itertools
import re
from collections.abc import Sequence

import numpy as np
from gymnasium import spaces as gym_spaces

from GAIL.arrays import Array
from GAIL.data.episodes import Episodes
from GAIL.errors import InputError
from GAIL.spaces import ActionSpec, Space


def read_kinds(words: Sequence[str], flag: str) -> list[tuple[bool, int]]:
    """Return whether each is discrete, and its number of choices or of values."""
    kinds = []
    for word in " ".join(words).replace(",", " ").split():
        if not (found := re.fullmatch(r"(discrete|continuous):([1-9]\d{0,3})", word)):
            raise InputError(f"{flag} cannot read {word!r}. Write discrete:3 or continuous:2.")
        kinds.append((found[1] == "discrete", int(found[2])))
    return kinds


def checked_kinds(words: Sequence[str], memory: Episodes) -> list[str]:
    """Return what the user stated, if the rows can be that."""
    kinds = read_kinds(words, "--columns kinds=")
    if memory.record.spaces:
        raise InputError("This data says itself what its actions are. Leave out kinds=.")
    if (width := len(_are_discrete(kinds))) != memory.actions[0].size:
        raise InputError(
            f"--columns kinds= describes {width} columns, and an action has "
            f"{memory.actions[0].size}. discrete:3 is one column, and continuous:3 three."
        )
    return [f"{'discrete' if discrete else 'continuous'}:{size}" for discrete, size in kinds]


def mixed_kinds(actions: Array) -> list[str] | None:
    """Return the kinds, where some columns are Godot's choices, counted from 0, and some not."""
    columns = actions.reshape(len(actions), -1).T
    chosen = [are_choices(x) and x.min() >= 0 and x.any() for x in columns]
    if not any(chosen) or all(map(are_choices, columns)):
        return None
    kinds = []
    for discrete, run in itertools.groupby(range(len(columns)), chosen.__getitem__):
        if discrete:
            kinds += [f"discrete:{int(columns[i].max()) + 1}" for i in run]
        else:
            kinds.append(f"continuous:{len(list(run))}")
    return kinds


def are_choices(values: Array) -> bool:
    """Whole numbers are, unless they creep through many values, as a mouse's place does."""
    if (values != np.rint(values)).any() or np.ptp(values) > 1000:
        return False
    moves = np.abs(np.diff(values.astype(np.float64)))
    return len(np.unique(values)) <= 32 or bool(np.median(moves[moves > 0]) > np.ptp(values) / 10)


def space_of(words: Sequence[str]) -> Space:
    parts: list[Space] = [
        gym_spaces.Discrete(size) if discrete else gym_spaces.Box(-np.inf, np.inf, (size,))
        for discrete, size in read_kinds(words, "The data")
    ]
    return gym_spaces.Tuple(parts) if parts[1:] else parts[0]


def discrete_first(pack: Episodes, spec: ActionSpec) -> Episodes:
    """Put columns of known kinds in the order of a row, where the space has both kinds too."""
    rows, endings, record = pack.parts()
    discrete = _are_discrete(read_kinds(record.action_kinds or [], "The data"))
    record = dataclasses.replace(record, action_kinds=None)
    if len(discrete) == spec.size and 0 < sum(discrete) == len(spec.branches):
        order = np.argsort(np.logical_not(discrete), kind="stable")
        rows = rows | {"actions": rows["actions"][:, order]}
        record.action_names = record.action_names and [record.action_names[i] for i in order]
    return Episodes(rows, endings, record)


def _are_discrete(kinds: list[tuple[bool, int]]) -> list[bool]:
    """Return that of each column."""
    return [discrete for discrete, size in kinds for _ in range(1 if discrete else size)]
