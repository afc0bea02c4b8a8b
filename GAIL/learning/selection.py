"""Plays the policy as it would be handed over, says when to stop, and picks the result."""

import dataclasses
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from GAIL import recipe
from GAIL.arrays import Columns, under_prefix, with_prefix
from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.learning.updates import Stream
from GAIL.measures.episodes import EpisodeSummary
from GAIL.measures.likeness import Likeness, longest_needed
from GAIL.measures.reference import Reference
from GAIL.measures.significance import Estimate
from GAIL.measures.verdict import UNKNOWN, verdict_on
from GAIL.policy.file import PolicyData, Scaling
from GAIL.spaces import Spaces
from GAIL.workers.worker import EVALUATION_SEEDS, EvaluationRequest

PlayEpisodes = Callable[[list[EvaluationRequest]], list[list[EpisodeSummary]]]
_NOTHING = 1e-30
"""Less than any return. Where there is no reward, likeness decides in this unit."""


class Evaluated(NamedTuple):
    policy: PolicyData
    merit: Estimate
    episodes: list[EpisodeSummary]


class Evaluator:
    """Measures policies on fresh episodes: by likeness, or by return where the user asked."""

    def __init__(
        self,
        config: Config,
        spaces: Spaces,
        demos: Demonstrations | None,
        play: PlayEpisodes | None,
        expert_return: float | None,
    ) -> None:
        self._config = config
        self._play = play
        self._steps_played = 0
        self.by_return = bool(config.env_share)
        self.is_active = play is not None and config.evaluates
        self._max_steps = config.eval_max_steps
        if demos and not self.by_return:
            self._max_steps = min(self._max_steps, longest_needed(demos))
        self.random: list[EpisodeSummary] = []
        if play and (self.is_active or (demos and config.needs.env)):
            self.random = self._played([None], 0, "random", self._max_steps)[0]
        likeness = Likeness(demos, spaces, self.random) if demos and self.random else None
        self.likeness = likeness if likeness and likeness.is_defined else None
        self.can_rank = self.is_active and (self.by_return or self.likeness is not None)
        """Otherwise every policy has a merit of 0, and the latest is kept."""
        self._likeness_undefined = likeness is not None and not likeness.is_defined
        self.enough = recipe.LEARNED
        """The merit of a policy that has learned."""
        if self.by_return:
            self._random_return = float(np.mean([x.rewards.sum() for x in self.random] or 0))
            self.enough *= 0 if expert_return is None else expert_return - self._random_return

    def least_gain(self, merit: float) -> float:
        """Return the smallest gain over a merit that counts as progress."""
        return recipe.MIN_IMPROVEMENT * (max(abs(merit), _NOTHING) if self.by_return else 1)

    def play(self, policy: PolicyData, steps: int, purpose: str = "") -> Evaluated | None:
        """Return None if the run makes no evaluations, or if their time ran out."""
        if not self.is_active:
            return None
        (episodes,) = self._played([policy], steps, purpose, self._max_steps)
        if not episodes:
            return None
        policy = dataclasses.replace(policy, needs_masks=_needs_masks(episodes))
        return Evaluated(policy, self._merit(episodes), episodes)

    def first_way(self, policy: PolicyData) -> PolicyData:
        """Greedy play is tried first. Where play cannot be ranked, the clone's own way stays."""
        return dataclasses.replace(policy, sampled=False) if self.can_rank else policy

    def better_way(self, first: Evaluated, steps: int) -> Evaluated:
        """Choose between greedy and sampled play. Noise flatters likeness, so it must lead."""

        def suffices(way: Evaluated) -> bool:
            return not (self.by_return or way.policy.sampled) and way.merit.mean >= recipe.GOOD

        other = dataclasses.replace(first.policy, sampled=not first.policy.sampled)
        if not self.can_rank or suffices(first) or not (second := self.play(other, steps)):
            return first
        greedy, sampled = (second, first) if first.policy.sampled else (first, second)
        lead = sampled.merit.mean - greedy.merit.mean
        return greedy if suffices(greedy) or lead <= self.least_gain(greedy.merit.mean) else sampled

    def verdict(self, policy: PolicyData, steps: int, player: Reference | None) -> dict[str, Any]:
        """Judge whole episodes that played no part in any choice."""
        if not self.is_active:
            return dict(UNKNOWN)
        limit = min(self._config.eval_max_steps, (player and player.horizon) or sys.maxsize)
        halves = self._played([policy, policy], steps, "verdict", limit)
        played = halves[0] + halves[1]
        random = self.random
        longest = max((episode.length for episode in random), default=sys.maxsize)
        if longest > limit or longest == self._max_steps < limit:  # They were cut otherwise.
            (random,) = self._played([None], steps, "verdict", limit)
        likeness = self.likeness.of(played) if self.likeness and played else None
        entries = verdict_on(played, random, player, likeness)
        rewarded = entries.get("eval_return") or entries.get("random_return")
        if self.by_return and rewarded and entries["score"] is None:
            entries["verdict"] = "unknown"  # Play that earns more may well be less alike.
        if self._likeness_undefined:
            entries["likeness_undefined"] = True
        if played:
            entries["needs_masks"] = _needs_masks(played)
        return entries | {"eval_steps": self._steps_played}

    def _played(
        self, policies: Sequence[PolicyData | None], steps: int, purpose: str, max_steps: int
    ) -> list[list[EpisodeSummary]]:
        """Play each policy, or at random for None."""
        assert self._play
        config = self._config
        counts = (config.eval_episodes,) * 2 if config.eval_episodes else config.needs.episodes
        cost = max(policy.cost if policy else 1 for policy in policies)
        budget = round(recipe.EVALUATION_SHARE * max(steps, config.steps / cost))
        rng = Stream.EVALUATION.of(config.seed, steps, *purpose.encode())
        seeds = rng.integers(*EVALUATION_SEEDS, len(policies)).tolist()
        pairs = zip(policies, seeds, strict=True)
        played = self._play([EvaluationRequest(*x, *counts, budget, max_steps) for x in pairs])
        self._steps_played += sum(episode.length for own in played for episode in own)
        return played

    def _merit(self, episodes: list[EpisodeSummary]) -> Estimate:
        """Return the likeness, or the return beyond random play's."""
        if self.by_return and any(x.rewards.any() for x in episodes + self.random):
            return Estimate.of(
                [episode.rewards.sum() - self._random_return for episode in episodes]
            )
        likeness = self.likeness.of(episodes) if self.likeness else Estimate(0, 0, 0)
        unit = _NOTHING if self.by_return else 1
        return Estimate(unit * likeness.mean, unit * likeness.error, likeness.count)


def _needs_masks(episodes: list[EpisodeSummary]) -> bool:
    return bool(np.mean([episode.overruled for episode in episodes]) > recipe.OVERRULED)


class Selection:
    """Keeps the best policy that has been judged, and the last step that brought progress."""

    def __init__(self, config: Config, evaluator: Evaluator, state: Columns) -> None:
        self._config = config
        self._evaluator = evaluator
        self._state = state

    def is_due(self, policy: PolicyData, steps: int) -> bool:
        config = self._config
        last = int(self._state.get("latest_step", 0))
        if config.eval_every:
            return steps // config.eval_every > last // config.eval_every
        share, so_far = recipe.EVALUATION_GAP
        gap = max(share * config.needs.defaults["steps"] / policy.cost, so_far * last)
        gap = max(gap, int(self._state.get("latest_cost", 0)) / recipe.EVALUATION_COST)
        return config.needs.env and steps >= last + gap

    def evaluate(self, policy: PolicyData, steps: int, last: bool = True) -> dict[str, float]:
        """Play a policy the way that was better, and the other way too once it stops improving."""
        policy = self.as_last_played(self._evaluator.first_way(policy))
        judged = self._evaluator.play(policy, steps)
        if judged and (last or not self._is_progress(judged.merit.mean)):
            judged = self._evaluator.better_way(judged, steps)
        return self.note(judged, steps)

    def note(self, judged: Evaluated | None, steps: int) -> dict[str, float]:
        state = self._state
        state["latest_step"] = np.array(steps)
        if not judged:
            return {}
        state["latest_cost"] = np.array(sum(episode.length for episode in judged.episodes))
        state["latest_sampled"] = np.array(judged.policy.sampled)
        merit = judged.merit.mean
        state["recent"] = np.append(state.get("recent", []), merit)[-2:]
        # Likeness would undo what a reward of the user's own has changed.
        steered = self._config.extra_reward and not self._evaluator.by_return
        if steered or merit >= state.get("merit", -np.inf):
            self._keep(judged.policy, merit, steps)
        if self._is_progress(merit):
            state |= {"record": np.array(merit), "record_step": np.array(steps)}
        metrics = {
            "eval_return": float(np.mean([x.rewards.sum() for x in judged.episodes])),
            "eval_length": float(np.mean([x.length for x in judged.episodes])),
        }
        if likeness := self._evaluator.likeness:
            metrics["likeness"] = float(np.clip(likeness.of(judged.episodes).mean, 0, 1))
        return metrics

    def why_stop(self, policy: PolicyData, steps: int) -> str | None:
        """After an evaluation, return learned, plateau or limit, or None to go on."""
        state = self._state
        if not (self._config.open_ended and "merit" in state):
            return None
        nominal = self._config.steps / policy.cost
        merit = state["recent"].mean()  # The best of many was lucky.
        patience = 1 if self._evaluator.by_return else recipe.PATIENCE + 1 - merit
        improved = int(state["record_step"])  # A slow climb has long level stretches.
        if steps - improved > patience * max(nominal, improved):
            return "learned" if merit >= self._evaluator.enough else "plateau"
        return "limit" if steps - state.get("since", 0) >= recipe.MOST_STEPS * nominal else None

    def go_on(self, steps: int) -> None:
        """Let a run that has stopped by itself wait for progress again."""
        self._state |= {"since": np.array(steps), "record_step": np.array(steps)}

    def finish(self, latest: PolicyData, steps: int) -> None:
        """The best of many was lucky, so an earlier policy must win against the latest again."""
        state = self._state
        if not self.has_judged(steps):  # It was interrupted there.
            self.evaluate(latest, steps)
        if "merit" not in state or state["step"] == steps or state.get("finished") == steps:
            return
        latest = self.as_last_played(latest)
        merit = float(state["recent"][-1])
        if not self._earlier_wins(latest, merit, steps):
            self._keep(latest, merit, steps)
        state["finished"] = np.array(steps)

    def as_last_played(self, policy: PolicyData) -> PolicyData:
        """Return the policy, greedy or sampled as the latest evaluation chose."""
        sampled = self._state.get("latest_sampled", policy.sampled)
        return dataclasses.replace(policy, sampled=bool(sampled))

    def has_judged(self, steps: int) -> bool:
        return bool(self._state.get("latest_step") == steps)

    def result(self, latest: PolicyData) -> PolicyData:
        """Return the best policy so far, or the latest if none has been judged."""
        state = self._state
        if "merit" not in state:
            return latest
        return dataclasses.replace(
            latest,
            weights=under_prefix("weights/", state),
            scaling=Scaling(**under_prefix("scaling/", state)),
            sampled=bool(state["sampled"]),
            needs_masks=bool(state.get("needs_masks", False)),
        )

    @property
    def policy_steps(self) -> int | None:
        """How long the best policy was trained for."""
        return int(self._state["step"]) if "step" in self._state else None

    def _earlier_wins(self, latest: PolicyData, merit: float, steps: int) -> bool:
        """By likeness it must lead clearly, as play improves in ways that likeness misses."""
        evaluator = self._evaluator
        margin = evaluator.least_gain(merit)
        if not evaluator.by_return and self._state["merit"] - merit <= margin:
            return False
        ours, best = (evaluator.play(x, steps, "final") for x in (latest, self.result(latest)))
        if not (ours and best):
            return False
        lead = best.merit.mean - ours.merit.mean
        if evaluator.by_return:
            return lead >= 0
        return bool(lead > max(np.hypot(best.merit.error, ours.merit.error), margin))

    def _is_progress(self, merit: float) -> bool:
        record = float(self._state.get("record", np.nan))
        return not merit < record + self._evaluator.least_gain(record)

    def _keep(self, policy: PolicyData, merit: float, steps: int) -> None:
        self._state |= with_prefix("weights/", policy.weights)
        self._state |= with_prefix("scaling/", policy.scaling._asdict())
        figures = {"merit": merit, "step": steps, "sampled": policy.sampled}
        figures["needs_masks"] = policy.needs_masks
        self._state |= {name: np.array(value) for name, value in figures.items()}
