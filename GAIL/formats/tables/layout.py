"""Finds, in a text table's first lines, its separator, its header and where its rows begin."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from GAIL.formats.roles import role_of

TRUE = ("true", "yes", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar")
FALSE = ("false", "no", "falsch", "faux", "falso", "onwaar")
NUMBER = (
    r"[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+\.\d*|[1-9]\d{0,2}(\.\d{3})+,\d*|\d+[.,]\d*|[.,]\d+)"
    r"(e[-+]?\d+)?|nan|inf|infinity)"
)
LIST = r"(np\.|torch\.)?(array|tensor)?[\[(]"
COMMENT = re.compile(r"#(?!N/A|#+$|[A-Z/0]+[!?]$)")
"""Spreadsheets' errors, such as #DIV/0!, are no comments."""
_VALUE = re.compile(
    rf"({NUMBER}|{'|'.join(TRUE + FALSE)}|[tfyn])$|{LIST}[\s\[(]*[-+.\dn]", re.IGNORECASE
)
_WHOLE = re.compile(rf"{NUMBER}|{'|'.join(TRUE + FALSE)}|{LIST}.*[\])]", re.IGNORECASE | re.DOTALL)
_SEPARATORS = ("\t", ";", "|", ",", " ")
_SAMPLE_LINES = 80
_SAMPLE_SIZE = 2**22


class Line(NamedTuple):
    end: int
    """How many lines of the text there are up to its end."""
    cells: list[str]
    """Without the empty ones at its end."""
    width: int


class Layout(NamedTuple):
    separator: str
    titles: list[str]
    skipped: int
    """The lines above the first row."""
    width: int
    first: list[str]
    """The first row's cells."""


def is_value(cell: str) -> bool:
    return bool(_VALUE.match(cell))


def is_data(line: Line) -> bool:
    filled = [cell for cell in line.cells if cell]
    if COMMENT.match(line.cells[0]) or (len(filled) == 2 and not is_value(filled[0])):
        return False  # As "Episodes: 3" is not.
    values = [cell for cell in filled if is_value(cell)]
    letters = all(len(cell) == 1 and cell.isalpha() for cell in values)  # As in t,x,y.
    return 2 * len(values) >= len(filled) and not (letters and len(filled) > 1)


def split(lines: Iterable[str], separator: str) -> list[Line]:
    """Return the lines that hold anything."""
    if separator == " ":
        lines = (" ".join(line.split()).replace("# ", "#", 1) + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    found = []
    try:
        for row in reader:
            cells = [cell.strip().lstrip("'=").strip("'\"") for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                found.append(Line(reader.line_num, cells, len(row)))
    except csv.Error:  # With the wrong separator, a line may be one endless cell.
        pass
    return found


def sample(text: str, separator: str | None, decimal_comma: bool = False) -> tuple[str, list[Line]]:
    """Return the separator, and the first lines. With `decimal_comma`, commas separate nothing."""
    lines = list(itertools.islice(io.StringIO(text[:_SAMPLE_SIZE]), 20 * _SAMPLE_LINES))
    filled = itertools.accumulate(bool(line.strip(" ,;\t\n")) for line in lines)
    lines = [line for line, count in zip(lines, filled, strict=True) if count <= _SAMPLE_LINES]
    marks = [separator] if separator else [x for x in _SEPARATORS if x != "," or not decimal_comma]
    if lines and (stated := re.fullmatch(r'"?sep=(.)"?[,;\t]*\n', lines[0], re.IGNORECASE)):
        lines[0] = "\n"
        marks = [stated[1]]
    marks = marks[:1] + [x for x in marks[1:] if any(x in line for line in lines) or x == " "]
    best = max(marks, key=lambda mark: _plausibility(split(lines, mark)))
    return best, split(lines, best)


def find_layout(separator: str, lines: list[Line], named: set[str]) -> Layout | None:
    """`named` are titles that the user expects. Return None if there are no rows."""
    header = _header(lines, named)
    titles = _titles(header) if header else []
    below = [line for line in lines if not header or line.end > header.end]
    # Titles, a line of units and comments go. A full row with a bad cell stays, to be refused.
    first = next((line for line in below if is_data(line) or _is_row(line, titles)), None)
    if first is None:
        return None
    rows = [line for line in below if line.end >= first.end]
    skipped = max((line.end for line in lines if line.end < first.end), default=0)
    usual = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    if header and usual == len(titles) + 1 and _counts_up([row.cells[0] for row in rows]):
        titles = ["", *titles]  # R's write.table gives its row names no title.
    elif header and usual == len(titles) + 1 == header.width:
        places = [row.cells[-1] for row in rows]
        titles += [""] * (_counts_up(places) or _counts_up(places, from_zero=True))
    width = Counter(row.width for row in rows).most_common(1)[0][0]
    width = max(width, len(titles))
    return Layout(separator, titles or [""] * usual, skipped, width, first.cells)


def _header(lines: list[Line], named: set[str]) -> Line | None:
    """Return the line that names most columns, or else a line of words just above the rows."""

    def names(line: Line) -> int:
        known = (
            role_of(cell) or cell.lower() in named
            for cell in _titles(line)
            if len(cell) > 1 or cell.lower() in named
        )
        return 0 if is_data(line) and not named & set(line.cells) else sum(map(bool, known))

    widest = max((len(line.cells) for line in lines[-20:]), default=0)
    best = max(
        lines[:40], key=lambda line: (names(line), len(_titles(line)) == widest), default=None
    )
    if best and names(best) > (len(_titles(best)) != widest):
        return best
    above = list(itertools.takewhile(lambda line: not is_data(line), lines))
    rows = lines[len(above) :]
    if rows and not rows[0].cells[0] and _counts_up(rows[0].cells[1:], from_zero=True):
        return rows[0]  # pandas' own, with its index.
    usual = Counter(len(row.cells) for row in rows).most_common(1)[0][0] if rows else 0
    fitting = [line for line in above if len(_titles(line)) == usual]
    return fitting[0 if usual > 1 else -1] if fitting else None


def _titles(header: Line) -> list[str]:
    """`numpy.savetxt` puts them behind a #."""
    return [header.cells[0].lstrip("# "), *header.cells[1:]]


def _is_row(line: Line, titles: list[str]) -> bool:
    wide = len(titles) - 1 <= len(line.cells) <= len(titles) and not COMMENT.match(line.cells[0])
    return wide and any(
        cell in ("NA", "N/A") or (is_value(cell) and not cell.isalpha()) for cell in line.cells
    )


def _counts_up(cells: list[str], from_zero: bool = False) -> bool:
    first = 0 if from_zero else 1
    return bool(cells) and cells == [str(i + first) for i in range(len(cells))]


def _plausibility(lines: list[Line]) -> tuple[float, int]:
    """The right separator leaves the most values in lines that hold little else."""
    values = [
        cell
        for line in lines
        for cell in line.cells
        if _WHOLE.fullmatch(cell) and cell.strip(",") == cell
    ]
    return sum(map(len, values)) + len(values), len(values)
