"""Takes a policy's timing from the player's: how often it decides, its hands, and its skills."""

import numpy as np

from GAIL import recipe
from GAIL.arrays import Array
from GAIL.evaluation.evaluator import Evaluator
from GAIL.evaluation.feel import Feel, Regression, holds_of, plays_of
from GAIL.policy.file import PolicyData
from GAIL.policy.hands import Hands
from GAIL.policy.timing import Timing
from GAIL.training.preparation import Job

_LONGEST_LOCK = 32


def timing_of(job: Job, policy: PolicyData, inertia: float) -> Timing:
    assert job.episodes
    config = job.config
    period = config.period or (1 if config.memory or config.needs.replay else _period(job, inertia))
    return Timing(period, hands_of(job, policy, period) if config.humanlike else None)


def _period(job: Job, inertia: float) -> int:
    """Decide no more often than the player's shortest holds, and their own timing, call for."""
    assert job.demos
    share = inertia / recipe.MOST_INERTIA
    # A clone's errors for each change of action: by so many steps, it misses the player's moment.
    slack = share / max(1 - share, 1e-9)
    plays = plays_of(job.demos.whole.episodes)
    holds = [holds_of(plays, i)[:, 1] for i in range(len(job.spaces.action.branches))]
    lengths = np.concatenate([np.zeros(0), *holds])
    shortest = np.quantile(lengths, recipe.SHORT_HOLD) if len(lengths) else np.inf
    return int(np.clip(min(shortest, round(2 * slack)), 1, recipe.LONGEST_PERIOD))


def hands_of(job: Job, policy: PolicyData, period: int) -> Hands:
    assert job.episodes
    spec = job.spaces.action
    plays = plays_of(job.episodes)
    feel = Feel.of(plays, spec, job.fps)
    reaction = feel.reaction or 0
    delay = max(round(reaction - (period - 1) / 2), 0)  # A held decision is late already.
    fit = Regression.of(plays, spec, round(reaction))
    stays = fit.carry_over(round(reaction))[::-1][: spec.continuous][::-1] if fit else 0
    rest = spec.resting()
    keys = zip(spec.indices(rest[None])[0], spec.branches, strict=True)
    scaling = policy.scaling
    values = (rest[len(spec.branches) :] - scaling.action_centre) / scaling.action_scale
    locks = [
        _locks(holds[holds[:, 0] == start + choice, 1], holds[:, 1])
        for holds, start, count in zip(feel.holds, spec.starts, spec.branches, strict=True)
        for choice in range(count)
    ]
    return Hands(
        delay,
        delay + max(round(recipe.SLOWEST_REACTION * job.fps), 1),
        np.round(locks, 3).tolist(),
        np.clip(np.ones(spec.continuous) - stays, 1 - recipe.MOST_INERTIA, 1).tolist(),
        np.concatenate([*(np.arange(count) == index for index, count in keys), values]).tolist(),
        round(np.median(feel.pauses) if len(feel.pauses) else max(recipe.PAUSE * job.fps, 2)),
    )


def _locks(own: Array, branch: Array) -> Array:
    """A key is as free to be let go as the player's hazard of that is near to its peak."""
    lengths = own if len(own) >= 20 else branch
    ages = np.arange(1, _LONGEST_LOCK + 1)
    ended = (lengths[:, None] == ages).sum(axis=0)
    hazard = ended / np.maximum((lengths[:, None] >= ages).sum(axis=0), 1)
    early = ages <= (np.median(lengths) if len(lengths) else 0)
    peak = hazard[early].max(initial=0)
    return np.where(early & (peak > 0), np.maximum.accumulate(hazard) / max(peak, 1e-9), 1).clip(
        0, 1
    )


def with_fitted_hands(policy: PolicyData, job: Job, evaluator: Evaluator) -> PolicyData:
    """A clone pauses and lags a little of itself, so its hands add only what is missing."""
    hands = policy.timing.hands
    if not (hands and job.episodes and (played := evaluator.plays(policy))):
        return policy
    theirs, ours = (
        Feel.of(x, job.spaces.action, job.fps) for x in (plays_of(job.episodes), played)
    )
    missing = len(theirs.pauses) / theirs.steps - len(ours.pauses) / ours.steps
    late = int(np.clip(round((ours.reaction or 0) - (theirs.reaction or 0)), 0, hands.delay))
    return policy.with_hands(hands._replace(pause_chance=max(missing, 0), delay=hands.delay - late))


def skill_levels(policy: PolicyData, evaluator: Evaluator, steps: int) -> list[float] | None:
    """Return how well it plays at each handicap, as a share of its best. They fall strictly."""
    hands = policy.timing.hands
    if not (hands and evaluator.likeness):
        return None
    levels = []
    for handicap in recipe.HANDICAPS:
        slowed = policy.with_hands(hands._replace(handicap=handicap))
        if not (played := evaluator.play(slowed, steps, f"skill {handicap}", batches=2)):
            return None
        levels.append(evaluator.likeness.of(played.episodes, np.inf).mean)
    # Noise may make a level rise. Both ways of removing that are biased, in opposite directions.
    falling = (np.minimum.accumulate(levels) + np.maximum.accumulate(levels[::-1])[::-1]) / 2
    return list((falling / max(falling[0], 1e-9) - 1e-3 * np.arange(len(levels))).tolist())
