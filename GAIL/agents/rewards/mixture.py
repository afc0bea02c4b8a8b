"""The one way in which rewards are mixed."""

import numpy as np

from GAIL import recipe
from GAIL.agents.rewards.source import Term
from GAIL.agents.stores import Store
from GAIL.agents.updates import Batch, Labels, Rewards, Update
from GAIL.arrays import Columns
from GAIL.config import Config
from GAIL.data.episodes import Episodes
from GAIL.policy.file import PolicyData
from GAIL.state import State


class Mixture:
    """Standardises each reward alone, so that none counts by its scale, and weighs them."""

    def __init__(self, terms: list[Term], config: Config) -> None:
        self._terms = terms
        self._config = config
        self.streams = sum(term.source.streams for term in terms)
        self._moments = State()
        self.parts = {name: part for term in terms for name, part in term.source.parts.items()}
        self.parts["reward_moments"] = self._moments

    def watch(self, rollout: Episodes, policy: PolicyData, steps: range) -> Columns:
        added = (term.source.watch(rollout, policy, steps) for term in self._terms)
        return {name: column for columns in added for name, column in columns.items()}

    def learn(self, agent: Store, update: Update) -> None:
        for term in self._terms:
            term.source.learn(agent, update)

    def label(self, batch: Batch, update: Update) -> Labels:
        labelled = [(x, rewards) for x in self._terms for rewards in x.source.label(batch, update)]
        streams = [self._standardised(str(i), x, batch) for i, (_, x) in enumerate(labelled)]
        pairs = [(term, x) for (term, _), x in zip(labelled, streams, strict=True)]
        imitation = 1.0
        if self._config.surpass and any(x.weight for term, x in pairs if not term.imitates):
            imitation = float(np.clip((1 - update.level) / recipe.CATCHING_UP, 0, 1))
        weights = (
            x.weight * term.weight * (imitation if term.imitates else 1) for term, x in pairs
        )
        return Labels(
            [x._replace(weight=w) for x, w in zip(streams, weights, strict=True)], imitation
        )

    def metrics(self) -> dict[str, float]:
        return {k: value for term in self._terms for k, value in term.source.metrics().items()}

    def _standardised(self, name: str, rewards: Rewards, batch: Batch) -> Rewards:
        """The unit is the TD error of a critic that knows only the mean reward.

        So a reward that is the same at every step still counts, by what an ending forfeits. One
        that has never varied weighs nothing.
        """
        assert batch.rows.outcomes
        config = self._config
        steps = 1 if config.needs.replay else batch.rows.outcomes.valid.shape[1]  # In a decision.
        horizon = rewards.horizon or (config.tuned.gamma**steps, config.gae_lambda**steps)
        ended = batch.rows.outcomes.discounts == 0
        count, mean, variance = self._moments.get(name, np.zeros(3))
        share = max(1 / (count + 1), recipe.VALUE_STATISTICS_RATE)
        rows = rewards.rows.astype(np.float64)
        mean += share * (rows.mean() - mean)
        endings = ended * (rewards.endings - steps * mean / (1 - horizon[0]))
        errors = np.append(rows - mean, endings)
        variance += share * (np.square(errors).sum() / len(rows) - variance)
        self._moments[name] = np.array([count + 1, mean, variance])
        # What is left of a constant reward is rounding.
        gain = variance**-0.5 if variance > (1e-6 * mean) ** 2 else 0.0
        return Rewards((rows - mean) * gain, endings * gain, horizon, rewards.weight * bool(gain))
