"""Selects the rows to learn from, and hides their rewards."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from GAIL import recipe
from GAIL.arrays import Array
from GAIL.data import idle_frames
from GAIL.data.episodes import Episodes, corrected_rows, styles_of, taken_actions
from GAIL.data.record import End, is_observation

_LEARNED = ("action", "dones", "corrections", "style")
_TAIL = 10


@dataclass(frozen=True)
class Demonstrations:
    """What a learner may know of the expert. The rewards are blanked."""

    episodes: Episodes
    kept: Array
    """The rows to learn from. The others only lend their observations to stacked frames."""
    paused: int = 0
    """How many rows were pauses."""
    worth: Array | None = None
    """For each episode, how much it teaches, where the user lets the rewards say."""

    @classmethod
    def of(cls, episodes: Episodes, subsample: int = 1, pauses: str = "ignore") -> "Demonstrations":
        """Keep every `subsample`-th row of each episode that `fit` returned.

        `pauses` is `drop`, `count` or `ignore`.
        """
        paused = 0
        if pauses != "ignore" and episodes.actions.size:
            marked = idle_frames.pauses(episodes)
            if "taken_actions" in episodes.columns():  # There it was a policy that stood still.
                marked &= (taken_actions(episodes) == episodes.actions).all(axis=1)
            paused = int(marked.sum())
            if paused and pauses == "drop":
                episodes = idle_frames.without(episodes, marked)
        parts = [np.arange(rows.start, rows.stop, subsample) for rows in episodes.episode_slices()]
        rows, endings, record = episodes.parts()
        rows = {k: rows[k] for k in rows if is_observation(k) or k.startswith(_LEARNED)}
        rows["rewards"] = np.zeros(len(episodes))
        endings["returns"] = np.full(len(parts), np.nan)
        if record.spaces and rows["actions"].size:
            rows["actions"] = record.spaces.action.clip(rows["actions"])
        blanked = Episodes(rows, endings, record)
        return cls(blanked, np.concatenate(parts), paused)

    def ranked(self, returns: Array) -> "Demonstrations":
        """Let each episode count e times as much for each standard deviation of its return.

        The return of one that was cut short says little, and so do small differences.
        """
        known = np.isfinite(returns) & ~corrected_rows(self.episodes)[self.episodes.dones]
        known &= self.episodes.endings()["ends"] != End.CUT
        if not known.any() or not np.ptp(returns[known]):
            return self
        mean = returns[known].mean()
        unit = max(returns[known].std(), recipe.LEAST_SPREAD * abs(mean))
        z = np.where(known, (returns - mean) / unit, 0)
        return dataclasses.replace(self, worth=np.exp(z.clip(-2, 2)).astype(np.float32))

    @cached_property
    def weights(self) -> Array:
        """Return how much each row counts for when rows are drawn."""
        corrected = corrected_rows(self.episodes)
        balanced = (~corrected).sum() / max(corrected.sum(), 1)  # Half of the draws.
        weights = np.where(corrected, np.clip(balanced, 1, recipe.MOST_CORRECTION_WEIGHT), 1.0)
        lengths = self.episodes.episode_lengths()
        return weights if self.worth is None else weights * np.repeat(self.worth, lengths)

    @cached_property
    def whole(self) -> "Demonstrations":
        """Leave out the corrections, which do not show how the expert's own episodes go."""
        marked = corrected_rows(self.episodes)
        return self if marked.all() else self._only(~marked)

    def by_style(self) -> list["Demonstrations"]:
        styles = styles_of(self.episodes)
        return [self._only(styles == style) for style in range(styles.max() + 1)]

    def anticipating(self, steps: int) -> "Demonstrations":
        """Pair each observation with the action that answered it, so many steps later."""
        episodes = self.episodes
        if not (steps and self.has_actions and episodes.record.spaces):
            return self
        actions = self.chunks(np.arange(len(episodes)), steps + 1)[:, -1].copy()
        if (masks := episodes.columns().get("action_masks")) is not None:
            spec = episodes.record.spaces.action
            chosen = spec.indices(actions).astype(int) + [x.start for x in spec.branch_columns()]
            forbidden = ~np.take_along_axis(masks.astype(bool), chosen, axis=1).all(axis=1)
            actions[forbidden] = episodes.actions[forbidden]
        return dataclasses.replace(self, episodes=episodes.with_rows({"actions": actions}))

    def _only(self, marked: Array) -> "Demonstrations":
        """Keep the episodes whose rows are marked."""
        if marked.all():
            return self
        episodes = self.episodes.select_episodes(np.flatnonzero(marked[self.episodes.dones]))
        kept = (np.cumsum(marked) - 1)[self.kept[marked[self.kept]]]
        return Demonstrations(episodes, kept, self.paused)

    def column(self, name: str) -> Array:
        """Return the kept rows of one column."""
        return np.asarray(self.episodes.columns()[name][self.kept])

    def chunks(self, rows: Array, length: int) -> Array:
        """Return [row, step, value]: the actions from each row on. The last one repeats."""
        lasts = np.flatnonzero(self.episodes.dones)
        steps = np.minimum(rows[:, None] + np.arange(length), lasts[lasts.searchsorted(rows), None])
        return np.asarray(self.episodes.actions[steps])

    @cached_property
    def previous(self) -> Array:
        """For each row, the one before it, or itself where that is unknown."""
        rows = np.arange(len(self.episodes))
        return np.asarray(rows - (np.isin(rows - 1, self.kept) & ~self.episodes.dones[rows - 1]))

    @cached_property
    def occupancy(self) -> Array:
        """Return each row's weight as a place where the expert spends time.

        One who stops a recording would have stayed where they were, so its end counts for more.
        """
        lengths = self.episodes.episode_lengths()
        cut = (self.episodes.endings()["ends"] == End.CUT) & ~corrected_rows(self.episodes)[
            self.episodes.dones
        ]
        left = np.repeat(np.cumsum(lengths), lengths) - np.arange(len(self.episodes))
        return np.asarray(1 + _TAIL * (left <= np.repeat(cut * lengths, lengths) / _TAIL))

    @property
    def has_actions(self) -> bool:
        return bool(self.episodes.actions.size)
