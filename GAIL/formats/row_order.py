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
    counts = [*found.get("step", []), *found.get("time", [])]
    counts = [x for x in counts if x.size == rows and x.dtype.kind in "iufM"]
    envs = [x.ravel() for x in found.get("env", []) if x.size == rows]
    labels = [x.ravel() for x in found.get("episode", []) if x.size == rows]
    for part, column in zip(roles.get("episode", []), labels, strict=False):
        if _are_mixed_up([column, *envs], counts):  # Each env may count its own episodes.
            raise InputError(
                f"{source}: the episodes are mixed up. Sort the rows by episode and step, or if "
                f"they ran side by side, give {as_columns_flag(f'env={part.name}')}"
            )
        if not np.array_equal(column, labels[0]):
            raise InputError(
                f"{source}: its parts differ in their episodes. Sort the rows by episode and step."
            )


def _are_mixed_up(keys: list[Array], counts: list[Array]) -> bool:
    """`keys` together name each row's episode. Only each stretch's first row is sorted."""
    begins = np.ones(len(keys[0]), bool)
    begins[1:] = np.logical_or.reduce([x[1:] != x[:-1] for x in keys])
    firsts = np.column_stack([np.unique(x[begins], return_inverse=True)[1] for x in keys])
    distinct, episode_of = np.unique(firsts, axis=0, return_inverse=True)
    if len(distinct) == len(firsts):
        return False
    stretch = np.cumsum(begins) - 1
    episodes = episode_of.ravel()[stretch]
    return 2 * len(firsts) > len(begins) or any(_are_split(episodes, stretch, x) for x in counts)


def _are_split(episodes: Array, stretch: Array, count: Array) -> bool:
    """Tell an episode in pieces from a label that is used again, as in a log that was appended to.

    Once sorted by their count, pieces meet one step apart.
    """
    count = count.ravel().astype(np.float64)
    steps = np.diff(count)[np.diff(stretch) == 0]
    if not (steps > 0).any():
        return False
    step = np.quantile(steps[steps > 0], 0.25)  # Not the median: a piece has holes.
    order = np.lexsort((count, episodes))
    meet = (np.diff(episodes[order]) == 0) & (np.diff(stretch[order]) != 0)
    gaps = np.diff(count[order])[meet] / step
    one_step = (gaps > 0.75) & (gaps < 1.5)
    return bool(one_step.mean() > 0.75)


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
