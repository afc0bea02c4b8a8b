"""Reads and writes npz files. Reading never unpickles, and trusts no header."""

import json
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from GAIL.arrays import Array, Columns
from GAIL.data.capacity import bytes_setting, check_fits
from GAIL.errors import InputError, MissingFileError, describe
from GAIL.files import check_not_pointer

DEFAULT_LIMIT_GB = 8.0
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TokenError,
    TypeError,
    ValueError,
)


class Archive(NamedTuple):
    arrays: Columns
    pickled: list[str]
    """The arrays that were skipped because only pickle can read them."""


def check_size(path: Path, what: str, size: int) -> None:
    """Refuse to allocate more for one file than the limit allows."""
    limit = (bytes_setting("GAIL_MAX_FILE_GB") or DEFAULT_LIMIT_GB * 2**30) / 2**30
    if size > limit * 2**30:
        raise InputError(
            f"{path}: {what} claims {size // 2**30:,} GB or more, over the limit of {limit:g} GB a "
            "file. If the file is not damaged, set the environment variable GAIL_MAX_FILE_GB "
            "higher."
        )


def check_dataset_fits(paths: list[Path]) -> None:
    """Refuse files that will not fit in memory together, judging by their unpacked sizes."""
    if not paths:
        return
    total = 0
    for path in paths:
        for file in path.rglob("*") if path.is_dir() else [path]:
            with suppress(*_DAMAGE):  # Its reader will say what is wrong.
                size = file.stat().st_size
                if zipfile.is_zipfile(file):
                    with zipfile.ZipFile(file) as archive:
                        size = sum(member.file_size for member in archive.infolist())
                total += size
    what = f"Loading {paths[0]}" + (f" and {len(paths) - 1} more" if paths[1:] else "")
    copies = 2 if paths[1:] else 1  # Joining them makes a copy.
    check_fits(what, copies * total, "Give fewer files to --demos, or record smaller images.")


def read_npz(path: Path, limited: bool = True, only: str | None = None) -> Archive:
    """Read every array that needs no pickle. Unless `limited`, it may be as large as the file."""
    with _reporting_damage(path):
        check_not_pointer(path)
    with _reporting_damage(path), zipfile.ZipFile(path) as archive:
        plain = {}
        pickled = []
        total = 0
        for member in archive.infolist():
            if not member.filename.endswith(".npy"):
                archive.open(member).close()  # This fails if the name is damaged.
                continue
            name = member.filename.removesuffix(".npy")
            if only not in (None, name):
                continue
            with archive.open(member) as file:
                shape, dtype = read_header(file)
            if dtype.hasobject:
                pickled.append(name)
                continue
            # An empty axis must not hide a huge one: each row costs memory later.
            total += math.prod(max(n, 1) for n in shape) * max(dtype.itemsize, 1)
            if total > path.stat().st_size or limited:
                check_size(path, f"the array {name!r} of shape {shape}", total)
            if math.prod(shape) * dtype.itemsize > member.file_size:
                raise ValueError(f"the array {name!r} is shorter than its header says")
            plain[name] = member
        arrays = {}
        for name, member in plain.items():
            with archive.open(member) as file:
                arrays[name] = npy.read_array(file, allow_pickle=False)
                if file.read(1):  # The checksum is only compared at the end.
                    raise ValueError(f"the array {name!r} is longer than its header says")
        return Archive(arrays, pickled)


def write_npz(file: IO[bytes], arrays: Columns, compress: bool = True) -> None:
    """Write an npz. Only images and text are compressed: floats shrink little and load slowly."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            member = zipfile.ZipInfo(f"{name}.npy")
            if compress and (array.dtype == np.uint8 or array.dtype.kind == "U"):
                member.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(member, "w", force_zip64=True) as stream:
                npy.write_array(stream, np.asarray(array), allow_pickle=False)


def json_array(value: dict[str, Any]) -> Array:
    """Return JSON as an array that `json.loads(str(array))` reads back."""
    return np.array(json.dumps(value, default=repr))


@contextmanager
def reading_record(path: Path, array: Array | None, newest: int) -> Iterator[dict[str, Any]]:
    """Parse a file's JSON record, check its format version, and report faults in its use."""
    try:
        record = json.loads(str(array))
        if record["format_version"] > newest:
            raise InputError(
                f"{path} has format version {record['format_version']}, and this GAIL reads up to "
                f"{newest}. Upgrade GAIL."
            )
        yield record
    except InputError:
        raise
    except (*_DAMAGE, LookupError, AttributeError, AssertionError) as error:
        raise InputError(
            f"{path}: its record is missing or damaged ({describe(error)}). "
            "Restore the file from a copy."
        ) from error


def read_header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    old = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    return shape, dtype


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    try:
        if path.stat().st_size == 0:
            raise InputError(f"{path} is empty. Delete it, or copy it again from its source.")
        yield
    except InputError:
        raise
    except FileNotFoundError as error:
        raise MissingFileError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (PermissionError, IsADirectoryError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except _DAMAGE as error:
        raise InputError(
            f"{path} is cut off, damaged or not an npz file ({describe(error)}). "
            "Copy it again from its source, or move it out of the folder."
        ) from error
