"""Rewards for the events that the player brings about, and for ending as they do."""

import numpy as np

from GAIL import recipe
from GAIL.agents.rewards.source import RewardSource, Term
from GAIL.agents.setup import Setup
from GAIL.agents.updates import Batch, Rewards, Update
from GAIL.arrays import Columns, take
from GAIL.data.episodes import Episodes
from GAIL.data.record import End
from GAIL.evaluation.outcomes import Outcomes
from GAIL.evaluation.summaries import steps_of
from GAIL.policy.file import PolicyData
from GAIL.state import State


def outcome_term(setup: Setup) -> Term | None:
    if not (setup.outcomes and setup.config.gail_weight):
        return None
    source = OutcomeReward(setup.outcomes, setup.start.timing.period)
    return Term(setup.config.gail_weight, source, imitates=True)


class OutcomeReward(RewardSource):
    """Rows store what happened. What that is worth follows the agent's rates."""

    streams = 2

    def __init__(self, outcomes: Outcomes, period: int) -> None:
        self._outcomes = outcomes
        self._decisions = outcomes.player.steps / outcomes.player.episodes / period
        self._state = State(rates=outcomes.random.rates, rounds=np.zeros((), np.int64))
        self.parts = {"outcomes": self._state}
        self._metrics: dict[str, float] = {}

    def watch(self, rollout: Episodes, policy: PolicyData, steps: range) -> Columns:
        outcomes = self._outcomes
        kinds = np.full(len(rollout), -1)
        if outcomes.events:
            kinds = outcomes.kinds(*steps_of(rollout, policy.spaces))
        ended = np.flatnonzero(rollout.dones)[rollout.endings()["ends"] == End.TERMINATED]
        nearness = np.zeros(len(rollout), np.float32)
        nearness[ended] = outcomes.nearness(take(rollout.observations(), ended), policy.spaces)
        counts = np.bincount(kinds + 1, minlength=len(outcomes.events) + 1)[1:]
        rates = np.array([*counts, nearness.sum(), len(ended)]) / len(rollout)
        state = self._state
        state["rounds"] = np.array(state["rounds"] + 1)
        share = max(1 / state["rounds"], recipe.RATE_MEMORY)
        state["rates"] = state["rates"] + share * (rates - state["rates"])
        return {"event_labels": kinds + 1, "nearness_labels": nearness}

    def label(self, batch: Batch, update: Update) -> list[Rewards]:
        assert batch.rows.outcomes
        worth = self._outcomes.worth(self._state["rates"])
        rates = self._outcomes.sure_rates[:-2]
        paid = np.append(0, worth.events**2)[batch.labels["event_labels"][batch.picks]]
        # Events that the agent has as often as the player weigh less, and unclear ones nothing.
        clarity = min(rates @ worth.events / (rates.sum() + 1e-12) / recipe.FULL_WORTH, 1)
        events = Rewards(paid, 0.0, recipe.EVENT_HORIZON, clarity)

        lasts = batch.picks[np.cumsum((batch.rows.outcomes.valid > 0).sum(axis=1)) - 1]
        values = worth.of_endings(batch.labels["nearness_labels"][lasts])
        gamma, lambda_ = recipe.ENDING_HORIZON
        gamma = max(gamma, 1 - 1 / (worth.goal * self._decisions + 1))  # A goal is seen from afar.
        endings = Rewards(np.zeros(len(paid)), values, (gamma, lambda_), recipe.ENDING_WEIGHT)
        self._metrics = {"event_reward": float(paid.mean())} if len(rates) else {}
        if (ended := batch.rows.outcomes.discounts == 0).any():
            self._metrics["absorbing_reward"] = float(values[ended].mean())
        return [events, endings]

    def metrics(self) -> dict[str, float]:
        return self._metrics
