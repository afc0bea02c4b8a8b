"""Cuts the start or the end off episodes."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from GAIL.arrays import concatenate, take, with_prefix
from GAIL.data.episodes import Episodes
from GAIL.data.record import NO_SEED, End
from GAIL.errors import InputError

Trims = Mapping[int, range]
"""For some episodes, the steps to keep."""


def read_trims(
    words: str | Sequence[str], lengths: Sequence[int], wanted: Sequence[int]
) -> dict[int, range]:
    """Read words such as `3:20-150`, `4:-90` and `all:10-`, which name the first and last kept."""
    trims = {}
    for word in (words if isinstance(words, str) else " ".join(words)).replace(",", " ").split():
        if not (found := re.fullmatch(r"(all|[0-9]{1,12}):([0-9]{0,12})-([0-9]{0,12})", word)):
            raise InputError(
                f"--trim cannot read {word!r}. Write the episode and the steps to keep, counted "
                "from 0, as in 3:20-150, 4:-90 or all:10-"
            )
        for episode in wanted if found[1] == "all" else [int(found[1])]:
            if episode >= len(lengths):
                raise InputError(f"--trim {word}: the episodes are 0 to {len(lengths) - 1}.")
            last = lengths[episode] - 1
            trims[episode] = range(int(found[2] or 0), min(int(found[3] or last), last) + 1)
            if not trims[episode]:
                raise InputError(
                    f"--trim {word} leaves nothing of episode {episode}, whose steps are 0 to "
                    f"{last}. To leave it out, use --drop {episode}."
                )
    return trims


def trimmed(memory: Episodes, trims: Trims) -> Episodes:
    memory = memory.closed()
    rows, endings, record = memory.parts()
    returns = memory.episode_returns()
    kept = np.ones(len(memory), bool)
    dones = memory.dones.copy()
    each = []
    for number, at in enumerate(memory.episode_slices()):
        ending = take(endings, np.array([number]))
        steps = trims.get(number, range(at.stop - at.start))
        first, stop = at.start + steps.start, at.start + steps.stop
        kept[at.start : first] = kept[stop : at.stop] = False
        dones[stop - 1] = True
        if first > at.start:
            ending["seeds"][:] = NO_SEED  # It leads elsewhere now.
            # A game that was played out is compared whole, and any other over as many steps.
            ending["returns"][:] = np.where(
                ending["ends"] == End.TERMINATED, returns[number], np.nan
            )
        if stop < at.stop:
            ending |= with_prefix("final_", take(memory.observations(), np.array([stop])))
            ending["ends"][:], ending["final_known"][:] = End.CUT, True
            ending["returns"][:] = np.nan
        each.append(ending)
    return Episodes(take(rows | {"dones": dones}, kept), concatenate(each), record)
