"""Works out where episodes end, and how, from the marks that files have for that."""

import numpy as np

from GAIL.arrays import Array
from GAIL.data.formats.roles import MARKS
from GAIL.data.record import End
from GAIL.errors import InputError


def find_ends(source: str, found: dict[str, list[Array]], steps: int) -> tuple[Array, Array] | None:
    """Return which rows end an episode, and each row's kind of end. None if nothing says."""
    flags = {
        role: np.logical_or.reduce([_flags(source, role, x, steps) for x in found[role]])
        for role in (*MARKS, "episode", "length", "cut")
        if role in found
    }
    cut = flags.pop("cut", None)
    if not flags and cut is None and "step" in found and found["step"][0].size == steps:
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
