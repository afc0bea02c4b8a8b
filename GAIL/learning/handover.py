"""Follows the likeness of a run's own episodes, and keeps the policy that had the most."""

import dataclasses
import math

import numpy as np

from GAIL.arrays import Array, under_prefix, with_prefix
from GAIL.data.likeness import Likeness, combined
from GAIL.data.memory import GAILMem
from GAIL.data.record import NO_SEED, End
from GAIL.learning.averaging import SHARE
from GAIL.learning.plateau import Plateau
from GAIL.learning.setup import Setup
from GAIL.policy.file import PolicyData

EPISODES = 24
FEWEST = 3
"""A policy is judged on at least the first, or at a run's start and end on the second."""
SURE = 3.0
"""The latest policy is passed over only for one that is better by this many standard errors.

The best of twenty is always lucky."""
SURE_OF_CLONE = 1.0
"""The clone of many rows is one policy, judged once, so it needs a smaller lead."""
EQUAL = 0.01
_FORGOTTEN_ROUNDS = 4


@dataclasses.dataclass
class _Tally:
    """One agent's episode so far."""

    opening: bool
    """It is the agent's first."""
    distance: float = 0.0
    length: float = 0.0
    idle_rounds: float = 0.0


class Handover:
    """The starting policy is judged on each agent's first episode, so short ones are not favoured.

    Later ones are judged on the episodes that end while their weights are averaged.
    """

    def __init__(self, setup: Setup) -> None:
        assert setup.experts
        self._config = setup.config
        self._schedule = setup.schedule
        self._plateau = Plateau(setup.config, setup.parts)
        self._likeness = Likeness(setup.experts.yardstick)
        longest = setup.experts.yardstick.longest
        patience = self._config.steps / self._config.envs if self._config.open_ended else math.inf
        self._longest = min(10 * longest, max(longest, patience))
        """An episode that goes on for longer is judged there, or a run might never stop."""
        self._state = setup.parts.keep_growing("handover")

    def watch(self, rollout: GAILMem, policy: PolicyData, steps: range) -> dict[str, float]:
        state = self._state
        if fresh := not state:
            state |= {
                name: np.zeros(0) for name in ("agents", "tallies", "window", "before", "recent")
            }
            state |= {"opened": np.array(-1), "latest": np.zeros(3), "best": np.zeros(3)}
            state |= with_prefix("weights/", policy.weights)
        stored = zip(state["agents"].tolist(), state["tallies"].tolist(), strict=True)
        tallies = {agent: _Tally(*tally) for agent, tally in stored}
        shares, openings = self._finished(rollout, tallies, fresh)
        scores = combined(shares)
        state["agents"] = np.array(list(tallies), np.int64)
        state["tallies"] = np.array([dataclasses.astuple(tally) for tally in tallies.values()])
        state["recent"] = np.append(state["recent"], scores)[-max(EPISODES, len(scores)) :]
        starting = state["opened"] < 0
        state["window"] = np.append(state["window"], scores[openings] if starting else scores)
        if starting and not any(tally.opening for tally in tallies.values()):
            self._close(0, steps.stop, None)
        elif not starting and self._is_due(steps):
            self._close(steps.start, steps.stop, policy)
        if self._schedule.is_open:
            self._plateau.add(steps.stop, shares)
            # Until each agent has ended an episode, only the short ones have been seen.
            learned = not starting and self._plateau.reached(steps.stop, self._schedule.since)
            self._schedule.follow(steps.stop, learned)
        return {"likeness": float(state["recent"].mean())} if len(state["recent"]) else {}

    def choice(self, good_clone: bool = False) -> dict[str, float] | None:
        """Return the steps and the likeness of an earlier policy, if it was better.

        A clone that is known to be good has more to lose, so then the latest policy must lead.
        """
        if not self._state or self._config.env_weight:  # Then it is meant to differ.
            return None
        latest, latest_error, _ = self._state["latest"]
        leads = {"clone": -SURE_OF_CLONE if good_clone else SURE_OF_CLONE, "best": SURE}
        for name, sure in leads.items():
            if name not in self._state:
                continue
            likeness, error, steps = self._state[name]
            if likeness - latest > sure * math.hypot(error, latest_error) + EQUAL:
                figures = {"likeness": float(likeness), "latest_likeness": float(latest)}
                return {"steps": int(steps)} | figures
        return None

    def result(self, latest: PolicyData, good_clone: bool = False) -> PolicyData:
        if not (choice := self.choice(good_clone)):
            return latest
        kept = "clone_weights/" if "clone" in self._state and not choice["steps"] else "weights/"
        return dataclasses.replace(latest, weights=under_prefix(kept, self._state))

    def _finished(
        self, play: GAILMem, tallies: dict[int, _Tally], fresh: bool
    ) -> tuple[Array, Array]:
        """Return the shares of the episodes that ended, and which were their agents' first."""
        for tally in tallies.values():
            tally.idle_rounds += 1
        endings = play.endings()
        agents = play.columns()["agents"][play.dones].tolist()
        measured = self._likeness.measure(play)
        stretches = zip(agents, play.episode_lengths(), *measured, strict=True)
        shares, openings, met = [], [], set()
        for i, (agent, length, on_the_way, at_the_end) in enumerate(stretches):
            if agent not in tallies or endings["seeds"][i] != NO_SEED:
                tallies[agent] = _Tally(fresh and agent not in met)
            met.add(agent)
            tally = tallies[agent]
            tally.distance += on_the_way * length
            tally.length += length
            tally.idle_rounds = 0
            if endings["ends"][i] != End.CUT or tally.length > self._longest:
                del tallies[agent]
                mean = tally.distance / tally.length
                shares.append(self._likeness.shares(mean, at_the_end, tally.length))
                openings.append(tally.opening)
        for agent in [agent for agent, x in tallies.items() if x.idle_rounds > _FORGOTTEN_ROUNDS]:
            del tallies[agent]
        return np.reshape(shares, (-1, 3)), np.array(openings, bool)

    def _is_due(self, steps: range) -> bool:
        count = len(self._state["window"])
        if steps.stop == self._schedule.end:
            return count >= FEWEST
        covered = steps.stop - int(self._state["opened"])
        return count >= EPISODES and covered >= SHARE * self._schedule.length(steps.stop)

    def _close(self, trained_for: int, now: int, policy: PolicyData | None) -> None:
        state = self._state
        scores = state["window"]
        if len(scores) >= FEWEST:
            judged = _judged(scores, trained_for)
            # The latest gets the better of one window and two, as chance would cost it its place.
            state["latest"] = _judged(np.append(state["before"], scores), trained_for)
            state["latest"][0] = max(state["latest"][0], judged[0])
            state["before"] = scores if policy else np.zeros(0)
            if not policy and self._config.warm_up:  # It is the clone of many rows.
                state["clone"] = judged
                state |= with_prefix("clone_weights/", under_prefix("weights/", state))
            if judged[0] - judged[1] > state["best"][0] - state["best"][1]:
                state["best"] = judged
                state |= with_prefix("weights/", policy.weights) if policy else {}
        state |= {"window": np.zeros(0), "opened": np.array(now)}


def _judged(scores: Array, trained_for: int) -> Array:
    """Return the mean, its standard error, and the steps. Few episodes hide their spread."""
    spread = max(scores.std(), 0.2) if len(scores) < EPISODES / 2 else scores.std()
    return np.array([scores.mean(), spread / len(scores) ** 0.5, trained_for])
