"""Notes where each env stands in its episode, so that a resumed run can go on from there."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from GAIL.arrays import Array, Columns, take, under_prefix, with_prefix
from GAIL.data.episodes import Episodes
from GAIL.data.record import NO_SEED, End

MAX_STEPS = 10_000
"""An episode that has gone on for longer is not played again."""


@dataclass
class EnvState:
    """An env's state cannot be stored, but a seed and the actions since lead back to it."""

    seed: int
    actions: list[Array] = field(default_factory=list)
    total_reward: float = 0.0
    first: Columns = field(default_factory=dict)
    last: Columns = field(default_factory=dict)
    carried: Array | None = None
    """The policy's memory."""


class EnvStates:
    """Follows the rounds of a run with `envs` copies, whose seeds count up by that many."""

    def __init__(self, envs: int) -> None:
        self._envs = envs
        self.by_agent: dict[int, EnvState] = {}

    def restore(self, state: Columns) -> None:
        parts: dict[int, Columns] = defaultdict(dict)
        for name, array in state.items():
            agent, _, key = name.partition("/")
            parts[int(agent)][key] = array
        self.by_agent = {
            agent: EnvState(
                int(part["seed"]),
                [part["actions"]] if "actions" in part else [],
                float(part["total_reward"]),
                under_prefix("first/", part),
                under_prefix("last/", part),
                part.get("carried"),
            )
            for agent, part in parts.items()
        }

    def follow(self, rollout: Episodes, carried: dict[int, Array]) -> None:
        rows = rollout.columns()
        endings = rollout.endings()
        seen = rollout.observations()
        finals = {name: endings[f"final_{name}"] for name in seen}
        for i, at in enumerate(rollout.episode_slices()):
            agent = int(rows["agents"][at.start])
            seed = int(endings["seeds"][i])
            if seed != NO_SEED:
                self.by_agent[agent] = EnvState(seed, first=take(seen, np.array([at.start])))
            elif not (agent in self.by_agent and self.by_agent[agent].first):
                continue
            mark = self.by_agent[agent]
            mark.actions.append(rows["actions"][at].copy())
            if endings["ends"][i] != End.CUT or sum(map(len, mark.actions)) > MAX_STEPS:
                self.by_agent[agent] = EnvState(mark.seed + self._envs)
                continue
            mark.total_reward += float(rows["rewards"][at].sum())
            mark.last = take(finals, np.array([i]))
            mark.carried = carried.get(agent)

    def save(self) -> Columns:
        state: Columns = {}
        for agent, mark in self.by_agent.items():
            part = {"seed": np.array(mark.seed), "total_reward": np.array(mark.total_reward)}
            part |= with_prefix("first/", mark.first) | with_prefix("last/", mark.last)
            if mark.actions:
                part["actions"] = np.concatenate(mark.actions)
            if mark.carried is not None:
                part["carried"] = mark.carried
            state |= with_prefix(f"{agent}/", part)
        return state
