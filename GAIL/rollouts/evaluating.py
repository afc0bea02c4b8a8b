"""Plays the episodes of an evaluation."""

import itertools
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from GAIL import recipe
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.episodes import Episodes
from GAIL.envs.gym.group import GymGroup
from GAIL.envs.interface import Env
from GAIL.evaluation.evaluator import EvaluationRequest
from GAIL.evaluation.judge import Judge, horizon_of
from GAIL.evaluation.outcomes import jump_thresholds
from GAIL.evaluation.summaries import EpisodeSummary, summarised
from GAIL.policy.acting import Policy
from GAIL.policy.actors import Actor, Holding, RandomActor
from GAIL.rollouts.collector import Collector
from GAIL.spaces.agents import Share

_RANDOM_STEPS = 8_000


class _OutOfTime(Exception):
    pass


def play_episodes(
    env: Env, request: EvaluationRequest, beat: Callable[[], None] = lambda: None
) -> list[EpisodeSummary]:
    """Episodes count in the order in which they start, so that no length is favoured."""
    deadline = time.monotonic() + request.seconds

    def on_step() -> None:
        beat()
        if time.monotonic() > deadline:
            raise _OutOfTime

    actor: Actor | None = None
    if request.policy:
        actor = policy = Policy(request.policy, None, request.seed, request.share)
        policy.tries_unmasked = True
        policy.style = (request.policy.encoding.styles or [None])[request.style]
    elif request.longest_hold > 1:
        actor = Holding(RandomActor(env.spaces, request.seed), request.longest_hold, request.seed)

    def episodes() -> Iterator[Episodes]:
        """The rest of an episode that was cut short is not one, so a scene starts afresh."""
        for seed in itertools.count(request.seed):
            collector = Collector(env, actor, seed=seed)
            collector.on_step = on_step
            for episode in collector.batches(episodes=sys.maxsize, size=1):
                if episode.columns()["agents"][0] in getattr(env, "continued", ()):
                    break
                yield episode

    first, count, total = request.share or (0, 1, 1)
    played: dict[int, list[EpisodeSummary]] = {copy: [] for copy in range(first, first + count)}

    def suffice(copy: int, lengths: list[int]) -> bool:
        amounts = request.fewest, request.most, request.steps
        fewest, most, steps = map(Share(copy, 1, total).portion, amounts)
        return len(lengths) >= (fewest if sum(lengths) >= steps else most)

    def is_done(copy: int) -> bool:
        return suffice(copy, [episode.length for episode in played[copy]])

    ended: dict[int, list[int]] = {copy: [] for copy in played}

    def plays_on(copy: int, length: int) -> bool:
        ended[copy].append(length)
        return not suffice(copy, ended[copy])

    if request.share and isinstance(env, GymGroup):  # None need play while it waits for the rest.
        env.plays_on = plays_on

    with suppress(_OutOfTime):
        for episode in episodes():
            if not is_done(copy := int(episode.columns()["agents"][0]) % total):
                played[copy] += summarised(
                    episode, env.spaces, thresholds=request.thresholds, with_play=request.with_play
                )
            if all(map(is_done, played)):
                break
    return list(itertools.chain(*played.values()))


def judge_in(env: Env, shown: Episodes, seed: int = 0) -> Judge:
    """Find what sets the player apart from random play, as a run does."""
    demos = Demonstrations.of(shown, pauses="drop")
    thresholds = jump_thresholds(demos, env.spaces)
    amount = *recipe.EVALUATION_EPISODES, _RANDOM_STEPS, horizon_of(demos)
    requests = (
        EvaluationRequest(None, seed, *amount, thresholds, hold) for hold in (1, recipe.RANDOM_HOLD)
    )
    played = (play_episodes(env, request) for request in requests)
    return Judge.of_play(demos, env.spaces, thresholds, *played)
