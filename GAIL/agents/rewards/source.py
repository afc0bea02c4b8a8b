"""What a source of rewards does, and the sources that learn nothing themselves."""

from collections.abc import Callable
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from GAIL.agents.setup import Setup
from GAIL.agents.stores import Store
from GAIL.agents.updates import Batch, Rewards, Update
from GAIL.arrays import Columns
from GAIL.data.episodes import Episodes
from GAIL.errors import RunError, describe
from GAIL.policy.file import PolicyData
from GAIL.spaces import Spaces
from GAIL.state import Parts


class RewardSource:
    """A round calls `watch`, and then each of its updates calls the others in this order."""

    streams = 1
    """How many rewards `label` returns. PPO's critic has an output for each."""
    parts: Parts = MappingProxyType({})
    """Whatever it must not forget, by name."""

    def watch(self, rollout: Episodes, policy: PolicyData, steps: range) -> Columns:
        """Return any columns to store with the rows. Their names end in `labels`."""
        return {}

    def learn(self, agent: Store, update: Update) -> None:
        pass

    def label(self, batch: Batch, update: Update) -> list[Rewards]:
        raise NotImplementedError

    def metrics(self) -> dict[str, float]:
        return {}


class Term(NamedTuple):
    weight: float
    source: RewardSource
    imitates: bool = False


class EnvReward(RewardSource):
    def label(self, batch: Batch, update: Update) -> list[Rewards]:
        return [Rewards(batch.labels["rewards"][batch.picks])]


class ExtraReward(RewardSource):
    """The user's function sees each step once, stacked as a vector env would give it."""

    def __init__(self, function: Callable[..., Any], spaces: Spaces) -> None:
        self._function = function
        self._spaces = spaces

    def watch(self, rollout: Episodes, policy: PolicyData, steps: range) -> Columns:
        seen = {name: column.copy() for name, column in rollout.observations().items()}
        following = {name: np.roll(column, -1, axis=0) for name, column in seen.items()}
        for name, column in following.items():
            column[rollout.dones] = rollout.endings()[f"final_{name}"]
        states, next_states = map(self._spaces.observation.to_tree, (seen, following))
        actions = self._spaces.action.to_tree(rollout.actions.copy())
        try:
            rewards = np.asarray(self._function(states, actions, next_states), np.float64)
            if rewards.shape != (len(rollout),) or not np.isfinite(rewards).all():
                raise ValueError(f"it returned NaN, or the shape {rewards.shape}")
        except Exception as error:
            raise RunError(
                f"The extra reward failed with {describe(error)}. It takes a batch's states, "
                "actions and next states, and returns a number for each row."
            ) from error
        return {"extra_labels": rewards}

    def label(self, batch: Batch, update: Update) -> list[Rewards]:
        return [Rewards(batch.labels["extra_labels"][batch.picks])]


def env_term(setup: Setup) -> Term | None:
    """At weight 0, the env's rewards are not even looked at."""
    return Term(setup.config.env_share, EnvReward()) if setup.config.env_share else None


def extra_term(setup: Setup) -> Term | None:
    function = setup.extra_reward
    return Term(1.0, ExtraReward(function, setup.start.spaces)) if function else None
