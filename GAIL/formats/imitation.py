"""The `imitation` package's trajectories: an npz, or a Hugging Face datasets folder."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.data.memory import GAILMem
from GAIL.data.record import End
from GAIL.errors import InputError
from GAIL.formats.assembly import EpisodeArrays, from_episodes
from GAIL.formats.interface import Candidate, Found

ARROW_MAGIC = b"\xff\xff\xff\xff"


def find(file: Candidate) -> Found | None:
    if not (file.head.startswith(ARROW_MAGIC) or (not file.head and is_arrow_folder(file.path))):
        return None
    return Found(file.path, lambda: ("imitation", read_imitation_arrow(file.path)))


def read_imitation_npz(source: object, arrays: Columns) -> GAILMem:
    splits = arrays["indices"].astype(np.int64)
    actions = np.split(arrays["acts"], splits)
    if len(arrays["obs"]) != len(arrays["acts"]) + len(actions):
        raise InputError(
            f"{source} has {len(arrays['obs'])} observations for {len(arrays['acts'])} actions in "
            f"{len(actions)} episodes. Each episode needs one more observation than actions."
        )
    observations = np.split(arrays["obs"], splits + np.arange(1, len(actions)))
    rewards = np.split(arrays["rews"], splits) if "rews" in arrays else [None] * len(actions)
    terminals = arrays.get("terminal", np.ones(len(actions)))
    parts = zip(observations, actions, rewards, terminals, strict=True)
    return _accounted(from_episodes(source, (_episode(*part) for part in parts)), list(arrays))


def is_arrow_folder(folder: Path) -> bool:
    return (folder / "state.json").is_file() and any(folder.glob("*.arrow"))


def read_imitation_arrow(path: Path) -> GAILMem:
    from pyarrow import ipc

    files = [path]
    if path.is_dir():
        shards = json.loads((path / "state.json").read_bytes())["_data_files"]
        files = [path / Path(shard["filename"]).name for shard in shards]
    episodes = []
    for file in files:
        with file.open("rb") as stream:
            table = ipc.open_stream(stream).read_all()
        table.validate(full=True)
        for i in range(table.num_rows):
            rewards = _array(table["rews"][i]) if "rews" in table.column_names else None
            terminal = table["terminal"][i].as_py()
            episodes.append(
                _episode(_array(table["obs"][i]), _array(table["acts"][i]), rewards, terminal)
            )
    return _accounted(from_episodes(path, episodes), table.column_names)


def _accounted(memory: GAILMem, names: list[str]) -> GAILMem:
    roles = {
        "state": ["obs"],
        "action": ["acts"],
        "reward": ["rews"],
        "ends": ["indices", "terminal"],
    }
    used = {role: [name for name in own if name in names] for role, own in roles.items()}
    left_out = [name for name in names if not any(name in own for own in roles.values())]
    memory.record.read_as = [used | {"left out": left_out}]
    return memory


def _array(cell: Any) -> Array:
    """Return nested Arrow lists as one array of their own type."""
    values = cell.values
    shape = [len(values)]
    while hasattr(values, "flatten") and len(values):
        shape.append(len(values[0]))
        values = values.flatten()
    return np.array(values.to_numpy(zero_copy_only=False)).reshape(shape)


def _episode(
    observations: Array, actions: Array, rewards: Array | None, terminal: bool
) -> EpisodeArrays:
    # `terminal` is true for time-outs too. False means that the recording stopped early.
    end = End.UNKNOWN if terminal else End.CUT
    return EpisodeArrays({"states": observations}, actions, rewards, end)
