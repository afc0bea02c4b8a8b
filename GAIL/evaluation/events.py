"""Finds the events that the player brings about: jumps of a value that others seldom cause."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from GAIL import recipe
from GAIL.arrays import Array

NONE = -1
_EDGES = 16
"""The intervals that are tried begin and end at this many quantiles."""
_MOST_COLUMNS = 32


class Jumps(NamedTuple):
    """Some rows' jumps, one entry each. The last column stands for several values at once."""

    rows: Array
    columns: Array
    sizes: Array
    origins: Array
    """The value before the jump, or for the last column, how many jumped."""
    steps: int

    @classmethod
    def of(cls, before: Array, after: Array, thresholds: Array) -> "Jumps":
        change = after - before
        jumped = np.abs(change) > thresholds
        counts = jumped.sum(axis=1, keepdims=True)
        rows, columns = np.nonzero(np.hstack([jumped, counts > 1]))
        sizes = np.hstack([change, counts], dtype=np.float32)[rows, columns]
        origins = np.hstack([before, counts], dtype=np.float32)[rows, columns]
        return cls(rows.astype(np.int32), columns.astype(np.int32), sizes, origins, len(before))

    @classmethod
    def joined(cls, parts: Sequence["Jumps"]) -> "Jumps":
        firsts = np.cumsum([0, *(part.steps for part in parts)])
        rows = np.concatenate([x.rows + first for x, first in zip(parts, firsts, strict=False)])
        columns, sizes, origins = map(np.concatenate, zip(*(x[1:4] for x in parts), strict=True))
        return cls(rows, columns, sizes, origins, int(firsts[-1]))


class Event(NamedTuple):
    """A column jumps up (1), down (-1) or either way (0), from between `low` and `high`."""

    column: int
    way: int
    low: float | None
    high: float | None

    def rows_of(self, jumps: Jumps) -> Array:
        hits = (jumps.columns == self.column) & (jumps.sizes * self.way >= 0)
        hits &= jumps.origins >= (-np.inf if self.low is None else self.low)
        hits &= jumps.origins <= (np.inf if self.high is None else self.high)
        return np.asarray(jumps.rows[hits])


def thresholds_of(before: Array, after: Array) -> Array:
    """Return how far each column must move in one step to jump, going by the player's steps."""
    usual = np.quantile(np.abs(after - before), recipe.USUAL_STEP, axis=0)
    std = before.std(axis=0)
    least = np.maximum(recipe.JUMP_FACTOR * usual, recipe.LEAST_JUMP * std)
    return np.where(std > 0, least, np.finfo(np.float32).max).astype(np.float32)


def kinds_of(events: Sequence[Event], jumps: Jumps) -> Array:
    """Return each row's event, or NONE. The first that fits counts, so one deed pays once."""
    kinds = np.full(jumps.steps, NONE)
    for kind, event in reversed(list(enumerate(events))):
        kinds[event.rows_of(jumps)] = kind
    return kinds


def find_events(player: Jumps, others: Jumps) -> list[Event]:
    """Take the best event, set its rows aside, and look again."""
    events: list[Event] = []
    columns = [x for x in np.unique(player.columns).tolist() if not _flickers(player, x)]
    while len(events) < recipe.MOST_EVENTS:
        sides = [(x, kinds_of(events, x)[x.rows] == NONE) for x in (player, others)]
        found = [max(_candidates(column, sides), key=_merit) for column in columns]
        found = sorted(filter(_merit, found), key=_merit, reverse=True)[:_MOST_COLUMNS]
        if not found:
            break
        events.append(found[0][1])
        columns = [event.column for _, event in found]
    return events


def _merit(candidate: tuple[float, Event]) -> float:
    return candidate[0]


def _flickers(jumps: Jumps, column: int) -> bool:
    """A jump that the next one undoes achieves nothing, as when a ray sweeps over a wall."""
    sizes = jumps.sizes[jumps.columns == column]
    undone = np.abs(sizes[1:] + sizes[:-1]) < 0.25 * np.abs(sizes[:-1])
    return len(sizes) < 4 or bool(undone.mean() > recipe.FLICKER)


def _candidates(column: int, sides: list[tuple[Jumps, Array]]) -> Iterator[tuple[float, Event]]:
    """Yield the best interval for each way. Its merit is 0 where chance could explain it."""
    share = sides[0][0].steps / sides[1][0].steps
    own = [
        (x.sizes[at], x.origins[at]) for x, left in sides for at in [left & (x.columns == column)]
    ]
    for way in (0, 1, -1):
        ours, theirs = (np.sort(origins[sizes * way >= 0]) for sizes, origins in own)
        if not len(ours):
            yield 0, Event(column, way, None, None)
            continue
        edges = np.unique(np.quantile(ours, np.linspace(0, 1, _EDGES + 1), method="nearest"))
        slack = 1e-3 * (np.ptp(ours) + 1e-3 * abs(ours[0]) + 1e-30)
        lows, highs = np.append(-np.inf, edges - slack), np.append(edges + slack, np.inf)
        seen, counted = (
            np.maximum(x.searchsorted(highs, "right") - x.searchsorted(lows)[:, None], 0)
            for x in (ours, theirs)
        )
        expected = share * counted + 1
        log_ratio = np.log((seen + 1e-9) / expected)
        # Poisson's log-likelihood ratio, less a price for each thing that was chosen.
        evidence = seen * log_ratio - seen + expected - abs(way)
        evidence -= 2 * (np.isfinite(lows)[:, None] * 1 + np.isfinite(highs))
        is_real = (evidence > recipe.EVIDENCE) & (seen > recipe.LEAST_RATIO * expected)
        merits = is_real * evidence * log_ratio.clip(0, 3)
        i, j = np.unravel_index(merits.argmax(), merits.shape)
        low, high = (float(x) if np.isfinite(x) else None for x in (lows[i], highs[j]))
        yield float(merits[i, j]), Event(column, way, low, high)
