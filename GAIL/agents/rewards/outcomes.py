"""Rewards for the events that the player brings about, and for ending as they do."""

from collections.abc import Sequence

import numpy as np

from GAIL import recipe
from GAIL.agents.rewards.source import RewardSource, Term
from GAIL.agents.setup import Setup
from GAIL.agents.updates import Batch, Rewards, Update
from GAIL.arrays import Columns, take
from GAIL.data.episodes import Episodes, styles_of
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

    def __init__(self, styles: Sequence[Outcomes], period: int) -> None:
        self._styles = styles
        self._decisions = max(x.player.steps / x.player.episodes for x in styles) / period
        self._state = State({str(i): x.random.rates for i, x in enumerate(styles)})
        self._state["rounds"] = np.zeros((), np.int64)
        self.parts = {"outcomes": self._state}
        self._metrics: dict[str, float] = {}

    def watch(self, rollout: Episodes, policy: PolicyData, steps: range) -> Columns:
        state = self._state
        state["rounds"] = np.array(state["rounds"] + 1)
        share = max(1 / state["rounds"], recipe.RATE_MEMORY)
        styles = styles_of(rollout)
        events = np.zeros(len(rollout), np.int64)
        nearness = np.zeros(len(rollout), np.float32)
        lasts = np.flatnonzero(rollout.dones)[rollout.endings()["ends"] == End.TERMINATED]
        moves = steps_of(rollout, policy.spaces) if any(x.events for x in self._styles) else None
        for style in np.unique(styles).tolist():
            outcomes, own = self._styles[style], styles == style
            if moves:
                events[own] = outcomes.kinds(*moves)[own] + 1
            ended = lasts[own[lasts]]
            nearness[ended] = outcomes.nearness(take(rollout.observations(), ended), policy.spaces)
            counts = np.bincount(events[own], minlength=len(outcomes.events) + 1)[1:]
            rates = np.array([*counts, nearness[ended].sum(), len(ended)]) / own.sum()
            state[str(style)] = state[str(style)] + share * (rates - state[str(style)])
        return {"event_labels": events, "nearness_labels": nearness, "style_labels": styles}

    def label(self, batch: Batch, update: Update) -> list[Rewards]:
        assert batch.rows.outcomes
        styles, events, nearness = (
            batch.labels[f"{name}_labels"][batch.picks] for name in ("style", "event", "nearness")
        )
        lasts = np.cumsum((batch.rows.outcomes.valid > 0).sum(axis=1)) - 1
        paid, values = np.zeros((2, len(events)))
        clarity = goal = 0.0
        for style, outcomes in enumerate(self._styles):
            worth = outcomes.worth(self._state[str(style)])
            own = styles == style
            rates = outcomes.sure_rates[:-2]
            # An episode of each style is worth as much, however many events it has.
            unit = rates @ worth.events**2 + 1e-9 if self._styles[1:] else 1
            paid[own] = np.append(0, worth.events**2)[events[own]] / unit
            values[own] = worth.of_endings(nearness[own])
            # Events that the agent has as often as the player weigh less, and unclear ones nothing.
            clarity = max(clarity, rates @ worth.events / (rates.sum() + 1e-12) / recipe.FULL_WORTH)
            goal = max(goal, worth.goal)
        self._metrics = {"event_reward": float(paid.mean())} if clarity else {}
        if (ended := batch.rows.outcomes.discounts == 0).any():
            self._metrics["absorbing_reward"] = float(values[lasts][ended].mean())
        gamma, lambda_ = recipe.ENDING_HORIZON
        gamma = max(gamma, 1 - 1 / (goal * self._decisions + 1))  # A goal is seen from afar.
        return [
            Rewards(paid, 0.0, recipe.EVENT_HORIZON, min(clarity, 1)),
            Rewards(0 * paid, values[lasts], (gamma, lambda_), recipe.ENDING_WEIGHT),
        ]

    def metrics(self) -> dict[str, float]:
        return self._metrics
