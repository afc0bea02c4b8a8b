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
    """Train up to `config.steps`. However this ends, the last sound state is saved."""
    sound = journal.steps, learner.state(), learner.policy()
    journal.save(*sound)
    try:
        for start in range(journal.steps, config.steps, config.round_steps):
            steps = range(start, min(start + config.round_steps, config.steps))
            rollout, metrics = GAILMem(), {}
            with interrupts.allowed():
                if workers:
                    rollout, episodes = workers.collect(learner.policy(), len(steps), start)
            if workers:
                metrics = journal.add_rollout(rollout, episodes)

            metrics |= learner.update(rollout, steps)
            _check_finite(metrics, learner, steps)
            sound = steps.stop, learner.state(), learner.policy()

            if workers and journal.evaluation_due(steps.stop):
                with interrupts.allowed():
                    played = workers.evaluate(sound[2], config.eval_episodes, config.eval_max_steps)
                metrics |= episode_means(played, "eval")
            journal.add_round(steps.stop, metrics, learner.policy())
            if journal.checkpoint_due:
                journal.save(*sound)
    finally:
        journal.save(*sound)


def _check_finite(metrics: dict[str, float], learner: "Learner", steps: range) -> None:
    values = all(map(math.isfinite, metrics.values()))
    if not (values and all(np.isfinite(array).all() for array in learner.state().values())):
        raise RunError(
            f"The loss diverged after step {steps.start:,}. Start a new run with a lower "
            "--learning-rate, or with smaller rewards if --env-weight is set."
        )
