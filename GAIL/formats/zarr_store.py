"""Diffusion Policy's replay buffers: arrays under `data`, and `meta/episode_ends`."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from GAIL.data.capacity import check_fits
from GAIL.data.memory import GAILMem
from GAIL.data.npz import check_size
from GAIL.errors import InputError, describe, require
from GAIL.formats.fields import Fields, Values
from GAIL.formats.interface import Candidate, Found
from GAIL.formats.named_arrays import read_fields
from GAIL.spaces.tree import MAX_DEPTH
from GAIL.terminal import logger

log = logger(__name__)

_GROUPS = (".zgroup", "zarr.json")
_ARRAYS = (".zarray", "zarr.json")


def find(file: Candidate) -> Found | None:
    if file.head.startswith(b"PK") and b".npy" not in file.head and zipfile.is_zipfile(file.path):
        with zipfile.ZipFile(file.path) as archive:
            groups = [x for x in map(PurePosixPath, archive.namelist()) if x.name in _GROUPS]
        root = min(groups, key=lambda x: len(x.parts)).parent if groups else None
    else:
        root = PurePosixPath() if any((file.path / x).is_file() for x in _GROUPS) else None
    return Found(file.path, lambda: ("zarr", _read(file, root)), lazy=True) if root else None


def _read(file: Candidate, root: PurePosixPath) -> GAILMem:
    """Only the wanted arrays are opened. Cameras are large, and have codecs of their own."""
    path = file.path
    zarr = require("zarr", "formats", f"Reading {path}")
    with ExitStack() as stack:
        if file.head:
            store = stack.enter_context(zarr.storage.ZipStore(path, mode="r"))
            top: Any = zipfile.Path(stack.enter_context(zipfile.ZipFile(path)))
        else:
            store, top = path, path
        arrays = {}
        for place, about in _arrays_under(top, root):
            name = str(place.relative_to(root)).removeprefix("data/").removeprefix("meta/")
            arrays[name.replace("/", ".")] = place, about

        def read(wanted: dict[str, str]) -> dict[str, Values]:
            opened = {name: _opened(zarr, store, path, *arrays[name]) for name in wanted}
            size = sum(array.nbytes for array in opened.values())
            check_size(path, f"the array {max(opened, key=lambda x: opened[x].nbytes)!r}", size)
            check_fits(f"Loading {path}", size, "Name fewer arrays with --columns.")
            return {name: _values(path, name, x, wanted[name]) for name, x in opened.items()}

        shown = {name: str(tuple(about["shape"])) for name, (_, about) in arrays.items()}
        return read_fields(Fields(str(path), shown, read), file.choice)


def _arrays_under(top: Any, group: PurePosixPath) -> Iterator[tuple[PurePosixPath, Any]]:
    """Yield each array's place and metadata, without listing its chunks."""
    folder = top.joinpath(*group.parts) if group.parts else top
    for child in sorted((x for x in folder.iterdir() if x.is_dir()), key=lambda x: x.name):
        notes = [json.loads((child / x).read_bytes()) for x in _ARRAYS if (child / x).exists()]
        if notes and notes[0].get("shape"):
            yield group / child.name, notes[0]
        elif any((child / x).exists() for x in _GROUPS) and len(group.parts) < MAX_DEPTH:
            yield from _arrays_under(top, group / child.name)


def _opened(zarr: Any, store: Any, path: Path, place: PurePosixPath, about: Any) -> Any:
    if "pickle" in json.dumps(about).lower():
        raise InputError(f"{path}: '{place}' is pickled, which can run any code. Save numbers.")
    try:
        return zarr.open_array(store, path=str(place), mode="r")
    except (ValueError, TypeError, LookupError) as error:
        raise InputError(
            f"{path}: zarr cannot open '{place}' ({describe(error)}). Install its codec, or name "
            "other arrays with --columns."
        ) from error


def _values(path: Path, name: str, array: Any, role: str) -> Values:
    if role in ("state", "action") and (absent := array.nchunks - array.nchunks_initialized):
        log.warning(
            "%s: %r lacks %d of its %d chunks, which read as zeros. zarr leaves out a chunk of "
            "zeros. If these were not, copy it again.",
            path,
            name,
            absent,
            array.nchunks,
        )
    return np.asarray(array)
