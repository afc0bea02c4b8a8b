"""Writes a Minari dataset, in a process of its own: HDF5 crashes when a write fails."""

import dataclasses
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

from GAIL.arrays import Columns, concatenate, take, under_prefix
from GAIL.data.fitting import fit, guess_spaces
from GAIL.data.memory import GAILMem
from GAIL.data.record import NO_SEED, End
from GAIL.errors import InputError, require
from GAIL.files import check_writable, writing
from GAIL.formats.minari_dataset import datasets_home
from GAIL.spaces import Spaces
from GAIL.terminal import quoted

_WRITER = """
import pickle, sys
from minari.dataset.minari_storage import MinariStorage
folder, spaces, spec, metadata, episodes, notes = pickle.load(sys.stdin.buffer)
storage = MinariStorage.new(folder, *spaces, spec, jpeg_encoding=False)
storage.update_metadata(metadata)
storage.update_episodes(episodes)
storage.update_episode_metadata(notes)
"""


def write_minari(memory: GAILMem, target: Path) -> Path:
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


def _content(memory: GAILMem, dataset_id: str) -> tuple[Any, ...]:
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


def _buffer(memory: GAILMem, spaces: Spaces, rows: slice, ending: Columns) -> dict[str, Any]:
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
