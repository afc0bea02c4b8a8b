"""Puts a table's named columns in the order of a Dict's keys, or of another table's names."""

import dataclasses

import numpy as np

from GAIL.arrays import Array
from GAIL.data.pack import Pack
from GAIL.data.record import Record
from GAIL.spaces import Spaces
from GAIL.spaces.column_names import column_order, leaves_by_role, plain_name


def in_order(pack: Pack, spaces: Spaces) -> Pack:
    """Return the pack with its columns as the spaces have them. They keep their names."""
    stored = leaves_by_role(pack.record.spaces) if pack.record.spaces else {}
    for role, leaves in leaves_by_role(spaces).items():
        names = getattr(pack.record, f"{role}_names")
        if names and len(stored.get(role, [])) < 2:  # Stored keys have their order already.
            pack = _reordered(pack, role, column_order(names, leaves, role))
    return pack


def named_like(pack: Pack, other: Record) -> Pack:
    """Return the pack with its columns in the other's order, where both have the same names."""
    for role in ("state", "action"):
        ours, theirs = (getattr(x, f"{role}_names") or [] for x in (pack.record, other))
        places = {plain_name(name): i for i, name in enumerate(ours)}
        if ours != theirs and sorted(places) == sorted(map(plain_name, theirs)):
            pack = _reordered(pack, role, np.array([places[plain_name(x)] for x in theirs]), theirs)
    return pack


def _reordered(pack: Pack, role: str, order: Array, names: list[str] | None = None) -> Pack:
    rows, endings, record = pack
    names = names or [getattr(record, f"{role}_names")[i] for i in order]
    if (np.diff(order) != 1).any():
        rows = rows | {f"{role}s": rows[f"{role}s"][:, order]}
        if role == "state":
            endings = endings | {"final_states": endings["final_states"][:, order]}
    return Pack(rows, endings, dataclasses.replace(record, **{f"{role}_names": names}))  # type: ignore[arg-type]
