"""Puts a table's named columns in the order of a Dict's keys."""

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
    """Return the pack with its columns as the spaces have them, which then name them."""
    rows = dict(pack.rows)
    endings = dict(pack.endings)
    record = pack.record
    if record.state_names:
        order = _order(record.state_names, spaces.observation.vector_leaves, "state")
        rows["states"] = rows["states"][:, order]
        endings["final_states"] = endings["final_states"][:, order]
    if record.action_names:
        order = _order(record.action_names, spaces.action.leaves, "action")
        rows["actions"] = rows["actions"][:, order]
    return Pack(rows, endings, dataclasses.replace(record, state_names=None, action_names=None))


def named_like(pack: Pack, other: Record) -> Pack:
    """Return the pack with its columns in the other's order, where both have the same names."""
    rows, endings, record = pack
    for part in ("state", "action"):
        ours, theirs = (getattr(x, f"{part}_names") or [] for x in (record, other))
        if ours != theirs and sorted(map(_plain, ours)) == sorted(map(_plain, theirs)):
            places = {_plain(name): i for i, name in enumerate(ours)}
            order = [places[_plain(name)] for name in theirs]
            if len(places) == len(ours):
                rows = rows | {f"{part}s": rows[f"{part}s"][:, order]}
                if part == "state":
                    endings = endings | {"final_states": endings["final_states"][:, order]}
                record = dataclasses.replace(record, **{f"{part}_names": theirs})  # type: ignore[arg-type]
    return Pack(rows, endings, record)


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
