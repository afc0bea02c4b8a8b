"""Reads columns of text as numbers, as people and spreadsheets write them."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from GAIL.arrays import Array, Columns
from GAIL.errors import InputError
from GAIL.formats.interface import PICTURES
from GAIL.formats.roles import COUNTS, LABELS, MARKS
from GAIL.formats.tables.layout import FALSE, LIST, NUMBER, TRUE
from GAIL.terminal import logger

log = logger(__name__)

Text = Any
"""An Arrow array of strings."""

_WORDS = dict.fromkeys(TRUE, "1") | dict.fromkeys(FALSE, "0")
_LETTERS = ({"t": "1", "f": "0"}, {"y": "1", "n": "0"})
_WORD = r"^[\pL_←→↑↓][\pL\d_ +.-]{0,40}$"
_WRAPPING = r"dtype=[\w.]+|np\.[a-z]+\d*_?\(|(np\.|torch\.)?(array|tensor)|[\[\]()]"


class Cells(NamedTuple):
    source: str
    lines: Array
    """Each row's line in the file."""

    def numbers(self, columns: dict[str, tuple[Text, str]]) -> Columns:
        """Take each column with its role. A count that holds no numbers is left out."""
        found: dict[str, tuple[Array | None, Text]] = {}
        for name, (text, role) in columns.items():
            if role in MARKS and _all(pc.equal(text[:1], "")) and _all(pc.equal(text, "")):
                log.warning(
                    "%s: %r is blank in every row. If it has formulas, open and save it.",
                    self.source,
                    name,
                )
            if role == "time":
                if (times := _times(text)) is not None:
                    found[name] = times, text
                continue
            if (values := _labels(text) if role in LABELS else _cast(text)) is None:
                text = _tidied(text, role)
                values = self._lists(name, text) if _is_listed(text) else _cast(text)
            if values is None and role == "action" and _all(_matches(text, _WORD)):
                values = text.to_numpy(zero_copy_only=False).astype(str)
            found[name] = values, text
        odd = {
            k: text for k, (x, text) in found.items() if x is None and columns[k][1] not in COUNTS
        }
        for name, text in odd.items():
            self._check_numbers(name, text, columns[name][1])
        if odd:
            plain = {
                k: text
                for k, (x, text) in found.items()
                if x is not None and x.dtype.kind == "f" and x.ndim == 1 and columns[k][1] != "time"
            }
            comma = self._has_decimal_commas(odd | plain)
            for name, text in (odd | plain).items():
                text = pc.replace_substring(text, "." if comma else ",", "")
                found[name] = _cast(pc.utf8_ltrim(pc.replace_substring(text, ",", "."), "+")), text
        arrays = {name: x for name, (x, _) in found.items() if x is not None}
        for name, values in arrays.items():
            is_needed = columns[name][1] not in ("next_state", "time")
            if is_needed and values.dtype.kind == "f" and not np.isfinite(values).all():
                row = np.argwhere(~np.isfinite(values))[0, 0]
                raise self._fault(
                    row,
                    f"{name!r} is NaN or infinite. Remove that episode, or fix what recorded it.",
                )
        return arrays

    def _check_numbers(self, name: str, text: Text, role: str) -> None:
        if (row := _first(pc.invert(_matches(text, f"^({NUMBER})$")))) is None:
            return
        cell = text[row].as_py()
        fix = "Fill it in, or delete the line if it is a total or a note."
        if cell.lower().endswith(PICTURES):
            fix = "GAIL does not open images. Load them into one uint8 array, in an npz file."
        elif role == "action" and not _all(pc.invert(_matches(text, _WORD))):
            fix = "Write every action as a number, or every one as a word."
        found = f"is {cell[:40]!r}" if cell else "is empty"
        raise self._fault(row, f"{name!r} {found}, where a number belongs. {fix}")

    def _lists(self, name: str, text: Text) -> Array:
        """Read cells such as `[0.5, 1]`, or an array as numpy prints it."""
        if (row := _first(_matches(text, r"\.\.\."))) is not None:
            raise self._fault(
                row, f"{name!r} was printed with '...' for most values. Save them all."
            )
        inner = pc.replace_substring_regex(text, _WRAPPING, " ")
        inner = pc.utf8_trim(inner, " ,;\n\t")
        if (
            row := _first(pc.and_(_matches(inner, r"\d,\d"), _matches(inner, r"[\s;]")))
        ) is not None:
            raise self._fault(
                row, f"{name!r} has commas that may mark decimals. Save it with points."
            )
        lists = pc.split_pattern_regex(inner, r"[\s,;]+")
        widths = pc.list_value_length(lists).to_numpy()
        if (uneven := np.flatnonzero(widths != widths[0])).size:
            told = (
                f"{name!r} has {widths[uneven[0]]} values in its brackets, and at first {widths[0]}"
            )
            raise self._fault(uneven[0], f"{told}. Save as many for each step.")
        each = Cells(self.source, np.repeat(self.lines, widths))
        return each.numbers({name: (pc.list_flatten(lists), "state")})[name].reshape(len(text), -1)

    def _has_decimal_commas(self, columns: dict[str, Text]) -> bool:
        """Find the decimal mark. 1,234 may be either, so it needs other numbers to vouch for it."""
        sure: dict[str, tuple[int, str]] = {}
        unsure: dict[str, tuple[int, str]] = {}
        for text in columns.values():
            for mark in ",.":
                has = _matches(text, rf"\{mark}[^,.]*$")
                grouped = _matches(text, rf"^[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+$")
                for kind, rows in ((unsure, grouped), (sure, pc.and_not(has, grouped))):
                    if (row := _first(rows)) is not None:
                        kind[mark] = min(kind.get(mark, (row, "~")), (row, text[row].as_py()))
        marks = unsure | sure
        if len(marks) > 1 or (not sure and "," in unsure):
            mark = ([x for x in marks if x not in sure] or sorted(marks, key=marks.__getitem__))[-1]
            row, cell = marks[mark]
            raise self._fault(
                row,
                f"{cell!r} is ambiguous, as its {mark!r} may mark decimals or thousands. Save the "
                "file with one decimal mark and no thousands separators.",
            )
        return "," in marks

    def _fault(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.source}, line {self.lines[row]}: {cause}")


def trimmed(text: Text) -> Text:
    """Spreadsheets guard text with a ' or as ="..."."""
    return pc.utf8_trim(pc.utf8_ltrim(pc.utf8_trim_whitespace(text), "'="), "'\"")


def _tidied(text: Text, role: str) -> Text:
    """Turn true and false into numbers. Letters count only if all are of one pair."""
    coded = pc.dictionary_encode(text) if len(pc.unique(text[:100])) < 20 else None
    distinct = trimmed(coded.dictionary if coded is not None else text)
    lower = pc.utf8_lower(distinct)
    words = _WORDS | ({"": "0"} if role in MARKS else {})
    for pair in _LETTERS:
        if _all(pc.is_in(lower, pa.array([*pair, *words, "0", "1"]))):
            words |= pair
    places = pc.index_in(lower, pa.array(list(words)))
    distinct = pc.coalesce(
        pa.array(list(words.values())).take(places).cast(distinct.type), distinct
    )
    return distinct if coded is None else distinct.take(coded.indices)


def _labels(text: Text) -> Array:
    """Any label will do for an episode, and a blank one continues the episode above."""
    text = trimmed(text)
    codes = pc.dictionary_encode(text).indices.to_numpy()
    filled = pc.not_equal(text, "").to_numpy(zero_copy_only=False)
    return np.asarray(codes[np.maximum.accumulate(np.where(filled, np.arange(len(codes)), 0))])


def _times(text: Text) -> Array | None:
    """Return values that sort as the times do, from numbers, or from dates in ISO's order."""
    text = pc.replace_substring(trimmed(text), ",", ".")
    if _all(_matches(text[:8], r"^(\d{4}-\d\d-\d\d|\d\d:\d\d:)")):
        return np.array(pc.rank(text, tiebreaker="dense"))
    return _cast(text)


def _cast(text: Text) -> Array | None:
    try:
        pc.cast(text[:8], pa.float64())  # A column of words fails at once, and not in every row.
        return np.array(pc.cast(text, pa.float64()))
    except pa.ArrowInvalid:
        return None


def _is_listed(text: Text) -> bool:
    """One number in brackets is how accountants write a minus."""
    pattern = rf"^{LIST}"
    if not _all(_matches(text[:1], pattern)) or _first(_matches(text[:1], r"^\([\d.]+\)$")) == 0:
        return False
    return _all(_matches(text, pattern))


def _matches(text: Text, pattern: str) -> Any:
    return pc.match_substring_regex(text, pattern, ignore_case=True)


def _all(marks: Any) -> bool:
    return bool(pc.all(marks).as_py())


def _first(marks: Any) -> int | None:
    row = pc.index(marks, True).as_py()
    return None if row < 0 else int(row)
