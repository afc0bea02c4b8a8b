"""Learns what an episode's end is worth: the reward of the absorbing state after it."""

from collections.abc import Sequence

import numpy as np

from GAIL import recipe
from GAIL.agents.networks.features import Features
from GAIL.agents.rewards.classifier import Classifier
from GAIL.arrays import Array, Columns, concatenate, take
from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.episodes import Episodes
from GAIL.data.record import End
from GAIL.data.transitions import Seen
from GAIL.evaluation.summaries import EpisodeSummary
from GAIL.policy.file import PolicyData
from GAIL.seeding import Stream
from GAIL.state import Parts, State

_BATCH = 64
_RATE_STEPS = 20_000
"""The steps over which the agent's rate of ending is averaged."""


def log_rate_ratio(expert_rate: float, other_rate: float) -> float:
    return float(np.log((expert_rate + recipe.RARE_ENDING) / (other_rate + recipe.RARE_ENDING)))


class Endings:
    """An ending's margin is the log of how much more often the expert ends there, for each step.

    That is the log of the ratio of their rates of ending, plus the logit of a classifier of last
    rows. It is DAC's absorbing state, made to remember how it was entered. The expert is compared
    with the agent and with random play together. So an ending that random play runs into stays
    bad, and one that it never finds stays good, even once the agent ends as the expert does.
    """

    def __init__(
        self,
        config: Config,
        encoder: Features,
        demos: Demonstrations,
        random: Sequence[EpisodeSummary],
    ) -> None:
        self._seed = config.seed
        self._encoder = encoder
        episodes = demos.whole.episodes
        meant = episodes.endings()["ends"] != End.TIMEOUT  # A player stops where they are done.
        self._expert = _last_rows(episodes, meant)
        self._expert_rate = meant.sum() / len(episodes)
        ended = [episode.last for episode in random if episode.terminated]
        self._random = concatenate(ended) if ended else None
        self._random_rate = len(ended) / max(sum(episode.length for episode in random), 1)
        self._known: dict[str, Array] = {}
        rng = Stream.ENDINGS.of(config.seed)
        self._classifier = Classifier(
            [encoder.seen_size, *config.disc_hidden], recipe.ENDING_PENALTY, rng
        )
        zero = np.zeros((), np.float32)
        self._state = State(rate=zero, log_ratio=zero)
        self._latest = State()
        self.parts: Parts = {
            "endings": self._state,
            "latest_endings": self._latest,
            "ending_classifier": self._classifier,
        }
        self._rate = config.disc_learning_rate

    def learn(self, rollout: Episodes, policy: PolicyData, steps: range) -> None:
        state = self._state
        share = min(len(steps) / min(steps.stop, _RATE_STEPS), 1)
        rate = state["rate"] + share * (_terminated(rollout).sum() / len(rollout) - state["rate"])
        random_rate = recipe.RANDOM_SHARE * self._random_rate
        other_rate = (1 - recipe.RANDOM_SHARE) * rate + random_rate
        state["rate"] = np.array(rate, np.float32)
        state["log_ratio"] = np.array(log_rate_ratio(self._expert_rate, other_rate), np.float32)
        if not self._expert:
            return
        if lasts := _last_rows(rollout, _terminated(rollout)):
            x = self._described(policy, lasts)
            self._latest["x"] = np.vstack([self._latest.get("x", x[:0]), x])[-recipe.ENDINGS_KEPT :]
        if not (self._latest or self._random):
            return
        if self._encoder.learns or not self._known:
            sides = {"expert": self._expert, "random": self._random}
            self._known = {k: self._described(policy, rows) for k, rows in sides.items() if rows}
        rng = Stream.ENDINGS.of(self._seed, steps.start)
        shape = (recipe.DISCRIMINATOR_STEPS // 2, _BATCH)

        def drawn(x: Array) -> Array:
            return np.asarray(x[rng.integers(len(x), size=shape)])

        expert = drawn(self._known["expert"])
        others = drawn(self._latest["x"] if self._latest else self._known["random"])
        if self._latest and self._random:
            is_random = rng.random((*shape, 1)) * other_rate < random_rate
            others = np.where(is_random, drawn(self._known["random"]), others)
        self._classifier.train(expert, others, rng, self._rate)

    def margins(self, x: Array) -> Array:
        """Return that of an ending after each of these rows' features."""
        logits = np.zeros(len(x))
        if self._expert and self._classifier.is_trained:
            logits = self._classifier.logits(x[:, : self._encoder.seen_size])
            # After n endings, the next is unlike them all with a chance of about 1 / (n + 1).
            novel = 1 / (len(self._expert["states"]) + 1)
            logits = np.logaddexp(logits + np.log(1 - novel), np.log(novel))
        limit = recipe.MARGIN_LIMIT
        return np.asarray(np.clip(logits + self._state["log_ratio"], -limit, limit))

    def _described(self, policy: PolicyData, rows: Columns) -> Array:
        """Return the features of single observations, as if they had been seen for a while."""
        encoder = self._encoder
        count = len(rows["states"])
        rows = rows | {name: layout.shrink(rows[name]) for name, layout in encoder.images.items()}
        if (frames := encoder.encoding.frames) > 1:
            rows = {name: np.stack([column] * frames, axis=1) for name, column in rows.items()}
        blank = np.zeros((count, encoder.encoding.memory), np.float32)
        seen = Seen(rows, blank, blank, np.zeros(count, bool))
        return encoder.describe(policy, seen)[:, : encoder.seen_size]


def _terminated(episodes: Episodes) -> Array:
    return np.asarray(episodes.endings()["ends"] == End.TERMINATED)


def _last_rows(episodes: Episodes, chosen: Array) -> Columns | None:
    rows = np.flatnonzero(episodes.dones)[chosen][-recipe.ENDINGS_KEPT :]
    return take(episodes.observations(), rows) if len(rows) else None
