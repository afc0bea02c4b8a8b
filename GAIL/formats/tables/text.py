"""Text tables and spreadsheets: one with a header, or a table of states beside one of actions."""

import csv
import io
import re
import zipfile
from collections import defaultdict
from typing import TYPE_CHECKING

from GAIL.data.memory import GAILMem
from GAIL.data.npz import check_size
from GAIL.errors import InputError, require
from GAIL.files import as_text
from GAIL.formats.fields import Fields, Values
from GAIL.formats.interface import PICTURES, Candidate, Found
from GAIL.formats.multi_file import group_of, merged, role_in_name
from GAIL.formats.named_arrays import read_fields
from GAIL.formats.roles import Choice, NoStatesError, is_bookkeeping, role_of
from GAIL.formats.tables.layout import LIST, is_data, sample
from GAIL.terminal import listed, logger

if TYPE_CHECKING:
    from GAIL.formats.tables.delimited import Grid

log = logger(__name__)

_GROWTH = 5
"""Reading text takes about this many times its size in memory."""
_CELL_BYTES = 64


def find(file: Candidate) -> Found | None:
    # In a folder, other text is taken for notes, and left alone.
    is_text = file.head and not re.search(r"[\x00-\x08]", file.opening)
    if not (is_text and (file.expected or file.suffix in (".csv", ".tsv", ".txt", ".dat"))):
        return None
    if file.suffix == ".txt" and not file.expected:
        lines = sample(file.opening.replace("\r", "\n"), None)[1]
        # A wide table's header may fill the opening.
        names = re.split(r"[\s,;]+", file.opening.partition("\n")[0].strip())
        has_header = len(names) > 2 and 2 * sum(bool(role_of(x)) for x in names) > len(names)
        if not has_header and 2 * sum(map(is_data, lines)) <= len(lines):
            return None
    group = group_of(file)

    def read() -> tuple[str, GAILMem]:
        texts = [(str(x.path), x.path.name, as_text(x.content(_GROWTH))) for x in group]
        return "text", _read(texts, None, file.choice)

    return Found(group[0].path, read)


def find_spreadsheet(file: Candidate) -> Found | None:
    old = file.head.startswith(b"\xd0\xcf\x11\xe0") and file.suffix == ".xls"
    if old or (file.head.startswith(b"PK") and b"opendocument.spreadsheet" in file.head[:200]):
        if file.chosen:
            raise InputError(
                f"{file.path} is a spreadsheet of another kind. Save it as xlsx or CSV."
            )
        return None
    if not (
        file.head.startswith(b"PK") and b".npy" not in file.head and zipfile.is_zipfile(file.path)
    ):
        return None
    with zipfile.ZipFile(file.path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return None
        check_size(file.path, "what it unpacks to", sum(x.file_size for x in archive.infolist()))
    return Found(file.path, lambda: ("xlsx", _read_workbook(file)))


def _read_workbook(file: Candidate) -> GAILMem:
    """Sheets that are named as companions make one recording. Otherwise each is its own."""
    sheets = _sheets(file)
    groups = defaultdict(list)
    for sheet in sheets:
        groups[role[1] if (role := role_in_name(sheet[1])) else sheet[1]].append(sheet)
    parts = {}
    failures = {}
    for group in groups.values():
        source, name, _ = group[0]
        try:
            parts[source] = _read(group, "\t", file.choice)
        except NoStatesError as error:
            failures[name] = error
    if not parts:
        raise next(iter(failures.values()), NoStatesError(f"{file.path} has no rows."))
    if failures:
        log.warning(
            "%s: no states were found on the sheets %s, so they are left out.",
            file.path,
            listed(failures),
        )
    return GAILMem.join(list(parts.values()), list(parts))


def _sheets(file: Candidate) -> list[tuple[str, str, str]]:
    openpyxl = require("openpyxl", "formats", f"Reading {file.path}")
    sheets = []
    cells = 0
    with file.path.open("rb") as stream:
        for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # The size that it states may be anything.
            text = io.StringIO()
            writer = csv.writer(text, delimiter="\t", lineterminator="\n")
            for row in sheet.iter_rows(values_only=True):
                check_size(file.path, "its cells", _CELL_BYTES * (cells := cells + len(row) + 1))
                writer.writerow(row)
            if text.getvalue().strip():
                sheets.append((f"{file.path}, sheet {sheet.title!r}", sheet.title, text.getvalue()))
    return sheets


def _read(texts: list[tuple[str, str, str]], separator: str | None, choice: Choice) -> GAILMem:
    """Take each table's description, name and text, and empty that list to free its memory."""
    from GAIL.formats.tables.delimited import read_grid  # Arrow takes a while to load.

    named = {name.lower() for names in choice.values() for name in names if not name.isdigit()}
    named -= {word.lower() for word in choice.get("choices", [])}
    labels = [name for _, name, _ in texts]
    grids: list[Grid] = []
    while texts:
        comma = any(grid.has_decimal_commas for grid in grids)
        grids.append(read_grid(texts[0][0], texts.pop(0)[2], named, separator, comma))
    grids = _without_numbered_headers(grids)
    parts = [_fields(grid, label, choice) for grid, label in zip(grids, labels, strict=True)]
    return read_fields(merged(parts, labels), choice)


def _without_numbered_headers(grids: list["Grid"]) -> list["Grid"]:
    """pandas calls columns 0, 1, 2 by default, and a row of data can look the same."""
    counting = [
        not any(x.titles) and x.first == list(map(str, range(len(x.titles)))) for x in grids
    ]
    sure = [
        looks
        and (len(x.titles) > 2 or "." in str(x.columns[0][1:20].to_pylist()))
        and len(x.lines) > 1
        for x, looks in zip(grids, counting, strict=True)
    ]
    steps = next((len(x.lines) - 1 for x, known in zip(grids, sure, strict=True) if known), None)
    settled = []
    for grid, looks, known in zip(grids, counting, sure, strict=True):
        if looks and not known and len(grid.lines) == steps:
            raise InputError(
                f"{grid.source}: its first line, {','.join(grid.first)}, may be a header or a step."
                " Give each of these files a header of words, or none a header."
            )
        header = known or (looks and steps is not None)
        if known:
            log.warning(
                "%s: its first line, which counts from 0, is taken for a header.", grid.source
            )
        settled.append(grid.below_first() if header else grid)
    return settled


def _fields(grid: "Grid", label: str, choice: Choice) -> Fields:
    from GAIL.formats.tables.cells import Cells
    from GAIL.formats.tables.delimited import distinct

    names = distinct(grid.titles)
    columns = dict(zip(names, grid.columns, strict=True))

    def read(wanted: dict[str, str]) -> dict[str, Values]:
        chosen = {name: (columns[name], role) for name, role in wanted.items()}
        return dict(Cells(grid.source, grid.lines).numbers(chosen))

    fields = Fields(grid.source, dict.fromkeys(names, ""), read, is_table=True)
    said = {(role_of(name) or [None])[0] for name in names}
    cells = {name: column[0].as_py() for name, column in columns.items() if len(column)}
    pictures = [name for name, cell in cells.items() if cell.strip().lower().endswith(PICTURES)]
    if pictures and "state" not in said | choice.keys():
        raise NoStatesError(
            f"{grid.source}: its column {pictures[0]!r} names images, such as "
            f"{cells[pictures[0]][:60]!r}, and GAIL does not open those. Load them into one uint8 "
            "array, and save it with numpy.savez(file, states=..., actions=..., dones=...)."
        )
    if (role := role_in_name(label)) and role[0] not in said and "state" not in said:
        own = [
            name
            for name in names
            if not is_bookkeeping(name) and (role_of(name) or ["length"])[0] == "length"
        ]
        by_place = all(re.fullmatch(r"[VX]?\d+|x", name) for name in own)
        fields.known = {x: (role[0], str(i) if by_place else x) for i, x in enumerate(own)}
    elif not (any(grid.titles) or choice) and re.match(LIST, grid.first[0]):
        raise NoStatesError(
            f"{grid.source} has no header, and its cells hold lists in brackets. Save a row for "
            "each step, under a header such as state,action,reward,done."
        )
    return fields
