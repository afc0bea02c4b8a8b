"""An .npy file of one array, perhaps with companions."""

import io
import math
from typing import Any

import numpy as np

from GAIL.data.memory import GAILMem
from GAIL.data.npz import check_size, read_header
from GAIL.data.pack import needs_pickle
from GAIL.errors import InputError
from GAIL.formats.fields import Fields, of_arrays
from GAIL.formats.interface import Candidate, Found
from GAIL.formats.multi_file import group_of, merged, role_in_name
from GAIL.formats.named_arrays import read_fields
from GAIL.formats.objects import fields_of

MAGIC = b"\x93NUMPY"


def find(file: Candidate) -> Found | None:
    if not file.head.startswith(MAGIC):
        return None
    group = group_of(file)
    return Found(group[0].path, lambda: ("npy", _read(group)))


def _read(group: list[Candidate]) -> GAILMem:
    parts = [_fields(file) for file in group]
    return read_fields(merged(parts, [file.path.name for file in group]), group[0].choice)


def _fields(file: Candidate) -> Fields:
    stream = io.BytesIO(file.content(2))
    shape, dtype = read_header(stream)
    size = math.prod(max(n, 1) for n in shape) * max(dtype.itemsize, 1)
    check_size(file.path, f"its array of shape {shape}", size)
    if dtype.hasobject and not file.trust_pickle:
        raise needs_pickle(file.path, "its array")
    if not dtype.hasobject and math.prod(shape) * dtype.itemsize > stream.getbuffer().nbytes:
        raise ValueError("the array is shorter than its header says")
    stream.seek(0)
    array: Any = np.load(stream, allow_pickle=file.trust_pickle)
    if stream.read(1):
        raise InputError(
            f"{file.path} has several arrays, one after another, with no names. Save them with "
            "numpy.savez(file, states=..., actions=...)."
        )
    role = role_in_name(file.path.name)
    if dtype.names:
        return of_arrays(file.path, {name: array[name] for name in dtype.names})
    if dtype.hasobject and not (role and array.ndim):
        return fields_of(file.path, array.tolist())
    fields = of_arrays(file.path, {file.path.name: array})
    fields.known = {file.path.name: role and (role[0], "")}
    return fields
