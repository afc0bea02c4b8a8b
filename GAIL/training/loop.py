"""The training loop: play, learn, and now and then evaluate and save."""

import math
from typing import TYPE_CHECKING

import numpy as np

from GAIL.acting.pool import WorkerPool
from GAIL.config import Config
from GAIL.data.memory import GAILMem
from GAIL.errors import RunError
from GAIL.training.interrupts import Interrupts
from GAIL.training.journal import Journal, episode_means

if TYPE_CHECKING:
    from GAIL.learning.learner import Learner


def run_rounds(
    config: Config,
    learner: "Learner",
    workers: WorkerPool | None,
    journal: Journal,
    interrupts: Interrupts,
) -> None:
    """Train up to `config.steps`, and save, also when interrupted or when an env fails."""
    journal.save(learner)
    for start in range(journal.steps, config.steps, config.round_steps):
        steps = range(start, min(start + config.round_steps, config.steps))
        rollout, metrics = GAILMem(), {}
        with journal.saving_on_failure(learner), interrupts.allowed():
            if workers:
                ahead = config.asynchronous * min(config.round_steps, config.steps - steps.stop)
                play = workers.collect(learner.policy(), len(steps), start, ahead)
        if workers:
            rollout, metrics = play.rows, journal.add_play(play)

        metrics |= learner.update(rollout, steps)
        _check_finite(metrics, learner, steps)
        journal.steps = steps.stop

        if workers and journal.evaluation_due(steps):
            with journal.saving_on_failure(learner), interrupts.allowed():
                played = workers.evaluate(
                    learner.result(), config.eval_episodes, config.eval_max_steps
                )
                metrics |= episode_means(played, "eval")
        journal.add_round(metrics, learner.result())
        if journal.checkpoint_due or steps.stop == config.steps:
            journal.save(learner)


def _check_finite(metrics: dict[str, float], learner: "Learner", steps: range) -> None:
    values = all(map(math.isfinite, metrics.values()))
    if not (values and all(np.isfinite(array).all() for array in learner.state().values())):
        raise RunError(
            f"The loss diverged after step {steps.start:,}. Start a new run with a lower "
            "--learning-rate, or with smaller rewards if --env-weight is set."
        )
