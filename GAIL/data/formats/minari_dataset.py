"""Minari datasets, read and written by the `minari` package."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from GAIL.arrays import Columns, concatenate, take, under_prefix
from GAIL.data.demonstrations import fit, guess_spaces
from GAIL.data.formats.assembly import EpisodeArrays, from_episodes
from GAIL.data.formats.hdf5 import check_hdf5
from GAIL.data.memory import GAILMem
from GAIL.data.record import NO_SEED, End
from GAIL.errors import InputError, require
from GAIL.spaces import Spaces


def minari_folder(path: Path) -> Path | None:
    """Return the dataset's data/ folder, given the dataset, that folder or a file in it."""
    for folder in (path / "data", path) if path.is_dir() else (path.parent,):
        metadata = folder / "metadata.json"
        if metadata.is_file() and (path.is_dir() or path.name in (metadata.name, "main_data.hdf5")):
            with metadata.open("rb") as file:
                if b'"total_episodes"' in file.read(2**24):
                    return folder
    return None


def read_minari(folder: Path) -> GAILMem:
    storage = require("minari.dataset.minari_storage", "formats", f"Reading {folder}").MinariStorage
    metadata = storage.read_raw_metadata(folder)
    if not {"observation_space", "action_space"} <= metadata.keys():
        raise InputError(  # Minari would run the entry point that the file names.
            f"{folder} does not list its spaces. Load and save it with a current Minari first."
        )
    if (main := folder / "main_data.hdf5").exists():
        h5py = require("h5py", "formats", f"Reading {folder}")
        with h5py.File(main, "r") as file:
            check_hdf5(main, file, h5py)
    data = storage.read(folder)
    spaces, numbers = (
        Spaces.of(data.observation_space, data.action_space),
        range(data.total_episodes),
    )
    pairs = zip(data.get_episodes(numbers), data.get_episode_metadata(numbers), strict=True)
    memory = from_episodes(folder, (_episode(spaces, *pair) for pair in pairs))
    spec = json.loads(metadata.get("env_spec") or "{}")
    record = memory.record
    record.spaces, record.env, record.env_kwargs = spaces, spec.get("id"), spec.get("kwargs") or {}
    record.env_kwargs.pop("render_mode", None)
    return memory


def _episode(spaces: Spaces, episode: dict[str, Any], metadata: dict[str, Any]) -> EpisodeArrays:
    end = End.TIMEOUT if episode["truncations"][-1] else End.CUT
    seed = metadata.get("seed")
    return EpisodeArrays(
        spaces.observation.from_tree(episode["observations"]),
        spaces.action.from_tree(episode["actions"]),
        episode["rewards"],
        End.TERMINATED if episode["terminations"][-1] else end,
        int(seed) if isinstance(seed, int | np.integer) and 0 <= seed < 2**63 else NO_SEED,
    )


def write_minari(memory: GAILMem, folder: Path, dataset_id: str) -> None:
    """Write `folder/data`. Where a last observation is unknown, the one before repeats."""
    minari = require("minari", "formats", "Writing a Minari dataset")
    if not memory.actions.size:
        raise InputError("A Minari dataset needs actions, and these episodes have none. Use packs.")
    spaces, record = guess_spaces(memory), memory.record
    spec = gymnasium.registry.get(record.env or "")
    memory = fit(memory, spaces, spec.max_episode_steps if spec else None, "The data", "its spaces")
    if spec:
        spec = dataclasses.replace(spec, kwargs=spec.kwargs | record.env_kwargs)
    storage = minari.dataset.minari_storage.MinariStorage.new(
        folder / "data", spaces.observation.space, spaces.action.space, spec, jpeg_encoding=False
    )
    storage.update_metadata({"dataset_id": dataset_id, "minari_version": minari.__version__})
    endings = memory.endings()
    storage.update_episodes(
        minari.data_collector.EpisodeBuffer(
            **_buffer(memory, spaces, rows, take(endings, slice(i, i + 1)))
        )
        for i, rows in enumerate(memory.episode_slices())
    )


def _buffer(memory: GAILMem, spaces: Spaces, rows: slice, ending: Columns) -> dict[str, Any]:
    observations = take(memory.observations(), rows)
    last = (
        under_prefix("final_", ending)
        if ending["final_known"][0]
        else take(observations, slice(-1, None))
    )
    terminated, seed = ending["ends"][0] == End.TERMINATED, int(ending["seeds"][0])
    return {
        "seed": None if seed == NO_SEED else seed,
        "observations": spaces.observation.to_tree(concatenate([observations, last])),
        "actions": spaces.action.to_tree(memory.actions[rows]),
        "rewards": memory.rewards[rows],
        "terminations": memory.dones[rows] & terminated,
        "truncations": memory.dones[rows] & ~terminated,
        "infos": {},
    }
