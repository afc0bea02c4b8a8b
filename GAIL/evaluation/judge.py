"""Likeness: 0 for random play, and 1 for the player's. It never sees a reward.

Each episode has a few figures: how often each event came, whether it ended as the player's do, its
length, and the mean and size of each observed value. Likeness is how far they have come, from
random play's to the player's.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from GAIL import recipe
from GAIL.arrays import Array
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.normalisation import standard_units
from GAIL.data.record import End
from GAIL.evaluation.outcomes import Outcomes, as_json
from GAIL.evaluation.significance import Estimate
from GAIL.evaluation.summaries import EpisodeSummary, summarised
from GAIL.spaces import Spaces

_PLAYER_EPISODES = 64
_PLAYER_ROWS = 2048
_LONGEST = 3
"""In the player's longest episodes. None need be played further."""
_FARTHEST = 10.0
"""In standard deviations, for one value. Without it, one that hardly varies would be all."""


def horizon_of(demos: Demonstrations) -> int:
    """What follows the point where the recording was stopped cannot be compared with it."""
    episodes = demos.whole.episodes
    lengths = episodes.episode_lengths()
    stopped = episodes.endings()["ends"][lengths.argmax()] == End.CUT
    return (1 if stopped else _LONGEST) * int(lengths.max())


@dataclass(frozen=True)
class Judge:
    """Clear events and endings decide alone. Without any, lengths and states do."""

    outcomes: Outcomes
    horizon: int
    centre: Array
    gain: Array
    """These standardise the observed values."""
    player: Array
    random: Array
    weights: Array
    """Each has an entry for each figure."""
    doubt: float = 0.0
    """By how much it may flatter a policy: the player's own luck, or what it cannot see."""

    @classmethod
    def of_play(
        cls,
        demos: Demonstrations,
        spaces: Spaces,
        thresholds: Array | None,
        random: list[EpisodeSummary],
        holding: list[EpisodeSummary],
    ) -> Self:
        """`holding` is random play that holds its keys. It gets further, and shows more."""
        outcomes = Outcomes.find(demos, spaces, thresholds, holding)
        whole = demos.whole
        ends = whole.episodes.endings()["ends"]
        rows = _PLAYER_ROWS // min(len(ends), _PLAYER_EPISODES)
        some = slice(None, None, -(-len(ends) // _PLAYER_EPISODES))
        shown = summarised(whole.episodes, spaces, rows, whole.kept, thresholds)[some]
        none = np.zeros(0)
        judge = cls(outcomes, horizon_of(demos), *_units(shown, spaces), none, none, none)
        player = judge._as_if_whole(judge._figures(shown), ends[some] == End.CUT)
        judge = dataclasses.replace(judge, player=player, random=judge._figures(random).mean(0))
        weights = np.concatenate(
            [
                judge._event_weights(spaces),
                judge._ending_weights(shown, random),
                judge._state_weights(shown, random),
            ]
        )
        length = judge._length
        if weights[:length].any():
            weights[length:] = 0
        elif weights[length]:  # Where lasting is what counts, only far other states take from it.
            weights[length + 1 :] = np.maximum(weights[length + 1 :] - recipe.FAR_APART, 0)
        weights[length + 1 :] **= 2
        judge = dataclasses.replace(judge, weights=weights)
        whole_ones = [x for x, end in zip(shown, ends[some], strict=True) if end != End.CUT]
        doubts = [judge.of(whole_ones or shown).error]
        if weights[length - 1]:  # A few endings do not show how near is near enough.
            doubts.append(1 / (len(ends) + recipe.ENDINGS_IN_DOUBT))
        if not judge.sees_outcomes:
            doubts.append(recipe.STATES_DOUBT)
        return dataclasses.replace(judge, doubt=min(max(doubts), recipe.MOST_DOUBT))

    @property
    def is_defined(self) -> bool:
        """False where random play does what the player does, so there is no scale."""
        return bool(self.weights.any())

    @property
    def events_are_frequent(self) -> bool:
        """In the player's episodes, of those that count."""
        events = slice(self._length - 1)
        return bool(self.player[events] @ (self.weights[events] > 0) >= recipe.FREQUENT)

    @property
    def sees_outcomes(self) -> bool:
        """Otherwise it has only states to go by, and those look right before the play is good."""
        return bool(self.weights[: self._length + 1].any())

    def of(self, episodes: Sequence[EpisodeSummary], limit: float = recipe.OVERSHOOT) -> Estimate:
        """Return the likeness of some episodes, with the jackknife's standard error."""
        figures = self._figures(episodes)
        count = len(figures)
        likeness = float(self._likeness(figures.mean(axis=0, keepdims=True), limit)[0])
        if count < 3:
            return Estimate(likeness, np.inf, count)
        without = self._likeness((figures.sum(axis=0) - figures) / (count - 1), limit)
        return Estimate(likeness, float(without.std() * (count - 1) ** 0.5), count)

    def table(self, spaces: Spaces, played: Sequence[EpisodeSummary] = ()) -> list[dict[str, Any]]:
        """Return the outcomes that count, by name, with each side's mean for an episode."""
        names = [*self.outcomes.names(spaces), "it ends as the player's do", "steps until it ends"]
        sides = {"player": self.player, "random": self.random}
        if played:
            sides["policy"] = self._figures(played).mean(axis=0)
        return [
            {"name": name} | {side: float(figures[i]) for side, figures in sides.items()}
            for i, name in enumerate(names)
            if self.weights[i]
        ]

    def to_json(self) -> dict[str, Any]:
        return {name: as_json(value) for name, value in vars(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        arrays = {x.name: np.array(stored[x.name], float) for x in dataclasses.fields(cls)[2:-1]}
        outcomes = Outcomes.from_json(stored["outcomes"])
        return cls(outcomes, int(stored["horizon"]), doubt=float(stored["doubt"]), **arrays)

    @property
    def _length(self) -> int:
        """The place of that figure. The events and the ending come before, and the states after."""
        return len(self.outcomes.events) + 1

    def _likeness(self, means: Array, limit: float) -> Array:
        length, weights = self._length, self.weights
        gone, span = means - self.random, self.player - self.random
        deeds = [at for at in (slice(length - 1), slice(length - 1, length)) if weights[at].any()]
        if deeds:
            parts = [gone[:, at] @ weights[at] / (span[at] @ weights[at]) for at in deeds]
            return np.asarray(np.minimum(parts, limit).mean(axis=0))
        shares = np.divide(gone, span, out=np.zeros_like(gone), where=weights > 0)
        lasting = np.minimum(shares[:, length], limit) if weights[length] else 1
        shares[:, length] = 1
        return np.asarray(lasting * (shares.clip(0, 1.03) @ weights) / max(weights.sum(), 1e-30))

    def _figures(self, episodes: Sequence[EpisodeSummary]) -> Array:
        counts = self.outcomes.counted(episodes, self.horizon)
        hits = np.minimum(counts[:, -2] / recipe.NEAR_ENOUGH, 1)
        lengths = np.minimum([episode.length for episode in episodes], self.horizon)
        states = np.array([self._states(episode).mean(axis=0) for episode in episodes])
        return np.column_stack([counts[:, :-2], hits, lengths, states])

    def _states(self, episode: EpisodeSummary) -> Array:
        z = ((episode.values[:-1] - self.centre) * self.gain).clip(-_FARTHEST, _FARTHEST)
        return np.hstack([z, np.abs(z)])

    def _as_if_whole(self, figures: Array, stopped: Array) -> Array:
        """A recording that was stopped would have gone on as the others did (Kaplan and Meier)."""
        length = self._length
        lengths = figures[:, length]
        order = np.lexsort([stopped, lengths])
        going = np.cumprod(1 - ~stopped[order] / np.arange(len(order), 0, -1))
        expected = np.diff(lengths[order], prepend=0) @ np.append(1, going[:-1])
        means = figures.mean(axis=0)
        means[: length + 1] *= expected / lengths.mean()
        return np.asarray(means)

    def _event_weights(self, spaces: Spaces) -> Array:
        """An event counts if neither kind of random play meets it nearly as often."""
        outcomes, length = self.outcomes, self._length
        player, random = self.player[: length - 1], self.random[: length - 1]
        rates = np.maximum(outcomes.random.rates, np.append(random / self.random[length], [0, 0]))
        ratios = outcomes.log_ratios(rates)[:-2]
        clear = (ratios > np.log(recipe.LEAST_RATIO)) & (player > 2 * random)
        # One pixel's jumps show a habit more often than a deed.
        clear &= np.array([not outcomes.is_of_a_pixel(x, spaces) for x in outcomes.events], bool)
        clear &= player[clear].sum() >= 1  # What most episodes lack is not what they are for.
        return np.asarray(clear * ratios.clip(0, 3) ** 2)

    def _ending_weights(self, shown: list[EpisodeSummary], random: list[EpisodeSummary]) -> Array:
        """Return that of ending as the player does, and that of the length."""
        hit, length = (np.array([self.player, self.random])[:, self._length + i] for i in (-1, 0))
        has_goal = self.outcomes.worth(self.outcomes.random.rates).goal > 0.5
        can_end = any(episode.terminated for episode in shown + random)
        lasting = can_end and length.max() > recipe.OTHER_LENGTH * length.min()
        return np.array([has_goal and hit[0] - hit[1] > 0.25, lasting * recipe.LENGTH_WEIGHT])

    def _state_weights(self, shown: list[EpisodeSummary], random: list[EpisodeSummary]) -> Array:
        """A figure counts by the gap that chance cannot explain, in the spread of single steps."""
        sides = [[self._states(episode) for episode in side] for side in (shown, random)]
        variance = np.mean([np.vstack(side).var(axis=0) for side in sides], axis=0) + 1e-6
        means = [np.array([states.mean(axis=0) for states in side]) for side in sides]
        chance = [x.var(axis=0) / max(len(x) - 1, 1) for x in means]
        if len(shown) == 1:  # Nothing shows how the player's episodes differ.
            chance[0] = means[1].var(axis=0)
        gap = (self.player - self.random)[self._length + 1 :]
        clear = np.maximum(gap**2 - 9 * sum(chance), 0) / variance
        return np.asarray(np.minimum(clear, 25) * (clear.sum() > recipe.LEAST_GAP))


class Judges(tuple[Judge, ...]):
    """One for each style. Play is as like the player's as it is in its worst style."""

    @property
    def thresholds(self) -> Array | None:
        return self[0].outcomes.thresholds

    @property
    def is_defined(self) -> bool:
        return any(judge.is_defined for judge in self)

    @property
    def doubt(self) -> float:
        return max(judge.doubt for judge in self if judge.is_defined)

    def of(self, episodes: Sequence[EpisodeSummary], limit: float = recipe.OVERSHOOT) -> Estimate:
        each = (
            judge.of(own, limit)
            for style, judge in enumerate(self)
            if judge.is_defined and (own := [x for x in episodes if x.style == style])
        )
        return min(each, key=lambda likeness: likeness.mean, default=Estimate(0, np.inf, 0))


def _units(shown: list[EpisodeSummary], spaces: Spaces) -> tuple[Array, Array]:
    """Return each value's mean, and 1 over its scale. Categories share a scale, as do pixels."""
    mean, scale = standard_units(np.concatenate([episode.values for episode in shown]))
    numeric, _, categories = spaces.observation.feature_plan()
    first = len(numeric)
    for shared in np.split(scale, [first, first + len(categories)])[1:]:
        shared[:] = np.sqrt(np.mean(shared**2)) if shared.size else 0
    return mean, np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
