"""Reads and writes Minari datasets, with the `minari` package."""

import dataclasses
import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from GAIL.arrays import Columns, concatenate, take, under_prefix
from GAIL.data.episodes import Episodes
from GAIL.data.fitting import fit, guess_spaces
from GAIL.data.memory import GAILMem
from GAIL.data.record import NO_SEED, End, Record
from GAIL.errors import InputError, require
from GAIL.files import check_writable, writing
from GAIL.formats.assembly import EpisodeArrays, from_episodes
from GAIL.formats.hdf5 import check_hdf5
from GAIL.formats.interface import Candidate, Found
from GAIL.spaces import Spaces
from GAIL.terminal import listed, logger, quoted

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


# It writes in a process of its own, as HDF5 crashes when a write fails.
_WRITER = """
import pickle, sys
from minari.dataset.minari_storage import MinariStorage
folder, spaces, spec, metadata, episodes, notes = pickle.load(sys.stdin.buffer)
storage = MinariStorage.new(folder, *spaces, spec, jpeg_encoding=False)
storage.update_metadata(metadata)
storage.update_episodes(episodes)
storage.update_episode_metadata(notes)
"""


def write_minari(memory: Episodes, target: Path) -> Path:
    """Write `target/data`. Where a last observation is unknown, the one before repeats."""
    content = _content(memory, _dataset_id(target.resolve()))
    existed = target.exists()
    check_writable(target)
    try:
        with writing(target), tempfile.TemporaryDirectory(prefix=".", dir=target) as staged:
            data = Path(staged, "data").resolve()
            done = subprocess.run(
                [sys.executable, "-P", "-c", _WRITER],
                input=pickle.dumps((data, *content)),
                capture_output=True,
            )
            if done.returncode:
                said = done.stderr.decode(errors="replace").strip()
                number = re.search(r"errno\W+(\d+)", said, re.IGNORECASE)
                raise OSError(os.strerror(int(number[1])) if number else said[-200:])
            shutil.move(data, target / "data")
    finally:
        if not existed:
            with suppress(OSError):  # It goes only if it is empty.
                target.rmdir()
    return target


def _dataset_id(folder: Path) -> str:
    """One dataset whose folder is no id, or not its own, breaks Minari's listing of them all."""
    home = datasets_home().resolve()
    is_listed = folder.is_relative_to(home)
    given = folder.relative_to(home).as_posix() if is_listed else folder.name
    valid = re.sub(r"[^\w/-]", "_", given)
    valid = re.sub(r"^(.)/", r"\1_/", valid)  # A namespace needs two characters.
    valid += "" if re.search(r"[^/]-v\d+$", valid) else "-v0"
    if is_listed and valid != given:
        raise InputError(
            f"In {home}, a folder's path is its Minari id, and {given!r} is none. Give: "
            f"--out {quoted(home / valid)}"
        )
    return valid


def _content(memory: Episodes, dataset_id: str) -> tuple[Any, ...]:
    minari = require("minari", "formats", "Writing a Minari dataset")
    if not memory.actions.size:
        raise InputError("A Minari dataset needs actions, and these episodes have none. Use packs.")
    spaces = guess_spaces(memory)
    record = memory.record
    spec = gymnasium.registry.get(record.env or "")
    memory = fit(memory, spaces, spec.max_episode_steps if spec else None, "The data", "its spaces")
    if spec and isinstance(spec.entry_point, str):
        spec = dataclasses.replace(spec, kwargs=spec.kwargs | record.env_kwargs)
    else:
        spec = None
    metadata: dict[str, Any] = {"dataset_id": dataset_id, "minari_version": minari.__version__}
    if record.state_names or record.action_names:
        names = {"state_names": record.state_names, "action_names": record.action_names}
        metadata["column_names"] = names
    endings = memory.endings()
    # Minari needs rewards, so it gets placeholders where they are unknown.
    notes = [{} if record.rewards_known else {"true_return": x} for x in endings["returns"]]
    episodes = [
        minari.data_collector.EpisodeBuffer(
            **_buffer(memory, spaces, rows, take(endings, slice(i, i + 1)))
        )
        for i, rows in enumerate(memory.episode_slices())
    ]
    return (spaces.observation.space, spaces.action.space), spec, metadata, episodes, notes


def _buffer(memory: Episodes, spaces: Spaces, rows: slice, ending: Columns) -> dict[str, Any]:
    observations = take(memory.observations(), rows)
    last = (
        under_prefix("final_", ending)
        if ending["final_known"][0]
        else take(observations, slice(-1, None))
    )
    terminated = ending["ends"][0] == End.TERMINATED
    seed = int(ending["seeds"][0])
    return {
        "seed": None if seed == NO_SEED else seed,
        "observations": spaces.observation.to_tree(concatenate([observations, last])),
        "actions": spaces.action.to_tree(memory.actions[rows]),
        "rewards": memory.rewards[rows],
        "terminations": memory.dones[rows] & terminated,
        "truncations": memory.dones[rows] & ~terminated,
        "infos": {},
    }
