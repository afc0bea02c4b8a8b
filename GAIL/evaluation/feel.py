"""How the controls move: holds, reversals, pauses and the time to react."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from GAIL import recipe
from GAIL.arrays import Array
from GAIL.data.episodes import Episodes, taken_actions
from GAIL.spaces import ActionSpec, Spaces
from GAIL.spaces.fitting import action_names

_SLACK = 0.05
"""A stick reverses once it has come back by this share of its range, and rests within it of 0."""
_MOST_ROWS = 12_000
_MOST_COLUMNS = 64
_MOST_LAGS = 16
_FEATURES = 128


class Play(NamedTuple):
    """One episode's actions, and the observed numbers that they may answer."""

    actions: Array
    states: Array


def plays_of(episodes: Episodes) -> list[Play]:
    actions = taken_actions(episodes).reshape(len(episodes), -1)
    states = episodes.states.reshape(len(episodes), -1)[:, :_MOST_COLUMNS]
    return [Play(actions[at].copy(), states[at].copy()) for at in episodes.episode_slices()]


class Feel(NamedTuple):
    """All is counted in steps."""

    steps: int
    holds: list[Array]
    """For each branch, [hold, 2]: the choice, and for how long it was held."""
    reversals: Array
    """For each continuous value."""
    pauses: Array
    """Their lengths."""
    reaction: float | None

    @classmethod
    def of(cls, plays: Sequence[Play], spec: ActionSpec, fps: float) -> "Feel":
        enough = np.searchsorted(np.cumsum([len(x.actions) for x in plays]), 4 * _MOST_ROWS)
        plays = plays[: int(enough) + 1]
        first = len(spec.branches)
        values = np.concatenate([play.actions for play in plays])[:, first:]
        slack = _SLACK * np.where(spec.bounded, spec.high - spec.low, np.ptp(values, axis=0))
        near = np.append(np.zeros(first), slack)
        rests = [(np.abs(x.actions - spec.resting()) <= near).all(axis=1) for x in plays]
        pauses = np.concatenate([runs[runs[:, 0] > 0, 1] for runs in map(_runs, rests)])
        return cls(
            len(values),
            [holds_of(plays, branch) for branch in range(first)],
            np.sum([_reversals(play.actions[:, first:], slack) for play in plays], axis=0),
            pauses[pauses >= max(recipe.PAUSE * fps, 2)],
            _reaction(plays, spec, round(recipe.LONGEST_REACTION * fps)),
        )

    def figures(self, fps: float, only: int | None = None) -> dict[str, float]:
        """Return what applies, for all controls or for `only` that column of the actions."""
        seconds = self.steps / fps
        holds = self.holds if only is None else self.holds[only : only + 1]
        sticks = np.arange(len(self.reversals)) + len(self.holds)
        reversals = self.reversals if only is None else self.reversals[sticks == only]
        figures: dict[str, Any] = {}
        if holds:
            choices, lengths = np.concatenate(holds).T
            figures["presses a second"] = np.count_nonzero(choices) / seconds
            if len(lengths):
                figures["median hold, ms"] = 1000 * np.median(lengths) / fps
                figures["holds of one step, %"] = 100 * np.mean(lengths == 1)
        if len(reversals):
            figures["reversals a second"] = reversals.mean() / seconds
        if only is None:
            figures["pauses a minute"] = 60 * len(self.pauses) / seconds
            if self.reaction is not None:
                figures["reaction time, ms"] = 1000 * self.reaction / fps
        return {name: float(value) for name, value in figures.items()}


def side_by_side(
    player: Sequence[Play], policy: Sequence[Play], spaces: Spaces, fps: float
) -> list[dict[str, Any]]:
    """Return rows of `control`, `name`, `player` and `policy`. The first are for `all` controls."""
    sides = [Feel.of(plays, spaces.action, fps) for plays in (player, policy)]
    names = action_names(spaces)
    controls = [("all", None), *((name, i) for i, name in enumerate(names) if names[1:])]
    return [
        {"control": control, "name": name, "player": theirs.get(name), "policy": ours.get(name)}
        for control, column in controls
        for theirs, ours in [[side.figures(fps, column) for side in sides]]
        for name in theirs | ours
    ]


def holds_of(plays: Sequence[Play], branch: int) -> Array:
    """Return [hold, 2]: the value, and its steps."""
    return np.concatenate([_runs(play.actions[:, branch]) for play in plays])


def _runs(values: Array) -> Array:
    """An episode's first and last are left out, as they were cut."""
    firsts = np.flatnonzero(np.diff(values.astype(float))) + 1
    return np.column_stack([values[firsts[:-1]], np.diff(firsts)]).astype(int)


def _reversals(values: Array, slack: Array) -> Array:
    """Follow each value as a loose gear would, which a tremor within the slack does not turn."""
    if not values.size:
        return np.zeros(0, int)
    followed = values.astype(float)
    for i in range(1, len(values)):
        followed[i] = followed[i - 1].clip(values[i] - slack / 2, values[i] + slack / 2)
    ways = np.sign(np.diff(followed, axis=0)).T
    return np.array([np.count_nonzero(np.diff(way[way != 0])) for way in ways])


def _reaction(plays: Sequence[Play], spec: ActionSpec, longest: int) -> float | None:
    """An action answers what was seen a reaction time before, so older sights explain it less.

    Return the lag after which they lose most of what they add to the last action.
    """
    lags = np.unique(np.linspace(0, longest + 1, _MOST_LAGS).round().astype(int))
    if not (fit := Regression.of(plays, spec, lags[-1])):
        return None
    drops = -np.diff([fit.gain(lag) for lag in lags])
    if drops.max() < 0.005:
        return None
    return float(np.average(lags[:-1], weights=np.maximum(drops, 0) ** 4))


class Regression(NamedTuple):
    """Predicts an action from the one before and an earlier observation, by random features."""

    seen: Array
    actions: Array
    rows: Array

    @classmethod
    def of(cls, plays: Sequence[Play], spec: ActionSpec, longest: int) -> "Regression | None":
        actions, states = (np.concatenate(x).astype(float) for x in zip(*plays, strict=True))
        lasts = np.cumsum([len(play.actions) for play in plays])
        firsts = np.append(0, lasts[:-1])
        rows = np.concatenate(list(map(np.arange, firsts + 1, lasts - longest)))[:_MOST_ROWS]
        if not states.size or len(rows) < 2 * _FEATURES:
            return None
        chosen = zip(spec.indices(actions).T, spec.branches, strict=True)
        keys = [index[:, None] == np.arange(min(count, 16)) for index, count in chosen]
        coded = np.hstack([*keys, actions[:, len(spec.branches) :]])
        seen, coded = ((x - x.mean(axis=0)) / (x.std(axis=0) + 1e-9) for x in (states, coded))
        return cls(seen[rows].astype(np.float32), coded.astype(np.float32), rows)

    def gain(self, lag: int) -> float:
        """Return the share of the last action's errors that the observation explains."""
        before, wanted = self.actions[self.rows + lag - 1], self.actions[self.rows + lag]
        alone = _ridge(before, wanted)[1]
        both = _ridge(np.hstack([before, self._features(before)]), wanted)[1]
        return float(np.mean((alone - both) / (alone + 1e-9)))

    def carry_over(self, lag: int) -> Array:
        """Return the share of each value that stays from its last, beside what was seen."""
        before, wanted = self.actions[self.rows + lag - 1], self.actions[self.rows + lag]
        weights = _ridge(np.hstack([before, self._features(0 * before)]), wanted)[0]
        return np.diagonal(weights)

    def _features(self, before: Array) -> Array:
        rng = np.random.default_rng(0)
        inputs = np.hstack(
            [x * gain / x.shape[1] ** 0.5 for x, gain in ((self.seen, 1.5), (before, 0.7))]
        )
        biases = rng.standard_normal(_FEATURES, np.float32) / 2
        mixing = rng.standard_normal((inputs.shape[1], _FEATURES), np.float32)
        return np.hstack([self.seen, np.tanh(inputs @ mixing + biases)])


def _ridge(x: Array, y: Array) -> tuple[Array, Array]:
    """Return the weights, and each column's squared errors."""
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    moments = x.T @ y
    weights = np.linalg.solve(x.T @ x + 1e-3 * len(x) * np.eye(x.shape[1]), moments)
    return weights, np.square(y).sum(axis=0, dtype=float) - (weights * moments).sum(axis=0)
