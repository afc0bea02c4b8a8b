"""Tells the npz formats apart by the arrays that they hold."""

import numpy as np

from GAIL.arrays import Columns
from GAIL.data.memory import GAILMem
from GAIL.data.npz import Archive, read_npz
from GAIL.data.pack import needs_pickle, read_pack
from GAIL.formats.fields import Fields, Values, as_values, flattened, of_arrays
from GAIL.formats.imitation import read_imitation_npz
from GAIL.formats.interface import Candidate, Found
from GAIL.formats.named_arrays import read_fields

_SPARE = ("reward", "return", "next_state", "length", "step")


def find(file: Candidate) -> Found | None:
    if not (file.head.startswith(b"PK") and (file.expected or b".npy" in file.head)):
        return None
    return Found(file.path, lambda: read_any_npz(file))


def read_any_npz(file: Candidate) -> tuple[str, GAILMem]:
    """Return the format's name, and the episodes."""
    path = file.plain()
    arrays, pickled = read_npz(path)
    names = {*arrays, *pickled}
    five = {"states", "actions", "rewards", "dones"} <= names
    if "record" in arrays or (
        five and not file.choice and ("actorProbs" in names or _has_end_codes(arrays))
    ):
        if file.trust_pickle:
            with np.load(path, allow_pickle=True) as archive:
                needed = {"states", "actions", "rewards", "dones"} & set(pickled)
                arrays |= {name: np.array(archive[name].tolist()) for name in needed}
        unread = [name for name in pickled if name not in arrays]
        return "pack", GAILMem.of(read_pack(path, Archive(arrays, unread)))
    if {"obs", "acts", "indices"} <= arrays.keys() and not file.choice:
        return "imitation", read_imitation_npz(path, arrays)
    name = "stable-baselines" if {"obs", "episode_starts"} <= names else "npz"
    name = "baselines" if {"obs", "acs"} <= names else name
    choice = file.choice
    if (
        name == "baselines"
        and np.ndim(arrays.get("obs", 0)) > 2
        and np.shape(arrays.get("acs", 0))[:2] == arrays["obs"].shape[:2]
    ):
        choice = {"axes": ["episode", "step"]} | choice
    return name, read_fields(_fields(file, arrays, pickled), choice)


def _fields(file: Candidate, arrays: Columns, pickled: list[str]) -> Fields:
    if file.trust_pickle:
        with np.load(file.path, allow_pickle=True) as archive:
            loaded = {name: archive[name] for name in pickled}
        whole = {name: x if x.ndim else x.item() for name, x in loaded.items()}
        return of_arrays(file.path, arrays | dict(flattened(file.path, whole)))

    def read(wanted: dict[str, str]) -> dict[str, Values]:
        if needed := [name for name in pickled if wanted.get(name, _SPARE[0]) not in _SPARE]:
            raise needs_pickle(file.path, f"the array {needed[0]!r}")
        return {x: as_values(file.path, x, arrays[x]) for x in wanted if x in arrays}

    plain = of_arrays(file.path, arrays)
    return Fields(
        plain.source, plain.shown | dict.fromkeys(pickled, "(pickled)"), read, plain.known
    )


def _has_end_codes(arrays: Columns) -> bool:
    """A pack's `episode_ends` has a code for each episode, where other files have rows."""
    codes = arrays.get("episode_ends", np.zeros(()))
    return codes.shape == (np.count_nonzero(arrays.get("dones", 0)),) and bool((codes <= 3).all())
