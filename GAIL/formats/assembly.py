"""Finds where episodes end, and builds a GAILMem from arrays laid out by step or by episode."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from GAIL.arrays import Array, Columns, first_nonfinite_row
from GAIL.data.columns import check_lengths, stand_dims, standard_columns
from GAIL.data.episodes import Episodes
from GAIL.data.memory import GAILMem
from GAIL.data.record import NO_SEED, End, Record, unknown_endings
from GAIL.errors import InputError
from GAIL.formats.roles import MARKS


class EpisodeArrays(NamedTuple):
    """One episode of T steps."""

    observations: Columns
    """T rows, or T + 1 with the last observation."""
    actions: Any
    rewards: Any = None
    end: End = End.UNKNOWN
    seed: int = NO_SEED


def from_steps(
    source: object,
    observations: Columns,
    actions: Array | None = None,
    rewards: Array | None = None,
    dones: Array | None = None,
    masks: Array | None = None,
) -> GAILMem:
    """Check flat columns. Those that are None are unknown."""
    given = {"actions": actions, "rewards": rewards, "dones": dones, "action_masks": masks}
    known = observations | {name: column for name, column in given.items() if column is not None}
    steps = len(np.atleast_1d(observations["states"]))
    blanks: Columns = {
        "actions": np.zeros((steps, 0), np.float32),
        "rewards": np.zeros(steps),
        "dones": np.zeros(steps, bool),
    }
    check_lengths(known, source)
    rows = standard_columns(blanks | known, source)
    rows["actorProbs"] = np.ones(rows["actions"].shape[:2], np.float32)
    endings = unknown_endings(rows, int(rows["dones"].sum()))
    return GAILMem.of(Episodes(rows, endings, Record(rewards_known=rewards is not None)))


def from_episodes(source: object, episodes: Iterable[EpisodeArrays]) -> GAILMem:
    parts = [_one(f"{source}, episode {i}", e) for i, e in enumerate(episodes) if len(e.actions)]
    return GAILMem.join(parts, [f"{source}, episode {i}" for i in range(len(parts))])


def set_finals(memory: GAILMem, finals: Columns) -> None:
    """Give each finished episode its last observation, if these are usable."""
    endings = memory.endings()
    if len(endings["ends"]) and first_nonfinite_row(finals["states"]) is None:
        for name, column in finals.items():
            endings[f"final_{name}"][:] = stand_dims(column)
        endings["final_known"][:] = True


def set_returns(memory: GAILMem, returns: Array, source: object) -> None:
    """Take the file's word for the returns. Rewards that disagree with them are placeholders."""
    stated = memory.endings()["returns"]
    returns = np.ravel(returns)
    if abs(len(returns) - len(stated)) > 1:
        raise InputError(
            f"{source} has {len(returns)} episode returns for {len(stated)} episodes. "
            "Save one for each."
        )
    count = min(len(returns), len(stated))
    if not np.allclose(memory.episode_returns()[:count], returns[:count], rtol=1e-4, atol=1e-3):
        stated[:count] = returns[:count]
        memory.record.rewards_known = False


def _one(source: str, episode: EpisodeArrays) -> GAILMem:
    steps = len(episode.actions)
    observations = {name: np.asarray(column) for name, column in episode.observations.items()}
    has_final = len(observations["states"]) == steps + 1
    memory = from_steps(
        source,
        {name: column[:-1] for name, column in observations.items()} if has_final else observations,
        np.asarray(episode.actions),
        None if episode.rewards is None else np.asarray(episode.rewards),
        np.arange(steps) == steps - 1,
    )
    memory.endings()["ends"][:] = episode.end
    memory.endings()["seeds"][:] = episode.seed
    if has_final:
        set_finals(memory, {name: column[-1:] for name, column in observations.items()})
    return memory


def find_ends(source: str, found: dict[str, list[Array]], steps: int) -> tuple[Array, Array] | None:
    """Return which rows end an episode, and each row's kind of end. None if nothing says."""
    flags = {
        role: np.logical_or.reduce([_flags(source, role, x, steps) for x in found[role]])
        for role in (*MARKS, "episode", "length", "cut")
        if role in found
    }
    cut = flags.pop("cut", None)
    unmarked = not flags and (cut is None or "env" in found)  # A cut between envs marks no episode.
    if unmarked and "step" in found and found["step"][0].size == steps:
        count = found["step"][0].ravel()
        again = (count[1:] < count[:-1]) & (count[1:] <= count[0])
        flags = {"step": np.append(again, True)} if again.any() else {}
    if not flags and cut is None:
        return None
    none = np.zeros(steps, bool)
    # Where one mark is just for that, the others may mark more rows than the last.
    dones = flags["last"] if "last" in flags else np.logical_or.reduce([none, *flags.values()])
    ends = np.full(steps, End.UNKNOWN, np.int8)
    # A terminal flag alone is often set for time-outs too, so it takes a second flag to tell.
    if "truncated" in flags:
        ends[flags.get("terminated", flags.get("done", dones))] = End.TERMINATED
        ends[flags["truncated"] & ~flags.get("terminated", none)] = End.TIMEOUT
    elif "terminated" in flags and not flags["terminated"][dones].all():
        ends[:] = np.where(flags["terminated"], End.TERMINATED, End.TIMEOUT)
    if cut is not None:
        ends[cut & ~dones] = End.CUT if dones.any() else End.UNKNOWN
        dones = dones | cut
    return dones, ends


def _flags(source: str, role: str, column: Array, steps: int) -> Array:
    """Return true for each episode's last row. Some files list those rows, or the lengths."""
    values = column.ravel()
    if role == "episode" and len(values) == steps:
        return np.append(values[1:] != values[:-1], True)
    if len(values) == steps and role != "length" and np.isin(values, (0, 1)).all():
        return np.append(values[1:], True).astype(bool) if role == "start" else values.astype(bool)
    if values.dtype.kind in "iuf" and len(values) and not (values % 1).any():
        after = {"length": np.cumsum(values), "start": np.append(values[1:], steps)}.get(
            role, values
        )
        begins = role != "start" or values[0] == 0
        if (
            begins
            and after[-1] == steps
            and (np.diff(after, prepend=0) > 0).all()
            and (len(values) < steps or role == "length")
        ):
            return np.isin(np.arange(1, steps + 1), after)
    wanted = "add up to" if role == "length" else "be one 0 or 1 for each of"
    raise InputError(
        f"{source}: the {role} marks, of shape {column.shape}, must {wanted} its {steps:,} steps. "
        f"Save them so, or leave them out with --columns {role}="
    )
