"""What a format is shown of a path, and what it answers."""

import gzip
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Self

from GAIL.data.capacity import check_fits
from GAIL.data.memory import GAILMem
from GAIL.data.npz import check_size
from GAIL.errors import InputError
from GAIL.files import as_text, check_not_pointer
from GAIL.formats.roles import Choice

HEAD = 4096
PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".mp4")
_GZIP = b"\x1f\x8b"
_BLOCK = 2**24
_SURE_AFTER = 2**28
"""Once this much is unpacked, the rest is taken to be packed as tightly."""


class Candidate(NamedTuple):
    path: Path
    head: bytes
    """A file's first bytes, unpacked if it is gzipped. A folder has none."""
    chosen: bool
    """The user named it."""
    expected: bool
    """It must be data: it is chosen, or has a data file's suffix."""
    trust_pickle: bool
    action_offset: int | None
    cache: dict[str, Any]
    """Shared by all the paths of one load."""
    choice: Choice
    """What `--columns` says."""

    def at(self, path: Path) -> Self:
        if not path.is_file():
            return self._replace(path=path, head=b"")
        check_size(path, "its size", path.stat().st_size)
        if path.suffix.lower() not in PICTURES:
            check_not_pointer(path)
        with gzip.open(path) if _is_gzipped(path) else path.open("rb") as file:
            return self._replace(path=path, head=file.read(HEAD))

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @property
    def opening(self) -> str:
        """The head as text. Where it is none, this has control characters."""
        return as_text(self.head)

    def plain(self) -> Path:
        """Return the path, for a reader that must jump about in the file."""
        if _is_gzipped(self.path):
            raise InputError(f"{self.path} cannot be read while it is gzipped. Unpack it first.")
        return self.path

    def content(self, growth: int = 1) -> bytes:
        """Return all the bytes. Reading them takes `growth` times their size in memory."""
        packed = _is_gzipped(self.path)
        size = _unpacked_size(self.path) if packed else self.path.stat().st_size
        check_fits(f"Loading {self.path}", growth * size, "Split it, and give fewer parts.")
        return gzip.decompress(self.path.read_bytes()) if packed else self.path.read_bytes()


class Found(NamedTuple):
    source: Path
    read: Callable[[], tuple[str, GAILMem]]
    """Returns the format's name, and the episodes."""
    lazy: bool = False
    """Only a part is read, so the reader itself checks that it fits in memory."""


def _is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == _GZIP


def _unpacked_size(path: Path) -> int:
    """The size that a gzip file states is only right up to 4 GB, so it is counted."""
    size = 0
    with path.open("rb") as packed, gzip.open(packed) as file:
        while block := len(file.read(_BLOCK)):
            size += block
            likely = size * path.stat().st_size // packed.tell() if size >= _SURE_AFTER else size
            check_size(path, "what it unpacks to", max(size, likely))
    return size
