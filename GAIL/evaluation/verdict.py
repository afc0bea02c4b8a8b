"""How a policy compares with the demonstrations and with random play."""

from typing import Any

import numpy as np

from GAIL.arrays import Array
from GAIL.evaluation.reference import Reference
from GAIL.evaluation.significance import Estimate
from GAIL.evaluation.summaries import EpisodeSummary

MATCHES = 0.8
"""The least score that can match. Its interval must also reach 1, to within `CLOSE`."""
CLOSE = 0.05
UNLIKE = 0.6
"""With no rewards: a likeness under this is below, and matches if surely above `MATCHES`."""
FEWEST_EPISODES = 3
FEWEST_STEPS = 100
"""Of recordings that were stopped, for likeness alone to find fault with a policy."""
ALIKE_LENGTH = 1.25
"""Files with no ends count as whole episodes if the policy's are as long, within this factor."""
UNKNOWN: dict[str, Any] = {"verdict": "unknown", "score": None, "score_interval": None}


def verdict_on(
    played: list[EpisodeSummary],
    random: list[EpisodeSummary],
    player: Reference | None,
    likeness: Estimate | None,
) -> dict[str, Any]:
    """Return the summary's entries about fresh episodes, which end by the player's horizon."""
    if min(len(played), len(random)) < FEWEST_EPISODES:
        return dict(UNKNOWN)
    returns, baseline = (np.array([x.rewards.sum() for x in side]) for side in (played, random))
    length = float(np.mean([episode.length for episode in played]))
    entries = UNKNOWN | {
        "episodes": len(played),
        "eval_return": float(returns.mean()),
        "eval_length": length,
        "random_return": float(baseline.mean()),
        "horizon": player.horizon if player else None,
    }
    if likeness:
        entries["likeness"] = float(np.clip(likeness.mean, 0, 1))
        entries["likeness_interval"] = np.clip(likeness.interval, 0, 1).tolist()
    if not player:
        return entries
    expert = player.mean_return
    score = None
    # Demonstrations that earn no more than random play give the score no scale.
    if expert is not None and expert > Estimate.of(baseline).interval[1]:
        score = scored(returns, baseline, expert)
    verdict = _by_score(score) if score else _by_likeness(likeness) if likeness else "unknown"
    if doubt := _doubt(verdict, score, player, entries):
        return entries | {"doubt": doubt}
    if score:
        entries |= {"score": score.mean, "score_interval": list(score.interval)}
    return entries | {"verdict": verdict}


def _doubt(
    verdict: str, score: Estimate | None, player: Reference, entries: dict[str, Any]
) -> str | None:
    """Return `unmarked` or `stopped` if the way in which the recordings end may explain it."""
    ratio = entries["eval_length"] / max(player.length, 1)
    if player.is_unmarked and verdict == "matches":
        return None if 1 / ALIKE_LENGTH <= ratio <= ALIKE_LENGTH else "unmarked"
    if player.is_unmarked:
        # However a file was cut or joined, what the player earned in a step stays much the same.
        expert = player.mean_return or 0
        earns_slower = score and entries["eval_return"] < MATCHES * expert * ratio and expert > 0
        return None if verdict == "below" and earns_slower else "unmarked"
    if not player.is_partial or verdict not in ("below", "above"):
        return None
    if not score:
        return "stopped" if len(player.returns) or player.length < FEWEST_STEPS else None
    # A few episodes that are cut short say little, so the player's own luck counts too.
    span = (player.mean_return or 0) - entries["random_return"]
    theirs = _mean_of(player.returns / span)
    margin = np.hypot(score.mean - score.interval[0], theirs.mean - theirs.interval[0])
    return None if abs(score.mean - 1) > margin else "stopped"


def scored(returns: Array, baseline: Array, expert: float) -> Estimate:
    """Return (return - random) / (expert - random), with the error of both measured means."""
    span = expert - baseline.mean()
    score = _mean_of((returns - baseline.mean()) / span)
    of_random = (1 - score.mean) * Estimate.of(baseline).error / span
    return Estimate(score.mean, float(np.hypot(score.error, of_random)), score.count)


def _mean_of(scores: Array) -> Estimate:
    """Episodes that all went alike do not show that the next will, so a failure is imagined."""
    count = len(scores)
    variance = (np.square(scores - scores.mean()).sum() + 1) / max(count - 1, 1)
    return Estimate(float(scores.mean()), float(variance / count) ** 0.5, count)


def _by_score(score: Estimate) -> str:
    low, high = score.interval
    if score.mean < MATCHES or high < 1 - CLOSE:
        return "below"
    return "above" if low > 1 + CLOSE else "matches"


def _by_likeness(likeness: Estimate) -> str:
    if likeness.mean < UNLIKE:
        return "below"
    return "matches" if likeness.interval[0] > MATCHES else "unknown"
