"""Writes episodes as one CSV table."""

import csv
import io
import re

import numpy as np

from GAIL.arrays import Columns
from GAIL.data.episodes import Episodes
from GAIL.data.record import End
from GAIL.errors import InputError
from GAIL.spaces.tree import Leaf, column_names


def to_csv(memory: Episodes) -> str:
    """Return one table. Each cell is a number or a plain name, so a spreadsheet runs nothing."""
    if len(memory.observations()) > 1 or (
        memory.states.ndim > 2 and memory.states.dtype == np.uint8
    ):
        raise InputError("CSV cannot hold images. Write packs or a Minari dataset instead.")
    columns: Columns = {}
    record = memory.record
    spaces = memory.record.spaces
    for role, array, names, leaves in (
        ("state", memory.states, record.state_names, spaces.observation.leaves if spaces else []),
        ("action", memory.actions, record.action_names, spaces.action.leaves if spaces else []),
    ):
        flat = array.reshape(len(array), -1)
        titles = _titles(role, flat.shape[1], names, leaves)
        columns |= dict(zip(titles, flat.T + 0, strict=True))
    if memory.record.rewards_known:
        columns["reward"] = memory.rewards
    columns["done"] = memory.dones.astype(int)
    ends = memory.endings()["ends"]
    if (ends != End.UNKNOWN).all():
        columns["truncated"] = np.zeros(len(memory), int)
        columns["truncated"][memory.dones] = ends != End.TERMINATED
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*(column.astype(str) for column in columns.values()), strict=True))
    return text.getvalue()


def _titles(role: str, width: int, names: list[str] | None, leaves: list[Leaf]) -> list[str]:
    """Keep a Dict's keys in the header, as nothing else says in which order they came."""
    if not names and len(leaves) > 1 and any(isinstance(k, str) for x in leaves for k in x.path):
        names = column_names(leaves, role)
    plain = [re.sub(r"[\W_]+", "_", str(name)).strip("_") for name in names or []]
    if len({name.replace("_", "").lower() for name in plain}) != width:
        plain = [str(i) for i in range(width)]
    return [f"{role}_{name}" for name in plain]
