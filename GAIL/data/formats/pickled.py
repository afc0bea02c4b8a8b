"""A pickled list of episode dicts. Only `gail convert --trust-pickle` gets this far."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from GAIL.data.formats.assembly import EpisodeArrays, from_episodes
from GAIL.data.formats.found import Candidate, Found
from GAIL.data.formats.named_arrays import read_named_arrays, role_of
from GAIL.data.memory import GAILMem
from GAIL.data.pack import needs_pickle
from GAIL.errors import InputError

MAGIC = b"\x80"


def find(file: Candidate) -> Found | None:
    if not (file.head.startswith(MAGIC) and file.head[1:2] in b"\2\3\4\5"):
        return None
    if not file.trust_pickle:
        raise needs_pickle(file.path, "the file")
    return Found(file.path, lambda: ("pickle", read_pickle(file.path)))


def read_pickle(path: Path) -> GAILMem:
    with path.open("rb") as file:
        content = pickle.load(file)
    if isinstance(content, dict):
        return read_named_arrays(path, {k: np.asarray(v) for k, v in content.items() if role_of(k)})
    return from_episodes(path, (_episode(path, episode) for episode in content))


def _episode(path: Path, episode: Any) -> EpisodeArrays:
    fields = episode if isinstance(episode, dict) else getattr(episode, "__dict__", {})
    found = {role_of(name): value for name, value in fields.items()}
    if not {"states", "actions"} <= found.keys():
        raise InputError(
            f"{path} is not a list of episodes. Pickle a list of dicts, each with an "
            "'observation' and an 'action' array."
        )
    states = np.asarray(found["states"])
    if "next_states" in found and len(states) == len(found["actions"]):
        states = np.concatenate([states, found["next_states"][-1:]])
    # These files mark time-outs as terminal, so how an episode ended is left to its length.
    return EpisodeArrays({"states": states}, found["actions"], found.get("rewards"))
