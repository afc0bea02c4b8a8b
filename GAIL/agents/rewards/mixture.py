"""The one way in which rewards are mixed."""

import numpy as np

from GAIL import recipe
from GAIL.agents.rewards.source import RewardSource, Term
from GAIL.agents.stores import Store
from GAIL.agents.updates import Batch, Rewards, Update
from GAIL.arrays import Columns
from GAIL.config import Config
from GAIL.data.episodes import Episodes
from GAIL.policy.file import PolicyData
from GAIL.state import State


class Mixture(RewardSource):
    """Standardises each reward alone and adds them, so that none counts by its scale."""

    def __init__(self, terms: list[Term], config: Config) -> None:
        self._terms = terms
        self._config = config
        self._moments = State()
        self.parts = {name: part for term in terms for name, part in term.source.parts.items()}
        self.parts["reward_moments"] = self._moments

    def watch(self, rollout: Episodes, policy: PolicyData, steps: range) -> Columns:
        added = (term.source.watch(rollout, policy, steps) for term in self._terms)
        return {name: column for columns in added for name, column in columns.items()}

    def learn(self, agent: Store, update: Update) -> None:
        for term in self._terms:
            term.source.learn(agent, update)

    def label(self, batch: Batch, update: Update) -> Rewards:
        terms = self._terms
        labels = [term.source.label(batch, update) for term in terms]
        endings = labels[0].absorbing if terms[0].imitates else 0.0
        if not (terms[0].imitates and len(terms) == 1):  # Alone, logits have a scale of their own.
            labels = [self._standardised(str(i), x, batch) for i, x in enumerate(labels)]
        rewarded = any(self._moments[str(i)][2] for i, x in enumerate(terms) if not x.imitates)
        imitation = self._fade(update) if self._config.surpass and rewarded else 1.0
        weights = [term.weight * (imitation if term.imitates else 1) for term in terms]
        weighted = list(zip(weights, labels, strict=True))
        rows = np.asarray(sum(weight * x.rows for weight, x in weighted), np.float32)
        absorbing = sum(weight * x.absorbing for weight, x in weighted)
        return Rewards(rows, absorbing, imitation, endings)

    def metrics(self) -> dict[str, float]:
        return {k: value for term in self._terms for k, value in term.source.metrics().items()}

    def _fade(self, update: Update) -> float:
        """Return the weight of imitation. It falls to 0, as a little can drown out a sparse reward.

        A large network stops sooner, so it fades sooner. A resume with more steps undoes no fading.
        """
        left = 1 - update.progress
        left /= left + update.policy.cost * update.progress
        weight = max(2 * left - 1, 0) ** 2
        self._moments["imitation"] = np.array(min(weight, self._moments.get("imitation", 1.0)))
        return float(self._moments["imitation"])

    def _standardised(self, name: str, rewards: Rewards, batch: Batch) -> Rewards:
        """The unit is the TD error of a critic that knows only the mean reward.

        So a reward that is the same at every step still counts, by what an ending forfeits.
        """
        assert batch.rows.outcomes
        ended = batch.rows.outcomes.discounts == 0
        count, mean, variance = self._moments.get(name, np.zeros(3))
        share = max(1 / (count + 1), recipe.VALUE_STATISTICS_RATE)
        rows = rewards.rows.astype(np.float64)
        mean += share * (rows.mean() - mean)
        absorbing = ended * (rewards.absorbing - mean)
        errors = np.append(rows - mean, absorbing / (1 - self._config.tuned.gamma))
        variance += share * (np.square(errors).sum() / len(rows) - variance)
        self._moments[name] = np.array([count + 1, mean, variance])
        # What is left of a constant reward is rounding.
        gain = variance**-0.5 if variance > (1e-6 * mean) ** 2 else 0.0
        return Rewards((rows - mean) * gain, absorbing * gain)
