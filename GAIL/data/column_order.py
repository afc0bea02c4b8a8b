"""Puts a table's named state columns in the order of a Dict observation's keys."""

import logging
import re

import numpy as np

from GAIL.arrays import Array
from GAIL.spaces import ObservationSpec

log = logging.getLogger(__name__)


def column_order(names: list[str] | None, spec: ObservationSpec) -> Array | slice:
    """Return the table's column for each of the space's, where the names begin with its keys."""
    keys = [_plain("".join(map(str, leaf.path))) for leaf in spec.leaves]
    if not names or len(keys) < 2 or spec.images or len(names) != spec.size:
        return slice(None)
    owners = [
        max((key for key in keys if _plain(name).startswith(key)), key=len, default="")
        for name in names
    ]
    wanted = [key for key, leaf in zip(keys, spec.leaves, strict=True) for _ in range(leaf.size)]
    if sorted(owners) == sorted(wanted):
        return np.argsort([keys.index(owner) for owner in owners], kind="stable")
    if any(owner not in ("", key) for owner, key in zip(owners, wanted, strict=True)):
        log.warning(
            "The state columns %s are read as %s. If that is wrong, put them in that order, or "
            "begin each name with its key.",
            names,
            spec.column_names(),
        )
    return slice(None)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())
