"""Finds seeds that a folder of packs does not hold yet, and checks that new packs fit in."""

import functools
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from GAIL.collecting.collector import check_episodes
from GAIL.data.pack import read_origin
from GAIL.data.record import Record
from GAIL.errors import InputError
from GAIL.files import PathLike, as_path, check_writable, create_file

_CLAIM = ".seeds-"


def launch_seed(out: PathLike | None, seed: int, apart: int = 1) -> int:
    """Return a seed for an env that takes only one, which differs when a folder is added to."""
    names = os.listdir(out) if out and as_path(out).is_dir() else []
    return seed + apart * sum(name.endswith(".npz") for name in names)


@contextmanager
def fresh_seeds(out: PathLike | None, about: Record, seed: int, episodes: int) -> Iterator[int]:
    """Give the first of some seeds that the folder does not hold, and keep other recorders off."""
    if out is None:
        yield seed
        return
    check_writable(Path(out))
    while True:
        taken = _claims(Path(out)) + _used_seeds(Path(out), about)
        if any(other.start < seed + episodes and seed < other.stop for other in taken):
            seed = max(other.stop for other in taken)
        check_episodes(episodes, seed, 1)
        wanted = Path(out, f"{_CLAIM}{seed}")
        if (claim := create_file(wanted, str(episodes))) == wanted:
            break
        claim.unlink()
        seed += episodes
    try:
        yield seed
    finally:
        claim.unlink(missing_ok=True)


def _claims(folder: Path) -> list[range]:
    claims = []
    for name in os.listdir(folder):
        if name.startswith(_CLAIM):
            with suppress(OSError, ValueError):
                first = int(name.removeprefix(_CLAIM))
                claims.append(range(first, first + int((folder / name).read_text())))
    return claims


def _used_seeds(out: Path, about: Record) -> list[range]:
    used: list[range] = []
    origins: dict[str, Record] = {}
    with os.scandir(out.resolve()) as entries:
        for entry in entries:
            if entry.name.endswith(".npz") and not entry.name.startswith("."):
                status = entry.stat()
                key, record, seeds = _summary(entry.path, status.st_mtime_ns, status.st_size)
                origins[key] = record
                used += seeds
    for record in origins.values():
        _check_mixable(out, record, about)
    return used


@functools.lru_cache(maxsize=2**15)
def _summary(path: str, modified: int, size: int) -> tuple[str, Record, list[range]]:
    """A program that records one episode at a time reads each pack only once."""
    record, seeds = read_origin(Path(path))
    key = json.dumps([record.env, record.env_kwargs, str(record.spaces)])
    return key, record, [range(seed, seed + 1) for seed in seeds]


def _check_mixable(out: Path, theirs: Record, ours: Record) -> None:
    assert ours.spaces
    if theirs.env and ours.env and theirs.env != ours.env:
        raise InputError(
            f"{out} already holds episodes of {theirs.env}, which cannot be mixed with those of "
            f"{ours.env}. Choose another --out."
        )
    if theirs.spaces and not theirs.spaces.same_layout(ours.spaces):
        raise InputError(
            f"{out} already holds episodes of {theirs.env or 'another env'} ({theirs.spaces}), "
            f"which cannot be mixed with these ({ours.spaces}). Choose another --out."
        )
    if (
        theirs.env or theirs.env_kwargs or theirs.adapters
    ) and theirs.game_settings() != ours.game_settings():
        raise InputError(
            f"{out} already holds episodes with --env-kwargs {theirs.game_settings()}, and these "
            f"have {ours.game_settings()}. Give the same, or choose another --out."
        )
