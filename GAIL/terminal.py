"""Text for a terminal. Names come from files, and must neither steer it nor run in a shell."""

import logging
import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """Spell out control characters, apart from line breaks and tabs."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def say(text: object, stream: TextIO | None = None) -> None:
    print(printable(text), file=stream, flush=True)


def logger(name: str) -> logging.Logger:
    """Return a logger whose messages are printable, whichever handler shows them."""

    def clean(record: logging.LogRecord) -> bool:
        record.msg = printable(record.getMessage())
        record.args = ()
        return True

    log = logging.getLogger(name)
    log.addFilter(clean)
    return log


@contextmanager
def warnings_kept() -> Iterator[list[str]]:
    """Gather the package's warnings in a list, and show none."""
    kept: list[str] = []
    handler = logging.Handler(logging.WARNING)
    handler.emit = lambda record: kept.append(record.getMessage())  # type: ignore[method-assign]
    log = logging.getLogger("GAIL")
    before = log.propagate
    log.addHandler(handler)
    log.propagate = False
    try:
        yield kept
    finally:
        log.removeHandler(handler)
        log.propagate = before


def listed(items: Iterable[object], most: int = 8) -> str:
    every = list(items)
    more = f" and {len(every) - most:,} more" if every[most:] else ""
    return ", ".join(map(str, every[:most])) + more


def flag_of(setting: str) -> str:
    return f"--{setting.replace('_', '-')}"


def quoted(word: object) -> str:
    """Return a word as it must be typed in this system's shell."""
    text = str(word)
    if sys.platform != "win32":
        return shlex.quote(text) if re.search(r'["$`\\!]', text) else f'"{text}"'
    if re.search('["$`%\u201c-\u201e]', text):  # Only PowerShell can take these as they are.
        return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"
    return '"' + re.sub(r"\\+$", r"\g<0>\g<0>", text) + '"'
