"""Matches a table's column names with the keys of a Dict."""

import re

import numpy as np

from GAIL.arrays import Array
from GAIL.spaces import Spaces
from GAIL.spaces.tree import Leaf, column_names
from GAIL.terminal import logger

log = logger(__name__)


def leaves_by_role(spaces: Spaces) -> dict[str, list[Leaf]]:
    states = list(spaces.flattened) or spaces.observation.vector_leaves
    return {"state": states, "action": spaces.action.leaves}


def column_order(names: list[str], leaves: list[Leaf], role: str) -> Array:
    """Return the table's column for each of the space's, where the names begin with its keys."""
    expected = column_names(leaves, role)
    if len(leaves) < 2 or len(names) != len(expected):
        return np.arange(len(names))
    keys = [plain_name("".join(map(str, leaf.path))) for leaf in leaves]
    group = names[0].partition(".")[0] + "."  # As in `sensors.ship`, unless it is a key itself.
    if all(x.startswith(group) for x in names) and not any(
        key.startswith(plain_name(group)) for key in keys
    ):
        names = [name.removeprefix(group) for name in names]
    places = {plain_name(name): i for i, name in enumerate(names)}
    if len(places) == len(names) and places.keys() == set(map(plain_name, expected)):
        return np.array([places[plain_name(name)] for name in expected])
    owners = [
        max((key for key in keys if plain_name(name).startswith(key)), key=len, default="")
        for name in names
    ]
    wanted = [key for key, leaf in zip(keys, leaves, strict=True) for _ in range(leaf.size)]
    if sorted(owners) == sorted(wanted):
        return np.argsort([keys.index(owner) for owner in owners], kind="stable")
    if any(owner not in ("", key) for owner, key in zip(owners, wanted, strict=True)):
        log.warning(
            "The %s columns %s are read as %s. If that is wrong, put them in that order, or "
            "begin each name with its key.",
            role,
            names,
            expected,
        )
    return np.arange(len(names))


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())
