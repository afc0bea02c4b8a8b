"""Writes episodes as one CSV table."""

import csv
import io

import numpy as np

from GAIL.arrays import Columns
from GAIL.data.memory import GAILMem
from GAIL.data.record import End
from GAIL.errors import InputError


def to_csv(memory: GAILMem) -> str:
    """Return one table. It holds numbers and fixed names only, so a spreadsheet runs nothing."""
    if len(memory.observations()) > 1 or (
        memory.states.ndim > 2 and memory.states.dtype == np.uint8
    ):
        raise InputError("CSV cannot hold images. Write packs or a Minari dataset instead.")
    columns: Columns = {}
    for name, array in (("state", memory.states), ("action", memory.actions)):
        flat = array.reshape(len(array), -1)
        columns |= {f"{name}_{i}": column for i, column in enumerate(flat.T + 0)}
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
