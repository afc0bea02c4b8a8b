"""Splits a text table into cells, and reads its numbers, as people and spreadsheets save them."""

import codecs
import csv
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array
from GAIL.errors import InputError

_TRUE = ("true", "yes", "y", "t", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar")
_FALSE = ("false", "no", "n", "f", "falsch", "faux", "falso", "onwaar")
_WORDS = dict.fromkeys(_TRUE, "1") | dict.fromkeys(_FALSE, "0")
_NUMBER = re.compile(
    r"[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+(?=\.)|[1-9]\d{0,2}(\.\d{3})+(?=,))([.,]\d*)?|[.,]\d+)"
    r"(e[-+]?\d+)?|[-+]?(nan|inf|infinity)"
)
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ",."}
_TIDY = str.maketrans({"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "\u200b": "", "\ufeff": ""})
_DELIMITERS = ("\t", ";", "|", ",", " ")
_SAMPLE_LINES = 60


class Line(NamedTuple):
    number: int
    cells: list[str]


def is_number(cell: str) -> bool:
    return cell.lower() in _WORDS or bool(_NUMBER.fullmatch(cell.lower()))


def read_lines(path: Path, decimal_comma: bool = False) -> list[Line]:
    """Return the lines that hold anything. With `decimal_comma`, commas separate nothing."""
    lines = re.split(r"\r\n|\r|\n", _decode(path).translate(_TIDY))
    candidates = [mark for mark in _DELIMITERS if mark != "," or not decimal_comma]
    if stated := re.fullmatch(r'"?sep=(.)"?[,;\t]*', lines[0], re.IGNORECASE):
        lines[0] = ""
        candidates = [stated[1]]
    lines = [line.rstrip("\x1a") for line in lines]
    sample = [line for line in lines if line.strip()][:_SAMPLE_LINES]
    delimiter = max(candidates, key=lambda mark: _plausibility(_split(sample, mark)))
    return _split(lines, delimiter)


def read_numbers(path: Path, lines: list[Line], columns: dict[int, str]) -> tuple[Array, bool]:
    """Return the named columns as floats, and whether the file has decimal commas."""
    cells = [[line.cells[i] if i < len(line.cells) else "" for i in columns] for line in lines]
    try:
        values = np.array(cells, np.float64)
        comma = False
    except ValueError:
        for line, row in zip(lines, cells, strict=True):
            for name, cell in zip(columns.values(), row, strict=True):
                if not is_number(cell):
                    found = f"is {cell[:40]!r}" if cell else "is empty"
                    raise InputError(
                        f"{path}, line {line.number}: {name} {found}, where a number belongs. "
                        "Fill it in, or delete the line if it is a total or a note."
                    ) from None
        comma = _has_decimal_commas(path, lines, cells)
        plain = str.maketrans({",": ".", ".": ""} if comma else {",": ""})
        values = np.array(
            [[_WORDS.get(cell.lower(), cell).translate(plain) for cell in row] for row in cells],
            np.float64,
        )
    if (wrong := np.argwhere(~np.isfinite(values))).size:
        row, column = wrong[0]
        raise InputError(
            f"{path}, line {lines[row].number}: {list(columns.values())[column]} is NaN or "
            "infinite. Remove that episode, or fix what recorded it."
        )
    return values, comma


def _decode(path: Path) -> str:
    data = path.read_bytes()
    if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return data.decode("utf-16")
    if b"\0" in data[:4]:  # UTF-16 with no mark.
        return data.decode("utf-16-le" if data[0] else "utf-16-be")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def _split(lines: list[str], delimiter: str) -> list[Line]:
    if delimiter == " ":
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    split = []
    for row in reader:
        cells = [cell.strip().lstrip("'=").strip("'\"") for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            split.append(Line(reader.line_num, cells))
    return split


def _plausibility(lines: list[Line]) -> tuple[float, int]:
    """The right delimiter leaves the most numbers in lines that hold little else."""
    cells = [
        cell for line in lines if any(map(is_number, line.cells)) for cell in line.cells if cell
    ]
    numbers = sum(map(is_number, cells))
    covered = sum(len(cell) for cell in cells if is_number(cell))
    return covered + numbers, numbers


def _has_decimal_commas(path: Path, lines: list[Line], cells: list[list[str]]) -> bool:
    """Find the decimal mark. 1,234 may be either, so it needs other numbers to vouch for it."""
    sure: dict[str, tuple[int, str]] = {}
    unsure: dict[str, tuple[int, str]] = {}
    for line, row in zip(lines, cells, strict=True):
        for cell in row:
            if (at := max(cell.rfind(","), cell.rfind("."))) >= 0:
                kind = unsure if _GROUPED[cell[at]].fullmatch(cell) else sure
                kind.setdefault(cell[at], (line.number, cell))
    marks = unsure | sure
    if len(marks) > 1 or (not sure and "," in unsure):
        doubtful = [mark for mark in marks if mark not in sure] or sorted(
            marks, key=marks.__getitem__
        )
        number, cell = marks[doubtful[-1]]
        raise InputError(
            f"{path}, line {number}: {cell!r} is ambiguous, as its {doubtful[-1]!r} may mark "
            "decimals or thousands. Save the file with one decimal mark and no thousands "
            "separators."
        )
    return "," in marks
