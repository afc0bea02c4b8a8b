"""How a policy compares with the demonstrations and with random play."""

import math
from typing import Any

import numpy as np

from GAIL.arrays import Array
from GAIL.data.corrections import corrected_rows, experts_return
from GAIL.data.memory import GAILMem
from GAIL.data.record import End
from GAIL.measures.episodes import EpisodeSummary
from GAIL.measures.significance import Estimate

MATCHES = 0.8
"""The least score that can match. Its interval must also reach 1, to within `CLOSE`."""
CLOSE = 0.05
UNLIKE = 0.6
"""With no rewards: a likeness under this is below, and matches if surely above `MATCHES`."""
FEWEST_EPISODES = 3
UNKNOWN: dict[str, Any] = {"verdict": "unknown", "score": None, "score_interval": None}


def horizon(demos: GAILMem) -> int | None:
    """Return the steps over which returns compare fairly, where the recordings were cut short."""
    whole = ~corrected_rows(demos)[demos.dones]
    lengths = demos.episode_lengths()[whole]
    cut = demos.endings()["ends"][whole] != End.TERMINATED
    if not len(lengths) or not cut[lengths.argmax()]:
        return None
    return round(lengths.mean()) if cut.all() else int(lengths.max())


def verdict_on(
    played: list[EpisodeSummary],
    random: list[EpisodeSummary],
    demos: GAILMem | None,
    likeness: Estimate | None,
    max_steps: float = math.inf,
) -> dict[str, Any]:
    """Return the summary's entries about fresh episodes, which end by the `horizon`."""
    if min(len(played), len(random)) < FEWEST_EPISODES:
        return dict(UNKNOWN)
    returns, baseline = (np.array([x.rewards.sum() for x in side]) for side in (played, random))
    entries = UNKNOWN | {
        "episodes": len(played),
        "eval_return": float(returns.mean()),
        "eval_length": float(np.mean([episode.length for episode in played])),
        "random_return": float(baseline.mean()),
        "horizon": horizon(demos) if demos else None,
    }
    if likeness:
        entries["likeness"] = float(np.clip(likeness.mean, 0, 1))
        entries["likeness_interval"] = np.clip(likeness.interval, 0, 1).tolist()
    expert = experts_return(demos) if demos else None
    if demos and expert is not None and demos.episode_lengths().max() > max_steps:
        whole = (at for at in demos.episode_slices() if not corrected_rows(demos)[at.start])
        expert = float(np.mean([demos.rewards[at][: int(max_steps)].sum() for at in whole]))
        entries |= {"expert_return": expert, "horizon": int(max_steps)}
    # Demonstrations that earn no more than random play give the score no scale.
    if expert is not None and expert > Estimate.of(baseline).interval[1]:
        score = scored(returns, baseline, expert)
        entries |= {"score": score.mean, "score_interval": list(score.interval)}
        return entries | {"verdict": _by_score(score)}
    return entries | {"verdict": _by_likeness(likeness) if likeness else "unknown"}


def scored(returns: Array, baseline: Array, expert: float) -> Estimate:
    """Return (return - random) / (expert - random), with the error of both measured means."""
    span = expert - baseline.mean()
    scores = (returns - baseline.mean()) / span
    mean = float(scores.mean())
    count = len(scores)
    # Episodes that all went alike do not show that the next will, so a failure is imagined.
    variance = (np.square(scores - mean).sum() + 1) / (count - 1)
    of_random = (1 - mean) * Estimate.of(baseline).error / span
    return Estimate(mean, float(np.hypot((variance / count) ** 0.5, of_random)), count)


def _by_score(score: Estimate) -> str:
    low, high = score.interval
    if score.mean < MATCHES or high < 1 - CLOSE:
        return "below"
    return "above" if low > 1 + CLOSE else "matches"


def _by_likeness(likeness: Estimate) -> str:
    if likeness.mean < UNLIKE:
        return "below"
    return "matches" if likeness.interval[0] > MATCHES else "unknown"
