"""Tells a bot from the player by short windows of their actions. Training never sees it."""

import numpy as np
from scipy.stats import mannwhitneyu

from GAIL import GAILMem

FOLDS = 4
FEATURES = 256


def auc(player: GAILMem, bot: GAILMem, steps: int) -> float:
    """Fit a ridge classifier on random features, and score it on episodes that it has not seen."""
    spec = bot.record.spaces.action
    sides = []
    for label, memory in enumerate((player, bot)):
        keys = zip(spec.indices(memory.actions).T, spec.branches, strict=True)
        coded = [index[:, None] == np.arange(count) for index, count in keys]
        controls = np.hstack([*coded, memory.actions[:, len(spec.branches) :]], dtype=float)
        sides += [
            (_described(controls[first : first + steps]), label, number % FOLDS)
            for number, at in enumerate(memory.episode_slices())
            for first in range(at.start, at.stop - steps + 1, steps // 2)
        ]
    x, labels, folds = map(np.array, zip(*sides, strict=True))
    x = (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-9)
    mixing = np.random.default_rng(0).normal(size=(x.shape[1] + 1, FEATURES))
    x = np.hstack([x, np.tanh(x @ mixing[1:] / x.shape[1] ** 0.5 + mixing[0])])
    weights = 1 / np.bincount(labels)[labels]
    scores = np.zeros(len(x))
    for fold in range(FOLDS):
        seen = folds != fold
        weighted = x[seen].T * weights[seen]
        moments = weighted @ x[seen] + 0.1 * np.eye(x.shape[1])
        scores[~seen] = x[~seen] @ np.linalg.solve(moments, weighted @ (labels[seen] - 0.5))
    ours, theirs = scores[labels == 1], scores[labels == 0]
    return float(mannwhitneyu(ours, theirs).statistic / len(ours) / len(theirs))


def _described(window: np.ndarray) -> np.ndarray:
    """For each control: its mean and spread, and how much it changes over several spans."""
    changes = [window[lag:] - window[:-lag] for lag in (1, 2, 3, 4, 6, 8, 12)]
    changes.append(np.diff(window, 2, axis=0))
    sizes = [np.abs(change).mean(axis=0) for change in changes]
    return np.concatenate([window.mean(axis=0), window.std(axis=0), *sizes])
