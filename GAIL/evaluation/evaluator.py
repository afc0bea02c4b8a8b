"""Plays a policy as it would be handed over, and measures how it does."""

import dataclasses
import math
import sys
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from GAIL import recipe
from GAIL.arrays import Array
from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.fitting import with_names
from GAIL.evaluation.feel import Play
from GAIL.evaluation.judge import Judge, Judges, horizon_of
from GAIL.evaluation.outcomes import jump_thresholds
from GAIL.evaluation.reference import Reference
from GAIL.evaluation.significance import Estimate
from GAIL.evaluation.summaries import EpisodeSummary
from GAIL.evaluation.verdict import UNKNOWN, verdict_on
from GAIL.policy.file import PolicyData
from GAIL.seeding import EVALUATION_SEEDS, Stream
from GAIL.spaces import Spaces
from GAIL.spaces.agents import Share


class EvaluationRequest(NamedTuple):
    """For an evaluation: from `fewest` to `most` episodes, until they add up to `steps`.

    Each copy of the env plays its part of all three, so workers can share the copies.
    """

    policy: PolicyData | None
    """None plays at random."""
    seed: int
    fewest: int
    most: int
    steps: int
    max_steps: int
    thresholds: Array | None = None
    """For the jumps to be counted."""
    longest_hold: int = 1
    """Random play keeps each action for up to this many steps."""
    seconds: float = math.inf
    style: int = 0
    with_play: bool = False
    """Every step's action is sent back, to measure the feel."""
    share: Share | None = None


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
        judges: Judges | None = None,
    ) -> None:
        """`judges` are a resumed run's. Otherwise random play shows what sets the player apart."""
        self._config = config
        self.named = with_names(spaces, demos.episodes.record) if demos else spaces
        self._play = play
        self._steps_played = 0
        self.by_return = bool(config.env_share)
        self.is_active = play is not None and config.evaluates
        self._max_steps = config.eval_max_steps
        if demos and not self.by_return:
            self._max_steps = min(self._max_steps, horizon_of(demos))
        self._thresholds = judges.thresholds if judges else None
        if demos and play and not judges:
            self._thresholds = jump_thresholds(demos, spaces)
        self.random: list[EpisodeSummary] = []
        if play and (self.is_active or (demos and config.needs.env)):
            holds = [1, recipe.RANDOM_HOLD] if demos and not judges else [1]
            played = self._played([None] * len(holds), 0, "random", self._max_steps, holds)
            self.random = played[0]
            if demos and not judges and all(played):
                found = (
                    Judge.of_play(x, spaces, self._thresholds, *played) for x in demos.by_style()
                )
                judges = Judges(found)
        self.judges = judges
        self.outcomes = [judge.outcomes for judge in judges or ()]
        self.likeness = judges if judges and judges.is_defined else None
        self.can_rank = self.is_active and (self.by_return or self.likeness is not None)
        """Otherwise every policy has a merit of 0, and the latest is kept."""
        self.enough = recipe.LEARNED
        """The merit of a policy that has learned."""
        if self.by_return:
            self._random_return = float(np.mean([x.rewards.sum() for x in self.random] or 0))
            self.enough *= 0 if expert_return is None else expert_return - self._random_return

    def level_of(self, judged: Evaluated) -> float:
        """Return 0 for random play and 1 for the player's, by return where that is known."""
        if self.by_return and self.enough > 0:
            return judged.merit.mean * recipe.LEARNED / self.enough
        return self.likeness.of(judged.episodes).mean if self.likeness else 0.0

    def patience(self, policy: PolicyData, merit: float) -> float:
        """Return the share of a run to wait for progress. The less there is to gain, the less."""
        if self.by_return:
            return 1
        if not self.is_teachable(policy):
            return 0
        doubt = self.likeness.doubt if self.likeness else 0
        return float(np.interp(merit - doubt / 2, *recipe.PATIENCE))

    def is_teachable(self, policy: PolicyData) -> bool:
        """Rewards only correct a plan, and imitation seldom can without frequent events."""
        if not _only_plans(policy) or self.by_return or self._config.extra_reward:
            return True
        return bool(self.likeness and self.likeness[0].events_are_frequent)

    def least_gain(self, merit: float) -> float:
        """Return the smallest gain over a merit that counts as progress."""
        return recipe.MIN_IMPROVEMENT * (max(abs(merit), _NOTHING) if self.by_return else 1)

    def play(
        self, policy: PolicyData, steps: int, purpose: str = "", batches: int = 1
    ) -> Evaluated | None:
        """Return None if the run makes no evaluations, or if their time ran out."""
        if not self.is_active:
            return None
        played = self._played([policy] * batches, steps, purpose, self._max_steps)
        if not (episodes := [episode for batch in played for episode in batch]):
            return None
        policy = dataclasses.replace(policy, needs_masks=_needs_masks(episodes))
        return Evaluated(policy, self._merit(episodes), episodes)

    def is_surely_as_good(self, judged: Evaluated, steps: int) -> bool:
        """The first episodes may have been lucky, so twice as many fresh ones must agree."""
        if self.by_return or self._config.extra_reward or not self.likeness:
            return False
        doubt = self.likeness.doubt
        if judged.merit.mean - doubt < recipe.AS_GOOD:
            return False
        again = self.play(judged.policy, steps, "evidence", batches=2)
        return bool(
            again and again.merit.mean - np.hypot(again.merit.error, doubt) >= recipe.AS_GOOD
        )

    def plays(self, policy: PolicyData) -> list[Play]:
        """Return some episodes' actions, step by step."""
        played = self._played([policy], 0, "feel", self._max_steps)[0] if self.is_active else []
        return [episode.play for episode in played if episode.play]

    def first_way(self, policy: PolicyData) -> PolicyData:
        """Greedy play is tried first. Where play cannot be ranked, the clone's own way stays."""
        return dataclasses.replace(policy, sampled=False) if self.can_rank else policy

    def better_way(self, first: Evaluated, steps: int) -> Evaluated:
        """Choose between greedy and sampled play. Noise flatters likeness, so it must lead."""

        def suffices(way: Evaluated) -> bool:
            return not (self.by_return or way.policy.sampled) and way.merit.mean >= recipe.GOOD

        other = dataclasses.replace(first.policy, sampled=not first.policy.sampled)
        if not self.can_rank or suffices(first) or _only_plans(first.policy):
            return first
        if not (second := self.play(other, steps)):
            return first
        greedy, sampled = (second, first) if first.policy.sampled else (first, second)
        lead = sampled.merit.mean - greedy.merit.mean
        return greedy if suffices(greedy) or lead <= self.least_gain(greedy.merit.mean) else sampled

    def verdict(
        self, policy: PolicyData, steps: int, players: Sequence[Reference]
    ) -> tuple[dict[str, Any], list[EpisodeSummary]]:
        """Judge episodes that played no part in any choice. The worst style stands for all."""
        if not self.is_active:
            return dict(UNKNOWN), []
        horizon = max((player.horizon or sys.maxsize for player in players), default=sys.maxsize)
        limit = min(self._config.eval_max_steps, horizon)
        halves = self._played([policy, policy], steps, "verdict", limit)
        played = halves[0] + halves[1]
        random = self.random
        longest = max((episode.length for episode in random), default=sys.maxsize)
        if longest > limit or longest == self._max_steps < limit:  # They were cut otherwise.
            (random,) = self._played([None], steps, "verdict", limit)
        each = [
            self._verdict_on([x for x in played if x.style == style], random, player, style)
            for style, player in enumerate(players or [None])
        ]
        entries = min(
            each, key=lambda x: (x["verdict"] != "below", x["score"] or x.get("likeness", 0))
        )
        if styles := policy.encoding.styles:
            entries = entries | {"styles": dict(zip(styles, each, strict=True))}
        if self.judges and not self.likeness:
            entries["likeness_undefined"] = True
        if played:
            entries["needs_masks"] = _needs_masks(played)
        return entries | {"eval_steps": self._steps_played}, played

    def _verdict_on(
        self,
        played: list[EpisodeSummary],
        random: list[EpisodeSummary],
        player: Reference | None,
        style: int,
    ) -> dict[str, Any]:
        judge = self.likeness[style] if self.likeness and played else None
        judge = judge if judge and judge.is_defined else None
        # Another style may have needed longer episodes.
        horizon = player.horizon if player else None
        ours, theirs = ([_up_to(x, horizon) for x in side] for side in (played, random))
        entries = verdict_on(ours, theirs, player, judge.of(played) if judge else None)
        rewarded = entries.get("eval_return") or entries.get("random_return")
        if self.by_return and rewarded and entries["score"] is None:
            entries["verdict"] = "unknown"  # Play that earns more may well be less alike.
        entries["expert_return"] = player.mean_return if player else None
        return entries | {"outcomes": judge.table(self.named, played) if judge else []}

    def _played(
        self,
        policies: Sequence[PolicyData | None],
        steps: int,
        purpose: str,
        max_steps: int,
        holds: Sequence[int] = (1, 1),
    ) -> list[list[EpisodeSummary]]:
        """Play each policy in each of its styles, or at random for None."""
        assert self._play
        config = self._config
        counts = (config.eval_episodes,) * 2 if config.eval_episodes else config.needs.episodes
        cost = max(1, *(policy.cost if policy else 1 for policy in policies))
        budget = round(recipe.EVALUATION_SHARE * max(steps, config.tuned.steps / cost))
        rng = Stream.EVALUATION.of(config.seed, steps, *purpose.encode())
        seeds = rng.integers(*EVALUATION_SEEDS, len(policies)).tolist()
        styles = max(len(policies[0].encoding.styles), 1) if policies[0] else 1
        asked = EvaluationRequest(None, 0, *counts, budget, max_steps, self._thresholds)
        asked = asked._replace(with_play=purpose in ("verdict", "feel") and bool(policies[0]))
        answers = self._play(
            [
                asked._replace(policy=policy, seed=seed, longest_hold=hold, style=style)
                for policy, seed, hold in zip(policies, seeds, holds, strict=False)
                for style in range(styles)
            ]
        )
        played = [list(chain(*answers[i : i + styles])) for i in range(0, len(answers), styles)]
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


def _only_plans(policy: PolicyData) -> bool:
    """Tell whether a flow makes all of its action. That is drawn at random in greedy play too."""
    return not (policy.head.has_density or policy.spaces.action.branches)


def _needs_masks(episodes: list[EpisodeSummary]) -> bool:
    return bool(np.mean([episode.overruled for episode in episodes]) > recipe.OVERRULED)


def _up_to(episode: EpisodeSummary, horizon: int | None) -> EpisodeSummary:
    rewards = episode.rewards[:horizon]
    return episode._replace(rewards=rewards, length=len(rewards))
