"""What the player is playing for: the events that they bring about, and how they end.

Both are found by counting, against random play. No reward is read.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from GAIL import recipe
from GAIL.arrays import Array, Columns, take
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.normalisation import standard_units
from GAIL.data.record import End
from GAIL.evaluation.events import NONE, Event, Jumps, find_events, kinds_of, thresholds_of
from GAIL.evaluation.summaries import EpisodeSummary, feature_values, jumps_in, steps_of
from GAIL.spaces import Spaces
from GAIL.spaces.fitting import state_names

_MOST_ROWS = 20_000
_MOST_ENDINGS = 256


class Ending(NamedTuple):
    """Where the player's episodes end, in the values of `feature_values`."""

    centre: Array
    precision: Array

    @classmethod
    def of(cls, lasts: Array, scale: Array) -> "Ending":
        """Medians, so that a few lost games do not move it. `scale` is that of any moment."""
        gain = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
        first, second = np.triu_indices(min(len(lasts), 64), 1)
        gaps = np.abs(lasts[first] - lasts[second]) * gain if len(first) else 0 * lasts
        spread = np.hypot(np.median(gaps, axis=0), recipe.LEAST_ENDING_SPREAD / len(lasts))
        # A value counts by how much closer together the endings lie than any other moments do.
        precision = np.maximum(1 / spread**2 - 1, 0.05) * gain**2
        centre = np.median(lasts, axis=0)
        return cls(centre, precision / (1 + np.median(np.square(lasts - centre) @ precision)))

    def nearness(self, lasts: Array) -> Array:
        """Return 1 at the centre, about a half for the player's own, and towards 0 far off."""
        return np.asarray(1 / (1 + np.square(lasts - self.centre) @ self.precision))


class Counts(NamedTuple):
    """Each event's count, then the endings' summed nearness, and then their number."""

    totals: Array
    steps: int
    episodes: int

    @property
    def rates(self) -> Array:
        return np.asarray(self.totals / self.steps)

    @property
    def per_episode(self) -> Array:
        return np.asarray(self.totals / self.episodes)


@dataclass(frozen=True)
class Outcomes:
    thresholds: Array | None
    """None where the player's steps are not known, as in subsampled data."""
    events: list[Event]
    ending: Ending | None
    player: Counts
    random: Counts
    sure_rates: Array
    """The player's, for each step, less what luck may have added."""

    @classmethod
    def find(
        cls,
        demos: Demonstrations,
        spaces: Spaces,
        thresholds: Array | None,
        random: Sequence[EpisodeSummary],
    ) -> Self:
        episodes = demos.whole.episodes
        events = []
        jumps = []
        if thresholds is not None:
            jumps = jumps_in(episodes, spaces, thresholds)
            events = find_events(
                Jumps.joined(jumps), Jumps.joined([x.jumps for x in random if x.jumps])
            )
        meant = episodes.endings()["ends"] != End.TIMEOUT  # A player stops where they are done.
        counts = np.zeros((len(meant), len(events) + 2))
        for own, row in zip(jumps, counts, strict=False):
            row[:-2] = np.bincount(kinds_of(events, own) + 1, minlength=len(events) + 1)[1:]
        counts[:, -1] = meant
        ending = None
        if meant.any():
            ending, counts[meant, -2] = _ending(demos.whole, spaces, meant)
        lengths = episodes.episode_lengths()[:, None]
        luck = np.linalg.norm(counts - lengths * counts.sum(axis=0) / lengths.sum(), axis=0)
        luck[-2:] = 0
        player = Counts(counts.sum(axis=0), len(episodes), len(counts))
        sure_rates = np.maximum(player.totals - luck, 0) / player.steps
        found = cls(thresholds, events, ending, player, player, sure_rates)
        totals = found.counted(random).sum(axis=0)
        steps = sum(episode.length for episode in random)
        return dataclasses.replace(found, random=Counts(totals, max(steps, 1), max(len(random), 1)))

    def counted(self, episodes: Sequence[EpisodeSummary], horizon: int | None = None) -> Array:
        """Return a row as in `Counts` for each episode, or for its first `horizon` steps."""
        counts = np.zeros((len(episodes), len(self.events) + 2))
        for episode, row in zip(episodes, counts, strict=True):
            if episode.jumps:
                kinds = kinds_of(self.events, episode.jumps)[:horizon]
                row[:-2] = np.bincount(kinds + 1, minlength=len(row) - 1)[1:]
            if episode.terminated and episode.length <= (horizon or episode.length):
                row[-2:] = self.ending.nearness(episode.values[-1:])[0] if self.ending else 0, 1
        return counts

    def is_of_a_pixel(self, event: Event, spaces: Spaces) -> bool:
        assert self.thresholds is not None
        return spaces.observation.size <= event.column < len(self.thresholds)

    def names(self, spaces: Spaces) -> list[str]:
        """Say what each event is, in the user's names for the columns."""
        columns = state_names(spaces)
        names = []
        for event in self.events:
            column, way, low, high = event
            edges = list(dict.fromkeys(f"{x:.3g}" for x in (low, high) if x is not None))
            span = f"between {' and '.join(edges)}" if edges[1:] else "".join(edges)
            if (low is None) != (high is None):
                span = f"{'at least' if high is None else 'at most'} {span}"
            if column < spaces.observation.size or self.is_of_a_pixel(event, spaces):
                name = columns[column] if column < spaces.observation.size else "a pixel"
                names.append(f"{name} jumps{('', ' up', ' down')[way]}{span and f' when {span}'}")
            else:
                names.append(f"{span or 'several'} values jump at once")
        return names

    def kinds(self, before: Array, after: Array) -> Array:
        """Return the event of each step, or NONE, from the values that `steps_of` gives."""
        if self.thresholds is None or not self.events:
            return np.full(len(before), NONE)
        return kinds_of(self.events, Jumps.of(before, after, self.thresholds))

    def nearness(self, lasts: Columns, spaces: Spaces) -> Array:
        if not (self.ending and len(lasts["states"])):
            return np.zeros(len(lasts["states"]))
        return self.ending.nearness(feature_values(lasts, spaces))

    def log_ratios(self, others: Array) -> Array:
        """Return the log of how much more often the player meets each than these rates do."""
        floor = np.append(np.full(len(self.events), 0.5 / self.player.steps), [1e-5, 1e-4])
        ours = self.sure_rates + np.append(np.full(len(self.events), 1e-12), floor[-2:])
        return np.asarray(np.log(ours / (others + floor)))

    def worth(self, agent: Array) -> "Worth":
        """The player is compared with random play and the agent's rates together.

        So what random play never finds stays good, and what the agent farms stops paying.
        """
        *events, near, ending = self.log_ratios((self.random.rates + agent) / 2)
        limit = recipe.MARGIN_LIMIT
        best = float(np.clip(recipe.ENDING_GAIN * near, -limit, limit))
        goal = float(self.player.per_episode[-1] * np.clip(best, 0, 1))
        # Where the player plays for an ending, a miss is no worse than playing on.
        worst = float(np.clip(ending, -limit, limit))
        worst *= 1 - goal * (worst < 0)
        return Worth(np.clip(events, 0, 3), worst, max(best, worst), goal)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        player, random = (
            Counts(np.array(x[0]), *x[1:]) for x in (stored["player"], stored["random"])
        )
        ending = stored["ending"]
        return cls(
            None if stored["thresholds"] is None else np.array(stored["thresholds"], np.float32),
            [Event(*event) for event in stored["events"]],
            ending and Ending(np.array(ending[0], np.float32), np.array(ending[1])),
            player,
            random,
            np.array(stored["sure_rates"]),
        )


class Worth(NamedTuple):
    """What each outcome is worth, as things stand."""

    events: Array
    worst: float
    best: float
    """Of an ending far from the player's, and of one at their centre."""
    goal: float
    """From 0 to 1, how far the player plays for their ending."""

    def of_endings(self, nearness: Array) -> Array:
        return np.asarray(self.worst + (self.best - self.worst) * nearness)


def as_json(value: Any) -> Any:
    if isinstance(value, Outcomes):
        return {name: as_json(part) for name, part in vars(value).items()}
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    return value.tolist() if isinstance(value, np.ndarray) else value


def jump_thresholds(demos: Demonstrations, spaces: Spaces) -> Array | None:
    episodes = demos.whole.episodes
    if len(demos.whole.kept) < len(episodes) or len(episodes) < 2:
        return None
    enough = int(np.searchsorted(np.cumsum(episodes.episode_lengths()), _MOST_ROWS)) + 1
    some = episodes.select_episodes(range(min(enough, len(episodes.episode_slices()))))
    return thresholds_of(*steps_of(some, spaces))


def _ending(demos: Demonstrations, spaces: Spaces, meant: Array) -> tuple[Ending, Array]:
    """Also return each of the player's nearness to the others, which a lone ending lacks."""
    seen = demos.episodes.observations()
    lasts = feature_values(take(seen, np.flatnonzero(demos.episodes.dones)[meant]), spaces)
    some = demos.kept[:: len(demos.kept) // 4096 + 1]
    scale = standard_units(np.vstack([feature_values(take(seen, some), spaces), lasts]))[1]
    ending = Ending.of(lasts[-_MOST_ENDINGS:], scale)
    if len(lasts) > 32:
        return ending, ending.nearness(lasts)
    rest = (np.delete(lasts, i, axis=0) for i in range(len(lasts)))
    own = [
        Ending.of(x, scale).nearness(z) if len(x) else 0 for x, z in zip(rest, lasts, strict=True)
    ]
    return ending, np.array(own)
