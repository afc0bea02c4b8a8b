"""Minari datasets, read by the `minari` package."""

import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from GAIL.data.memory import GAILMem
from GAIL.data.record import NO_SEED, End, Record
from GAIL.errors import InputError, require
from GAIL.formats.assembly import EpisodeArrays, from_episodes
from GAIL.formats.hdf5 import check_hdf5
from GAIL.formats.interface import Candidate, Found
from GAIL.spaces import Spaces
from GAIL.terminal import listed, logger

log = logger(__name__)


def find(file: Candidate) -> Found | None:
    folder = minari_folder(file.path)
    return Found(folder, lambda: ("minari", read_minari(folder))) if folder else None


def by_id(name: Path) -> Path | None:
    """Return where Minari keeps the dataset that has this id, such as D4RL/door/human-v2."""
    is_id = not name.is_absolute() and re.search(r"-v\d+$", name.name)
    return datasets_home() / name if is_id else None


def datasets_home() -> Path:
    return Path(os.environ.get("MINARI_DATASETS_PATH") or os.path.expanduser("~/.minari/datasets"))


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
    spaces = Spaces.of(data.observation_space, data.action_space)
    numbers = range(data.total_episodes)
    notes = list(data.get_episode_metadata(numbers))
    pairs = zip(data.get_episodes(numbers), notes, strict=True)
    memory = from_episodes(folder, (_episode(spaces, *pair) for pair in pairs))
    spec = json.loads(metadata.get("env_spec") or "{}")
    record = memory.record
    record.spaces = spaces
    if spaces.text:
        log.warning(
            "%s: the observation's %s is text, and is left out.", folder, listed(spaces.text)
        )
    keys = [".".join(map(str, ["observations", *leaf.path])) for leaf in spaces.observation.leaves]
    left_out = [f"observations.{key}" for key in spaces.text]
    roles = {"action": ["actions"], "reward": ["rewards"], "ends": ["terminations", "truncations"]}
    record.read_as = [{"state": keys} | roles | {"left out": [*left_out, "infos"]}]
    record.env = spec.get("id")
    record.env_kwargs = spec.get("kwargs") or {}
    record.env_kwargs.pop("render_mode", None)
    if any("true_return" in note for note in notes):  # Those episodes' rewards are placeholders.
        sums = zip(notes, memory.episode_returns(), strict=True)
        memory.endings()["returns"][:] = [note.get("true_return", own) for note, own in sums]
        record.rewards_known = False
    if "column_names" in metadata:  # The spaces were guessed, and the names say more.
        names = Record.from_json(metadata["column_names"])
        record.spaces = None
        record.state_names = names.state_names
        record.action_names = names.action_names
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
