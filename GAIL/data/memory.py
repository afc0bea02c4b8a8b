"""GAILMem: the store for expert and agent transitions alike."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from GAIL.arrays import Array, Columns, take
from GAIL.data.columns import Table, as_column, single_row, stand_dims
from GAIL.data.episodes import Episodes
from GAIL.data.global_seed import global_seed
from GAIL.data.joining import joined
from GAIL.data.npz import check_dataset_fits
from GAIL.data.pack import natural_order, read_pack, write_pack
from GAIL.data.record import FIVE, Record, moved_endings, unknown_endings
from GAIL.errors import InputError, MissingFileError
from GAIL.files import PathLike, as_path

Seed = int | np.random.Generator | None


class _Column:
    """One of the five columns, which callers may read, edit and replace as they would a list."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, memory: "GAILMem | None", owner: type) -> Array:
        if memory is None:
            return self  # type: ignore[return-value]
        filled = self._name in memory._rows
        return memory._rows.editable(self._name) if filled else memory._column(self._name)

    def __set__(self, memory: "GAILMem", rows: Any) -> None:
        memory._replace(self._name, rows)


class GAILMem(Episodes):
    """Rows of (state, actorProb, action, reward, done), in episode order.

    Beside those five, rows may have images and action masks. `endings` has a row for each
    finished episode: how it ended, its reset seed and its last observation.
    """

    _rng: np.random.Generator | None = None

    def __init__(self, seed: Seed = None) -> None:
        """Make an empty store. Without a seed, sampling follows `random` or `numpy.random`."""
        self._rng = None if seed is None else np.random.default_rng(seed)
        self.clearMem()

    def clearMem(self) -> None:
        """Empty the store."""
        self._rows = Table()
        self._endings = Table()
        """Its column `row` says where each episode ended, since `dones` may be edited."""
        self.record = Record()

    @property
    def memNum(self) -> int:
        """The number of rows."""
        return len(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<GAILMem of {self.memNum} rows in {len(self.episode_slices())} episodes>"

    def saveMems(self, state: Any, actorProb: Any, action: Any, reward: Any, done: Any) -> None:
        """Append a copy of one row. All but the state may be None, for unknown."""
        row = single_row(state, actorProb, action, reward, done)
        for name, column in self._rows.columns().items():
            if name == "action_masks" or (name == "actorProbs" and actorProb is None):
                row[name] = np.ones((1, *column.shape[1:]), column.dtype)
            elif name in ("corrections", "taken_actions"):
                row[name] = row["actions"] if name == "taken_actions" else np.zeros((1, 1), bool)
            elif name not in row:
                raise InputError(
                    f"saveMems: the rows in this store also have {name!r}. "
                    "Save into a new GAILMem, and join the two with GAILMem.join()."
                )
            elif row[name].shape[1:] != column.shape[1:]:
                raise InputError(
                    f"saveMems: this row's {name[:-1]} has shape {row[name].shape[1:]}, but the "
                    f"store's have {column.shape[1:]}. Use one GAILMem for each task."
                )
        ended = np.flatnonzero(row["dones"]) + self.memNum
        self._endings.append(unknown_endings(row, len(ended)) | {"row": ended})
        self._rows.append(row)
        if reward is None:
            self.record.rewards_known = False

    states = _Column()
    actorProbs = _Column()
    actions = _Column()
    rewards = _Column()
    dones = _Column()

    def getStates(self) -> Array:
        return stand_dims(self._column("states")).copy()

    def getActorProbs(self) -> Array:
        return stand_dims(self._column("actorProbs")).copy()

    def getActions(self) -> Array:
        return stand_dims(self._column("actions")).copy()

    def getRewards(self) -> Array:
        return stand_dims(self._column("rewards")).copy()

    def getDones(self) -> Array:
        return stand_dims(self._column("dones")).copy()

    @staticmethod
    def standDims(data: Any) -> Array:
        """Turn (N,) into (N, 1) and (N, 1, D) into (N, D). Leave the rest unchanged."""
        return stand_dims(data)

    def getRandomSample(self, sampleNum: int = 0, seed: Seed = None) -> tuple[Array, ...]:
        """Return the five columns for distinct random rows. 0 gives all rows in order."""
        if not 0 <= sampleNum <= self.memNum:
            raise InputError(
                f"Cannot draw {sampleNum} distinct rows from a store of {self.memNum}. "
                "Ask for fewer, or for 0 to get all."
            )
        if sampleNum:
            rows = self._generator(seed).choice(self.memNum, sampleNum, replace=False)
        else:
            rows = np.arange(self.memNum)
        return tuple(stand_dims(self._column(name)[rows]) for name in FIVE)

    def sample(self, count: int, seed: Seed = None) -> Columns:
        """Return every column for random rows, with replacement, so any count will do."""
        return take(self.columns(), self._generator(seed).integers(self.memNum, size=count))

    def saveMemtoFile(self, dir: PathLike) -> Path:
        """Write `pack-<memNum>.npz` into the folder, never over another, and return its path."""
        if not self.memNum:
            raise InputError("The store is empty, so there is nothing to save. Add rows first.")
        return write_pack(Path(dir, f"pack-{self.memNum}.npz"), self)

    def loadMemFile(self, dir: PathLike) -> None:
        """Replace the contents with a pack, or a folder of them. A failure changes nothing."""
        path = as_path(dir)
        files = sorted(path.glob("[!.]*.npz"), key=natural_order) if path.is_dir() else [path]
        if not files:
            raise MissingFileError(f"{path} holds no packs (.npz). Record some with: gail record")
        check_dataset_fits(files)
        packs = {file: read_pack(file) for file in files}
        files.sort(key=lambda file: packs[file].record.created or 0)
        self._adopt(joined([packs[file] for file in files], files))

    @classmethod
    def join(cls, parts: Sequence[Episodes], names: Sequence[object] = ()) -> "GAILMem":
        """Return the stores' rows one after another. `names` label them in an error."""
        return cls.of(joined(parts, names)) if parts else cls()

    def columns(self) -> Columns:
        """Return a view of every column."""
        return self._rows.columns() or {name: self._column(name) for name in FIVE}

    def endings(self) -> Columns:
        """Return the per-episode columns: `ends`, `seeds`, `final_states` and so on."""
        if not self.memNum:
            return unknown_endings(self.columns(), 0)
        ended = np.flatnonzero(self.dones)
        if not np.array_equal(ended, self._endings["row"]):
            self._endings = Table(moved_endings(self._endings.columns(), ended, self.columns()))
        return {name: column for name, column in self._endings.columns().items() if name != "row"}

    def _column(self, name: str) -> Array:
        if name in self._rows:
            return self._rows[name]
        return np.zeros(0, bool if name == "dones" else np.float32)

    def _replace(self, name: str, rows: Any) -> None:
        column = as_column(name, rows, f"GAILMem.{name}")
        if not self.memNum:  # The first column of an empty store says how many rows it has.
            blank: Columns = {key: np.zeros((len(column), 0), np.float32) for key in FIVE}
            blank |= {"rewards": np.zeros(len(column)), "dones": np.zeros(len(column), bool)}
            self._adopt(Episodes(blank, unknown_endings(blank, 0), Record(rewards_known=False)))
        if len(column) != self.memNum:
            raise InputError(
                f"GAILMem.{name}: {len(column)} rows were given, and the store has {self.memNum}. "
                "To change that number, call clearMem() first, or use select_episodes()."
            )
        if not self.memNum:
            return
        reshaped = column.shape != self._rows[name].shape
        self._rows[name] = column
        if name == "rewards":
            self._endings["returns"] = np.full(len(self._endings), np.nan)
            self.record.rewards_known = all(reward is not None for reward in rows)
        elif reshaped and name != "actorProbs":  # What described the old values no longer holds.
            self.record.spaces = None
            setattr(self.record, f"{name[:-1]}_names", None)
        if reshaped and name == "states":
            blank = unknown_endings(self.columns(), len(self._endings))
            self._endings["final_states"] = blank["final_states"]
            self._endings["final_known"] = blank["final_known"]

    def _generator(self, seed: Seed) -> np.random.Generator:
        if seed is None and self._rng is None:
            seed = global_seed.draw()
        return np.random.default_rng(self._rng if seed is None else seed)

    def _adopt(self, episodes: Episodes) -> None:
        rows, endings, record = episodes.parts()
        self.clearMem()
        if len(episodes):
            ended = np.flatnonzero(episodes.dones)[: len(endings["ends"])]
            self._rows = Table(rows)
            self._endings = Table(endings | {"row": ended})
        self.record = dataclasses.replace(record)
