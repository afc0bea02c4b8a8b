"""Puts a table's named columns in the order of a Dict's keys, or of another table's names."""

import dataclasses
import re

import numpy as np

from GAIL.arrays import Array
from GAIL.data.pack import Pack
from GAIL.data.record import Record
from GAIL.spaces import Spaces
from GAIL.spaces.tree import Leaf, column_names
from GAIL.terminal import logger

log = logger(__name__)


def in_order(pack: Pack, spaces: Spaces) -> Pack:
    """Return the pack with its columns as the spaces have them. They keep their names."""
    for role, leaves in (
        ("state", spaces.observation.vector_leaves),
        ("action", spaces.action.leaves),
    ):
        names = getattr(pack.record, f"{role}_names")
        if names and not pack.record.spaces:
            pack = _reordered(pack, role, np.arange(len(names))[_order(names, leaves, role)])
    return pack


def named_like(pack: Pack, other: Record) -> Pack:
    """Return the pack with its columns in the other's order, where both have the same names."""
    for role in ("state", "action"):
        ours, theirs = (getattr(x, f"{role}_names") or [] for x in (pack.record, other))
        places = {_plain(name): i for i, name in enumerate(ours)}
        if ours != theirs and sorted(places) == sorted(map(_plain, theirs)):
            pack = _reordered(pack, role, np.array([places[_plain(x)] for x in theirs]), theirs)
    return pack


def _reordered(pack: Pack, role: str, order: Array, names: list[str] | None = None) -> Pack:
    rows, endings, record = pack
    names = names or [getattr(record, f"{role}_names")[i] for i in order]
    if (np.diff(order) != 1).any():
        rows = rows | {f"{role}s": rows[f"{role}s"][:, order]}
        if role == "state":
            endings = endings | {"final_states": endings["final_states"][:, order]}
    return Pack(rows, endings, dataclasses.replace(record, **{f"{role}_names": names}))  # type: ignore[arg-type]


def _order(names: list[str], leaves: list[Leaf], role: str) -> Array | slice:
    """Return the table's column for each of the space's, where the names begin with its keys."""
    expected = column_names(leaves, role)
    if len(leaves) < 2 or len(names) != len(expected):
        return slice(None)
    places = {_plain(name): i for i, name in enumerate(names)}
    if len(places) == len(names) and places.keys() == set(map(_plain, expected)):
        return np.array([places[_plain(name)] for name in expected])
    keys = [_plain("".join(map(str, leaf.path))) for leaf in leaves]
    owners = [
        max((key for key in keys if _plain(name).startswith(key)), key=len, default="")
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
    return slice(None)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())
