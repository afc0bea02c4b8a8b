"""What `train` returns: one run, or one for each of several seeds."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from GAIL.errors import InputError
from GAIL.evaluation.significance import Estimate
from GAIL.formatting import as_html, as_return
from GAIL.policy.acting import Policy, load_policy
from GAIL.runs.advice import conclusion
from GAIL.runs.folder import RunFolder
from GAIL.terminal import flag_of, quoted

SEEDS_FILE = "seeds.toml"
_COMPARED = ("steps", "minutes", "eval_every", "eval_episodes", "eval_max_steps")
"""What a resume may change, and changes the result."""
_SHOWN = ("verdict", "score", "likeness", "eval_return", "expert_return", "steps", "stopped_by")


@dataclass(frozen=True)
class _Folder:
    """It can be passed wherever its path can."""

    path: Path
    summary: dict[str, Any]

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return os.fspath(self.path)


@dataclass(frozen=True)
class Run(_Folder):
    """A finished run."""

    @property
    def policy(self) -> Policy:
        return load_policy(self.path)

    @property
    def conclusion(self) -> str:
        """The verdict in plain words, any advice, and how the run ended."""
        return "\n".join(conclusion(self.summary, self.path))

    def _repr_html_(self) -> str:
        return _table([self])


@dataclass(frozen=True)
class Runs(_Folder):
    """Finished runs that differ only in their seeds."""

    runs: tuple[Run, ...]

    @classmethod
    def of(cls, path: Path, runs: list[Run]) -> "Runs":
        summary: dict[str, Any] = {}
        for name in ("score", "eval_return", "likeness"):
            values: list[Any] = [run.summary.get(name) for run in runs]
            found = None if None in values else Estimate.of(values)
            summary[name] = found and found.mean
            summary[f"{name}_interval"] = list(found.interval) if found and values[1:] else None
        return cls(path, summary, tuple(runs))

    def __iter__(self) -> Iterator[Run]:
        return iter(self.runs)

    @property
    def conclusion(self) -> str:
        lines = [f"{run.path.name}: {run.conclusion.splitlines()[0]}" for run in self]
        name = "eval_return" if self.summary["score"] is None else "score"
        if interval := self.summary[f"{name}_interval"]:
            mean, low, high = (
                f"{x:.2f}" if name == "score" else as_return(x)
                for x in (self.summary[name], *interval)
            )
            lines.append(
                f"Over {len(self.runs)} seeds, the mean {name.removeprefix('eval_')} is {mean} "
                f"({low} to {high}, with 95% confidence)."
            )
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return _table(list(self))


def seed_folders(path: object) -> list[Path]:
    """Return the runs in a folder that `--seeds` made, and none for any other."""
    if not (isinstance(path, str | os.PathLike) and os.path.isfile(Path(path, SEEDS_FILE))):
        return []
    folders = [x for x in Path(path).glob("seed-*") if x.name.removeprefix("seed-").isdecimal()]
    return sorted(folders, key=lambda x: int(x.name.removeprefix("seed-")))


def check_alike(folders: list[Path]) -> None:
    """Refuse to average seeds that differ in more than their seed, as after resuming one alone."""
    each = [RunFolder(folder).read_config() for folder in folders]
    for name in _COMPARED:
        values = [getattr(config, name) for config in each]
        if name == "steps" and not each[0].needs.env:  # Each clone finds its own.
            continue
        if odd := next(
            (x for x, value in zip(folders, values, strict=True) if value != values[0]), None
        ):
            raise InputError(
                f"{folders[0]} and {odd} differ in {flag_of(name)}, so a mean would mislead. "
                f"Bring them level, as with: gail train --out {quoted(odd.parent)} --resume "
                f"{flag_of(name)} {max(values, key=lambda x: math.inf if x is None else x)}"
            )


def _table(runs: list[Run]) -> str:
    return as_html([["run", *_SHOWN], *([x.path, *map(x.summary.get, _SHOWN)] for x in runs)])
