"""What is known about a set of transitions beyond its rows."""

import enum
import json
import re
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.config.adapters import adapters_of
from GAIL.spaces import Spaces
from GAIL.terminal import listed

FIVE = ("states", "actorProbs", "actions", "rewards", "dones")
NO_SEED = -1
_ALWAYS_TOLD = ("action", "reward", "ends")
_PRESENTATION = ("render_mode", "disable_env_checker")
_ENGINE_PRESENTATION = (
    *("port", "timeout", "time_scale", "no_graphics", "engine"),
    *("num_areas", "width", "height", "quality_level"),
)


class End(enum.IntEnum):
    """How an episode ended."""

    UNKNOWN = 0
    TERMINATED = 1
    TIMEOUT = 2
    CUT = 3
    """The rows stop here, although the episode went on."""


@dataclass
class Record:
    """Where the transitions came from. Every part is optional."""

    env: str | None = None
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    spaces: Spaces | None = None
    expert: str | None = None
    rewards_known: bool = True
    ends_marked: bool = True
    """False if a file marked no end at all. What is `CUT` may then be one episode, or several."""
    action_offset: int | None = None
    """For a Unity .demo, how many records after an observation its action was found."""
    state_names: list[str] | None = None
    action_names: list[str] | None = None
    """What a table called its columns, where that says more than their numbers."""
    action_kinds: list[str] | None = None
    """What the action's columns are, in order, as in `discrete:3`, until they have `spaces`."""
    created: float | None = None
    """Seconds since 1970. It orders the packs of a folder."""
    versions: dict[str, str] = field(default_factory=dict)
    adapters: dict[str, list[str]] = field(default_factory=dict)
    read_as: list[dict[str, list[str]]] = field(default_factory=list)
    """For each layout among the files, the names that became each part. It is not stored."""

    def game_settings(self) -> str:
        """Return the env's arguments as text to compare, less those that change no episode."""
        engine = (self.env or "").startswith(("unity:", "godot:"))
        ignored = _PRESENTATION + (_ENGINE_PRESENTATION if engine else ())
        kept = {name: self.env_kwargs[name] for name in sorted(self.env_kwargs.keys() - ignored)}
        if wrappers := self.adapters.get("wrapper"):
            kept["--wrapper"] = wrappers
        return re.sub(r" at 0x\w+", "", json.dumps(kept, default=repr))

    def to_json(self) -> dict[str, Any]:
        stored = {name: value for name, value in vars(self).items() if name != "read_as"}
        return stored | {"spaces": self.spaces and self.spaces.to_json()}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Record":
        record = cls(**{f.name: values[f.name] for f in fields(cls) if f.name in values})
        record.spaces = Spaces.from_json(values["spaces"]) if values.get("spaces") else None
        kinds: dict[str, Any] = {
            "env": str | None,
            "env_kwargs": dict,
            "expert": str | None,
            "state_names": list | None,
            "action_names": list | None,
            "action_kinds": list | None,
            "created": int | float | None,
            "versions": dict,
        }
        for name, kind in kinds.items():
            if not isinstance(getattr(record, name), kind):
                raise TypeError(f"{name!r} has the wrong type")
        record.read_as = []
        record.adapters = adapters_of(record.adapters).adapters()
        return record


def describe_reading(read_as: list[dict[str, list[str]]]) -> list[str]:
    """Return a line for each layout, which says what became what."""
    lines = []
    for layout in read_as[:8]:
        told = {role: names for role, names in layout.items() if names or role in _ALWAYS_TOLD}
        lines.append("; ".join(f"{role}: {listed(x, 12) or 'none'}" for role, x in told.items()))
    return lines + [f"and {len(read_as) - 8} more layouts"] * bool(read_as[8:])


def is_observation(name: str) -> bool:
    """Tell whether a column is part of the observation."""
    return name == "states" or name.startswith("image_")


def unknown_endings(rows: Columns, count: int) -> Columns:
    """Return the per-episode columns for episodes of which only the rows are known."""
    return {
        "ends": np.full(count, End.UNKNOWN, np.int8),
        "seeds": np.full(count, NO_SEED, np.int64),
        # Set only where the sum of an episode's rewards is not its return.
        "returns": np.full(count, np.nan),
        "final_known": np.zeros(count, bool),
        **{
            f"final_{name}": np.zeros((count, *column.shape[1:]), column.dtype)
            for name, column in rows.items()
            if is_observation(name)
        },
    }


def moved_endings(old: Columns, ended: Array, rows: Columns) -> Columns:
    """Return the per-episode columns for episodes that now end at the rows `ended`.

    An episode keeps the seed of one that began at the same row, and likewise for its end.
    """
    new = unknown_endings(rows, len(ended)) | {"row": ended}
    starts = [np.append(0, at + 1)[:-1] for at in (ended, old["row"])]
    _, begins, began = np.intersect1d(starts[0], starts[1], return_indices=True)
    _, ends, was = np.intersect1d(ended, old["row"], return_indices=True)
    for name in old.keys() - {"seeds", "returns"}:
        new[name][ends] = old[name][was]
    new["seeds"][begins] = old["seeds"][began]
    whole = starts[0][ends] == starts[1][was]
    new["returns"][ends[whole]] = old["returns"][was[whole]]
    return new
