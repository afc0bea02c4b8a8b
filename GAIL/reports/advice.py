"""Reads a run's curves for known failures, and says in plain words what to try."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from GAIL.arrays import Array
from GAIL.config import Config

Rows = list[dict[str, float]]


def series(rows: Rows, name: str) -> tuple[Array, Array]:
    """Return the steps at which a metric was noted, and its values."""
    pairs = np.array([(row["steps"], row[name]) for row in rows if name in row]).reshape(-1, 2)
    return pairs[:, 0], pairs[:, 1]


def advise(
    rows: Rows, config: Config, summary: dict[str, Any], expert_length: float | None
) -> list[str]:
    """Return one paragraph for each failure that shows."""
    advice = []
    if not summary.get("finished"):
        advice.append("This run stopped early. Go on with it by adding --resume.")
    returns = _fifths(rows, "mean_return")
    expert = summary.get("expert_return")
    final = summary.get("eval_return")
    if returns and expert is not None and final is not None:
        margin = 0.05 * abs(expert - returns[0]) + 0.02 * abs(expert)
        if final >= expert - margin:  # It plays as well, so the curves need no reading.
            return advice
        if final < returns[-1] - 2 * margin:
            advice.append(
                "It played better in training, with random actions, than without them, so it may "
                "get stuck in a loop. Compare `gail evaluate --stochastic`, and train on."
            )
    if len(rows) >= 10:
        advice += _about_returns(returns, expert, summary.get("stopped_by"))
        advice += _about_learning(rows, config, expert_length)
    return advice


def _about_returns(
    returns: list[float], expert: float | None, stopped_by: str | None
) -> Iterator[str]:
    if not returns:
        return
    span = max(np.ptp([*returns, *([] if expert is None else [expert])]), 1e-9)
    if max(returns) - returns[-1] > 0.25 * span:
        yield (
            "The return rose and then fell. The discriminator may have memorised the "
            "expert's rows: record more episodes, or raise --gradient-penalty."
        )
    elif returns[-1] - returns[-3] > 0.1 * span:
        more = " and a larger --steps" if stopped_by in (None, "steps") else ""
        yield f"The return was still rising at the end. Train on, with --resume{more}."
    elif expert is not None and expert - returns[-1] > 0.2 * span:
        yield (
            "The return levelled off below the expert's. Check the demonstrations with `gail "
            "inspect --env`, record more of them, and make sure that the observation holds all "
            "that the expert acted on."
        )


def _about_learning(rows: Rows, config: Config, expert_length: float | None) -> Iterator[str]:
    def late(name: str) -> float:
        return (_fifths(rows, name) or [np.nan])[-1]

    if min(late("expert_accuracy"), late("agent_accuracy")) > 0.95:
        yield (
            "The discriminator tells agent from expert almost every time, so its reward "
            "gives little "
            "direction. Check that the demonstrations come from this env, with the same wrappers "
            "and units; if the actions differ in kind, try --states-only."
        )
    if expert_length and late("mean_length") < 0.2 * expert_length:
        form = " Use --reward logit." if config.reward == "negative" else ""
        yield (
            "The agent's episodes are far shorter than the expert's: it fails early, or has "
            "learned "
            f"that ending is better than playing.{form} More steps and more demonstrations help."
        )
    if max(_fifths(rows, "clip_fraction") or [0]) > 0.5:
        yield (
            "PPO clipped over half of its rows, so its steps are too large. Lower --learning-rate."
        )
    if late("explained_variance") < 0:
        yield (
            "The critic predicts returns worse than a constant would. Lower --gamma, or add what "
            "is missing to the observation."
        )


def _fifths(rows: Rows, name: str) -> list[float]:
    """Return a metric's mean over each fifth of its values, if there are enough."""
    values = series(rows, name)[1]
    return [float(part.mean()) for part in np.array_split(values, 5)] if len(values) >= 5 else []
