"""Checks that a file's rows are in the order of play, and parts envs that were logged together."""

import numpy as np

from GAIL.arrays import Array
from GAIL.errors import InputError
from GAIL.formats.roles import Part, as_columns_flag
from GAIL.terminal import listed, logger

log = logger(__name__)

Found = dict[str, list[Array]]


def grouped_by_env(found: Found) -> Found:
    """Put each env's rows together, in their order, with a cut after each env's last."""
    envs = found["env"][0].ravel()
    order = np.argsort(envs, kind="stable")
    grouped = {
        role: [x[order] if len(x) == len(envs) else x for x in parts]
        for role, parts in found.items()
    }
    if len(np.unique(envs)) > 1:
        grouped["cut"] = [np.append(envs[order][1:] != envs[order][:-1], True)]
    return grouped


def check_order(source: str, roles: dict[str, list[Part]], found: Found, spare: list[str]) -> None:
    """Refuse rows whose own counts tell of another order. `spare` columns have no role."""
    rows = len(found["state"][0])
    for role in ("step", "time"):
        for part, x in zip(roles.get(role, []), found.get(role, []), strict=False):
            if x.size != rows or rows < 3 or x.dtype.kind not in "iufM":
                continue
            count = x.ravel()
            back, same = (count[1:] < count[:-1]).sum(), (count[1:] == count[:-1]).sum()
            forward = rows - 1 - back - same
            if back > 2 * forward:
                raise InputError(
                    f"{source}: {part.name!r} falls from row to row, so the newest rows come "
                    f"first. Sort them oldest first, or if it counts down, give "
                    f"{as_columns_flag(f'{role}=')}"
                )
            if role == "step" and forward and same >= forward and "env" not in roles:
                which = next((name for name in spare if "id" in name.lower()), "NAME")
                raise InputError(
                    f"{source}: {part.name!r} repeats, as if several envs or agents were logged "
                    f"side by side. Name the column that tells them apart, as with "
                    f"{as_columns_flag(f'env={which}')}, or if there is only one, give "
                    f"{as_columns_flag('step=')}"
                )
    labels = [x.ravel() for x in found.get("episode", []) if x.size == rows]
    for part, column in zip(roles.get("episode", []), labels, strict=False):
        stretches = 1 + np.count_nonzero(column[1:] != column[:-1])
        recur = stretches > len(np.unique(column))
        if recur and (2 * stretches > len(column) or _are_split(column, found.get("step", []))):
            raise InputError(
                f"{source}: the episodes are mixed up. Sort the rows by episode and step, or if "
                f"they ran side by side, give {as_columns_flag(f'env={part.name}')}"
            )
        if not np.array_equal(column, labels[0]):
            raise InputError(
                f"{source}: its parts differ in their episodes. Sort the rows by episode and step."
            )


def _are_split(episodes: Array, counts: list[Array]) -> bool:
    """A label may be used again, as in a log that was appended to. Its steps then repeat too."""
    for count in (x.ravel() for x in counts if x.size == len(episodes) and x.dtype.kind in "iuf"):
        order = np.lexsort((count, episodes))
        gaps = np.diff(count[order])[episodes[order][1:] == episodes[order][:-1]]
        if gaps.min() > 0 and np.allclose(gaps, gaps[0]):
            return True
    return False


def warn_of_steps_back(source: str, found: Found, dones: Array) -> None:
    for count in (x.ravel() for x in found.get("step", []) if x.size == len(dones)):
        numbers = count.dtype.kind in "iuf"
        if numbers and (back := np.flatnonzero((count[1:] < count[:-1]) & ~dones[:-1])).size:
            log.warning(
                "%s: the count of steps goes back inside an episode, at rows %s. Sort the rows, or "
                "if episodes begin there, mark the ends before them.",
                source,
                listed(back + 1),
            )
