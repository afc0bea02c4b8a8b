"""Parquet tables, and LeRobot's folders of them."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from GAIL.data.memory import GAILMem
from GAIL.data.npz import check_size
from GAIL.data.pack import natural_order
from GAIL.errors import InputError
from GAIL.files import check_not_pointer
from GAIL.formats.fields import Fields, Values, as_values
from GAIL.formats.interface import Candidate, Found
from GAIL.formats.named_arrays import read_fields
from GAIL.formats.roles import COUNTS, LABELS
from GAIL.spaces.tree import MAX_DEPTH
from GAIL.terminal import listed, logger

log = logger(__name__)

_LEROBOT_STATES = ("observation.state", "observation.environment_state")


def find(file: Candidate) -> Found | None:
    if not file.head.startswith(b"PAR1"):
        return None
    return Found(
        file.path, lambda: ("parquet", read_fields(_fields(file.path, [file.plain()]), file.choice))
    )


def find_lerobot(folder: Candidate) -> Found | None:
    info = folder.path / "meta" / "info.json"
    if folder.head or not info.is_file():
        return None
    return Found(folder.path, lambda: ("lerobot", _read_lerobot(folder, info)))


def _read_lerobot(folder: Candidate, info: Path) -> GAILMem:
    """Version 2 has a file for each episode, and version 3 many episodes in a file."""
    features = json.loads(folder.at(info).content(10))["features"]
    if not (files := sorted(folder.path.glob("data/**/[!.]*.parquet"), key=natural_order)):
        raise InputError(f"{folder.path} has no Parquet files under data/. Download those too.")
    for file in files:
        check_not_pointer(file)
    if files[1:] and _is_cut_off(files[-1]):
        log.warning("%s is cut off, as by an interrupted recording, and is left out.", files.pop())
    fields = _fields(folder.path, files)
    if cameras := [
        name for name, about in features.items() if about["dtype"] in ("video", "image")
    ]:
        log.warning(
            "%s: the cameras %s are not read, so the policy will not see them.",
            folder.path,
            listed(cameras),
        )
        fields.known |= {name: None for name in fields.shown if name.startswith(tuple(cameras))}
        fields.shown |= {
            name: "(a camera)" for name in cameras if features[name]["dtype"] == "video"
        }
        fields.known |= dict.fromkeys(cameras)
    return read_fields(fields, folder.choice)


def _fields(source: Path, files: list[Path]) -> Fields:
    import pyarrow as pa
    from pyarrow import parquet

    size = 0
    for file in files:
        if _is_cut_off(file):
            raise InputError(f"{file} is cut off, and cannot be read. Delete it, or copy it again.")
        about = parquet.read_metadata(file)
        if any(
            about.schema.column(i).path.count(".") > MAX_DEPTH for i in range(about.num_columns)
        ):
            raise InputError(f"{file} is nested over the limit of {MAX_DEPTH} levels.")
        for group in map(about.row_group, range(about.num_row_groups)):
            columns = list(map(group.column, range(group.num_columns)))
            size += sum(max(8 * x.num_values, x.total_uncompressed_size) for x in columns)
        check_size(source, "its values", size)
    names = _flat(parquet.read_schema(files[0]).empty_table()).column_names

    def read(wanted: dict[str, str]) -> dict[str, Values]:
        if absent := wanted.keys() - set(names):
            raise InputError(f"{source}: {listed(absent)} is in a video, which is not read.")
        prefixes = {name.rsplit(".", i)[0] for name in wanted for i in range(name.count(".") + 1)}
        parts = []
        for file in files:
            schema = parquet.read_schema(file)
            tops = [top for top in schema.names if top in prefixes]
            texts = [top for top in tops if "string" in str(schema.field(top).type)[:12]]
            # Kept as codes, a long text that repeats takes no more room than in the file.
            with parquet.ParquetFile(file, read_dictionary=texts) as opened:
                parts.append(_flat(opened.read(tops)).select(list(wanted)))
        table = pa.concat_tables(parts, promote_options="permissive")
        return {
            name: _values(source, name, table[name].combine_chunks(), role)
            for name, role in wanted.items()
        }

    fields = Fields(str(source), dict.fromkeys(names, ""), read, is_table=True)
    if {"episode_index", "frame_index"} <= set(names):  # There, `next.done` may mark several rows.
        states = [name for name in _LEROBOT_STATES if name in names]
        others = (
            ("next.", "observation.", "action.") if states and "action" in names else ("next.",)
        )
        fields.known = {
            name: None for name in names if name.startswith(others) and name != "next.reward"
        }
        fields.known |= {name: ("state", name.removeprefix("observation.")) for name in states}
    return fields


def _is_cut_off(file: Path) -> bool:
    """The footer, which says where everything is, is written last."""
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - 4, 4))
        return stream.read() != b"PAR1"


def _flat(table: Any) -> Any:
    """Make a column of each field in a struct."""
    while (flatter := table.flatten()).column_names != table.column_names:
        table = flatter
    return table


def _values(source: Path, name: str, column: Any, role: str) -> Values:
    import pyarrow as pa

    from GAIL.formats.tables.cells import Cells

    if pa.types.is_dictionary(column.type) and not column.null_count:
        if role in LABELS:
            return np.array(column.indices)
        distinct = _values(source, name, column.dictionary, role)
        return np.take(distinct, np.array(column.indices), axis=0)
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        cells = Cells(str(source), np.arange(1, len(column) + 1))
        numbers = cells.numbers({name: (column.fill_null(""), role)})
        return numbers.get(name, np.zeros(0)) if role in COUNTS else numbers[name]
    shape = [len(column)]
    values = column
    while hasattr(values, "value_lengths") and not values.null_count and len(values):
        lengths = np.array(values.value_lengths())
        if np.ptp(lengths):
            break
        shape.append(lengths[0])
        values = values.flatten()
    if values.null_count or hasattr(values, "value_lengths"):
        return as_values(source, name, column.to_pylist())
    return np.array(values.to_numpy(zero_copy_only=False)).reshape(shape)
