"""Clones a part of the demonstrations, and tries the clone on the rest."""

from functools import partial
from typing import NamedTuple

import numpy as np

from GAIL import recipe
from GAIL.agents.backend import OPS, compiled
from GAIL.agents.bc import Cloning
from GAIL.agents.setup import set_up
from GAIL.arrays import Array, Columns
from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.errors import RunError
from GAIL.evaluation.prediction import Fit, baselines, fit_of
from GAIL.policy.file import PolicyData
from GAIL.seeding import Stream

STRETCHES = 20
"""Rows are set aside in stretches, as a row's neighbours would give it away."""


class Validation(NamedTuple):
    loss: float
    steps: int
    """The rows drawn when the loss was least."""
    clone: Fit
    baseline: Fit
    """That of repeating the last action, or of the usual action where that is better."""
    inertia: float
    weights: Columns
    """The clone's, when the loss was least."""


def validate(config: Config, policy: PolicyData, demos: Demonstrations) -> Validation:
    """Clone for at most `config.tuned.steps`, at a constant rate, until the loss stops falling."""
    longest = config.round_steps
    config = config.replace(round_steps=int(np.clip(len(demos.kept), longest // 4, longest)))
    setup = set_up(config, policy, demos)
    assert setup.experts
    aside = _set_aside(demos.kept, config.seed)
    rest = np.setdiff1d(demos.kept, aside)
    experts = setup.experts.only(rest if len(rest) else aside)
    compiler = partial(compiled, convolves=policy.encoder.convolves)
    cloning = Cloning(config, policy, setup.actor, experts, compiler)
    samples = setup.actor.samples(policy.scaling, demos.episodes.actions).numpy()
    branches = len(setup.actor.spec.branches)
    best = None
    record = np.inf
    record_steps = 0
    for start in range(0, config.tuned.steps, config.round_steps):
        # A memory, say, may find nothing for a while.
        if start > max(2 * record_steps, config.tuned.steps / 4):
            break
        steps = range(start, start + config.round_steps)
        cloning.update(steps, 0.0)
        clone = cloning.policy()
        rows, _, x, seen = setup.experts.only(aside).in_order(clone, Stream.VALIDATION.of(0))
        predicted = clone.head.distribution(OPS, setup.actor.spec, clone.weights, x, seen)
        loss = float(predicted.cloning_loss(samples[rows], samples[rows], 0.0))
        if not np.isfinite(loss):
            raise RunError("The loss diverged in cloning. Lower --learning-rate.")
        if loss < record - recipe.VALIDATION_GAIN * (1 + loss):
            record = loss
            record_steps = steps.stop
        if not best or loss < best.loss:
            fit = fit_of(predicted.mode().numpy(), samples[rows], branches)
            usual, repeated = baselines(demos, samples, rows, branches)
            baseline = Fit(*map(_better, usual, repeated))
            inertia = _inertia(fit, usual, repeated)
            best = Validation(loss, steps.stop, fit, baseline, inertia, clone.weights)
    assert best
    return best


def steady_steps(demos: Demonstrations, branches: int) -> int:
    """Return for how many steps the continuous actions keep half of their correlation."""
    rows = demos.kept[:: len(demos.kept) // 8192 + 1]
    chunks = demos.chunks(rows, recipe.LONGEST_CHUNK)[:, :, branches:].astype(np.float64)
    chunks = chunks - chunks.mean(axis=0)
    chunks = chunks / np.maximum(chunks.std(axis=0), 1e-12)
    correlations = (chunks * chunks[:, :1]).mean(axis=(0, 2))
    return int(np.cumprod(correlations >= correlations[0] / 2).sum())


def _set_aside(rows: Array, seed: int) -> Array:
    stretches = np.array_split(rows, min(STRETCHES, len(rows)))
    count = max(round(recipe.VALIDATION_SHARE * len(stretches)), 1)
    chosen = Stream.VALIDATION.of(seed).permutation(len(stretches))[:count]
    return np.sort(np.concatenate([stretches[i] for i in chosen]))


def _better(a: float | None, b: float | None) -> float | None:
    return None if a is None or b is None else max(a, b)


def _inertia(clone: Fit, usual: Fit, repeated: Fit) -> float:
    """Weigh the last action against the clone as two guesses are weighed: by each other's error.

    It gets no weight where it is no better a guess than the usual action.
    """
    fits = zip(clone, usual, repeated, strict=True)
    errors = [1 - np.array(fit) for fit in fits if None not in fit]
    shares = [
        ours / (ours + last) * np.clip(2 * (1 - last / blind), 0, 1) if ours and blind else 0
        for ours, blind, last in errors
    ]
    return recipe.MOST_INERTIA * float(np.mean(shares or 0))
