"""Flat arrays under the names that people give them: hand-made npz files, D4RL and d3rlpy."""

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.data.columns import check_lengths
from GAIL.data.formats.assembly import dones_from_starts, from_steps, set_finals, set_returns
from GAIL.data.memory import GAILMem
from GAIL.data.record import End
from GAIL.errors import InputError

NAMES = {
    "states": ("states", "obs", "observations", "state", "observation"),
    "actions": ("actions", "acts", "acs", "action", "act"),
    "rewards": ("rewards", "rews", "reward", "rew"),
    "dones": ("dones", "done", "episode_terminals", "episode_ends", "ends"),
    "terminals": ("terminals", "terminations", "terminated", "terminal"),
    "timeouts": ("timeouts", "truncations", "truncated", "timeout"),
    "starts": ("episode_starts", "episode_start", "starts", "is_first"),
    "episode": ("episode", "episodes", "episode_id", "episode_ids", "episode_index"),
    "next_states": ("next_states", "next_obs", "next_observations", "next_observation"),
    "returns": ("episode_returns",),
}
_ROLES = {name: role for role, names in NAMES.items() for name in names}
_END_MARKS = ("dones", "terminals", "timeouts", "starts", "episode")


def role_of(name: str) -> str | None:
    """Return what an array of this name holds."""
    return _ROLES.get(name.lower())


def read_named_arrays(source: object, arrays: Columns) -> GAILMem:
    found: Columns = {}
    for name, array in arrays.items():
        if role := role_of(name):
            found.setdefault(role, array)
    if "states" not in found:
        raise InputError(
            f"{source} has no observations among {sorted(arrays)}. "
            f"Name that array one of: {', '.join(NAMES['states'])}."
        )
    states = np.atleast_1d(found.pop("states"))
    returns = found.pop("returns", None)
    if found:
        check_lengths(found, source)
    dones, ends = _ends({role: found[role] for role in _END_MARKS if role in found}, source)
    steps = len(next(iter(found.values()), states))
    finals = found["next_states"][dones] if dones is not None and "next_states" in found else None
    if len(states) > steps > 0:
        states, finals = _split_off_finals(states, dones, steps)
    memory = from_steps(
        source, {"states": states}, found.get("actions"), found.get("rewards"), dones
    )
    if dones is not None:
        memory.endings()["ends"][:] = ends[dones]
        if finals is not None:
            set_finals(memory, {"states": finals})
    if returns is not None:
        set_returns(memory, returns, source)
    return memory


def _ends(marks: Columns, source: object) -> tuple[Array | None, Array]:
    """Return which rows end an episode, and how."""
    if not marks:
        return None, np.zeros(0)
    flags = {}
    for role, column in marks.items():
        if column.size != len(column) or (role != "episode" and not np.isin(column, (0, 1)).all()):
            raise InputError(
                f"{source}: the {role} must be one 0 or 1 for each step. Save them so."
            )
        column = column.reshape(-1)
        if role == "episode":
            role = "episodes"
            column = dones_from_starts(column != np.roll(column, 1))
        flags[role] = dones_from_starts(column) if role == "starts" else column.astype(bool)
    dones = np.logical_or.reduce(list(flags.values()))
    ends = np.full(len(dones), End.UNKNOWN)
    # A terminal flag alone is often set for time-outs too, so it takes a second flag to tell.
    if "timeouts" in flags:
        ends[flags.get("terminals", flags.get("dones", dones))] = End.TERMINATED
        ends[flags["timeouts"] & ~flags.get("terminals", np.zeros_like(dones))] = End.TIMEOUT
    elif "terminals" in flags and (flags["terminals"] != dones).any():
        ends = np.where(flags["terminals"], End.TERMINATED, End.TIMEOUT)
    return dones, ends


def _split_off_finals(states: Array, dones: Array | None, steps: int) -> tuple[Array, Array | None]:
    """Handle one observation more for each episode, or one more in all."""
    last_rows = np.zeros(0, np.int64) if dones is None else np.flatnonzero(dones)
    bounds = np.union1d(last_rows, [steps - 1]).astype(np.int64)
    if len(states) == steps + len(bounds):
        extra = bounds + 1 + np.arange(len(bounds))
        return np.delete(states, extra, axis=0), states[extra[: len(last_rows)]]
    return (states[:-1] if len(states) == steps + 1 else states), None
