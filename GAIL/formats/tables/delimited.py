"""Splits a text table into columns with Arrow, and leaves out the lines that are no rows."""

import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from GAIL.arrays import Array
from GAIL.errors import InputError
from GAIL.formats.roles import NoStatesError
from GAIL.formats.tables.cells import Text, trimmed
from GAIL.formats.tables.layout import COMMENT, Layout, find_layout, is_value, sample, split
from GAIL.terminal import listed, logger

log = logger(__name__)

_TIDY = {"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "\u200b": "", "\ufeff": "", "\x1a": ""}
_TIDY |= {"\r\n": "\n", "\r": "\n"}
_BLOCK = 2**24
_SUMMARY = re.compile(
    r"(grand |sub)?(totals?|sum|summe|somme|suma|gesamt|totaal|mean|average|avg|median|min|max|std"
    r"|stdev|count):?",
    re.IGNORECASE,
)


class Grid(NamedTuple):
    source: str
    titles: list[str]
    """All are blank where there is no header."""
    columns: list[Text]
    lines: Array
    first: list[str]
    has_decimal_commas: bool

    def below_first(self) -> "Grid":
        """Take the first row for the header."""
        columns = [column[1:] for column in self.columns]
        return self._replace(titles=self.first, columns=columns, lines=self.lines[1:])


def tidy(text: str) -> str:
    for odd, plain in _TIDY.items():
        text = text.replace(odd, plain)
    return text


def read_grid(
    source: str, text: str, named: set[str], separator: str | None, decimal_comma: bool
) -> Grid:
    text = tidy(text)
    separator, lines = sample(text, separator, decimal_comma)
    if not (layout := find_layout(separator, lines, named)):
        raise NoStatesError(f"{source} has no rows of numbers. Give a table with one row a step.")
    above = (x for x in lines if x.end <= layout.skipped and len(x.cells) == len(layout.titles) > 2)
    if hidden := [
        x.end for x in above if COMMENT.match(x.cells[0]) and all(map(is_value, x.cells[1:]))
    ]:
        log.warning("%s: the lines %s begin with #, and are left out.", source, listed(hidden))
    if separator == " " and re.search(r"  |\t|\n | \n", text):
        text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
    start = 0
    for _ in range(layout.skipped):
        start = text.index("\n", start) + 1
    data = text.encode()
    start = len(text[:start].encode())
    quoted = '"' in text
    del text
    table, numbers = _parsed(source, pa.py_buffer(data)[start:], layout)
    commas = separator != "," and any(
        "," in x and is_value(x) for line in lines for x in line.cells
    )
    columns = [column.combine_chunks() for column in table.columns]
    del table
    keep = _are_rows(source, columns, layout.titles)
    if quoted:
        _check_quotes(source, columns, numbers, separator)
    if not keep.all():
        _note_gaps(source, keep, numbers)
        columns = [column.filter(keep) for column in columns]
    for extra in columns[len(layout.titles) :]:
        if (filled := np.flatnonzero(pc.not_equal(trimmed(extra), ""))).size:
            cells = sum(bool(column[filled[0]].as_py()) for column in columns)
            raise _too_long(
                source, numbers[keep][filled[0]], max(cells, len(layout.titles) + 1), layout
            )
    return Grid(
        source, layout.titles, columns[: len(layout.titles)], numbers[keep], layout.first, commas
    )


def _parsed(source: str, data: Any, layout: Layout) -> tuple[Any, Array]:
    """Return every line as a row of text, and its number. Short ones are filled up."""
    names = [str(i) for i in range(layout.width)]
    uneven: dict[int, list[str]] = {}
    long: list[tuple[int, int]] = []

    def even_out(row: Any) -> str:
        cells = next((line.cells for line in split([row.text], layout.separator)), [])
        if cells and COMMENT.match(cells[0]) and len(cells) > layout.width:
            cells = []
        if len(cells) > layout.width:
            long.append((row.number + layout.skipped, len(cells)))
            return "error"
        uneven[row.number] = cells + [""] * (layout.width - len(cells))
        return "skip"

    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(use_threads=False, column_names=names, block_size=_BLOCK),
            csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=even_out,
            ),
            csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())
            ),
        )
    except pa.ArrowInvalid:
        if long:
            raise _too_long(source, *long[0], layout) from None
        raise
    numbers = np.arange(1, len(table) + len(uneven) + 1)
    if uneven:
        added = pa.table(list(map(list, zip(*uneven.values(), strict=True))), schema=table.schema)
        order = np.argsort(np.append(np.setdiff1d(numbers, list(uneven)), list(uneven)))
        table = pa.concat_tables([table, added]).take(order)
    return table, numbers + layout.skipped


def _are_rows(source: str, columns: list[Text], titles: list[str]) -> Array:
    """Leave out blank lines, comments, a header that comes again, and notes or totals below."""
    first = columns[0]
    odd = np.flatnonzero(pc.invert(pc.match_substring_regex(first, r"^[-\d\[]")))
    keep = np.ones(len(first), bool)
    if not len(odd) and (len(titles) == 1 or is_value(first[-1].as_py().strip())):
        return keep
    rest = [trimmed(column.take(odd)) for column in columns]
    filled = np.array([pc.not_equal(column, "") for column in rest])
    again = np.logical_and.reduce(
        [pc.equal(pc.utf8_ltrim(x, "# "), title) for x, title in zip(rest, titles, strict=False)]
    )
    keep[odd[again | ~filled.any(axis=0)]] = False
    # In a column of notes, a # is only the start of one.
    of_notes = len(odd) > len(first) / 2
    for i in np.flatnonzero(pc.starts_with(rest[0], "#")):
        is_row = of_notes and sum(is_value(column[i].as_py()) for column in rest) > len(titles) / 3
        keep[odd[i]] &= is_row or not COMMENT.match(rest[0][i].as_py())
    for row in np.flatnonzero(keep)[::-1] if len(titles) > 1 else ():
        cells = [column[row].as_py().strip() for column in columns]
        is_summary = _SUMMARY.fullmatch(next(filter(None, cells), ""))
        if (is_value(cells[0]) or any(cells[1:])) and not is_summary:
            break
        if is_summary:
            log.warning("%s: the row %r below the table is left out.", source, is_summary[0])
        keep[row] = False
    return keep


def _check_quotes(source: str, columns: list[Text], numbers: Array, separator: str) -> None:
    """A quote that is never closed takes the rows below it into its cell."""
    row = rf"\n[^\n\[\]]*(\x{{{ord(separator):x}}}[^\n\[\]]*){{{min(len(columns) - 1, 20)}}}"
    for column in columns if separator != " " else ():
        swallowed = pc.and_not(
            pc.match_substring_regex(column, row), pc.match_substring(column, "[")
        )
        if (at := pc.index(swallowed, True).as_py()) >= 0:
            raise InputError(
                f"{source}, line {numbers[at]}: a cell opens a quote that runs on over the rows "
                "below. Close it, or delete it."
            )


def _note_gaps(source: str, keep: Array, numbers: Array) -> None:
    inside = ~keep & (np.cumsum(keep) > 0) & (np.cumsum(keep) < keep.sum())
    # Some programs on Windows leave a blank line after every row.
    if inside.any() and not (inside.sum() == keep.sum() - 1 and keep[::2].all()):
        log.warning(
            "%s: the lines %s are blank, comments or headers. They end no episode.",
            source,
            listed(numbers[inside]),
        )


def _too_long(source: str, line: int, cells: int, layout: Layout) -> InputError:
    return InputError(
        f"{source}, line {line} has {cells} cells, where the table has {len(layout.titles)} "
        "columns. If the numbers have decimal commas, save it with semicolons between cells. A "
        "list in brackets needs quotes around it."
    )


def distinct(titles: list[str]) -> list[str]:
    """Number the columns that have no title, from 0, and tell apart those that share one."""
    seen: Counter[str] = Counter()
    names = []
    for i, title in enumerate(titles):
        seen[title] += 1
        blank = f"Unnamed: {i}" if any(titles) else str(i)
        names.append((title + "'" * (seen[title] - 1)) if title else blank)
    return names
