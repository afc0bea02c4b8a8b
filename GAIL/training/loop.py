"""The training loop: play, learn, and now and then evaluate and save."""

import math
from typing import TYPE_CHECKING

import numpy as np

from GAIL.arrays import Columns
from GAIL.config import Config
from GAIL.data.memory import GAILMem
from GAIL.errors import RunError
from GAIL.training.interrupts import Interrupts
from GAIL.training.journal import Journal, episode_means
from GAIL.workers.pool import WorkerPool

if TYPE_CHECKING:
    from GAIL.learning.algorithms import Algorithm


def run_rounds(
    config: Config,
    algorithm: "Algorithm",
    workers: WorkerPool | None,
    journal: Journal,
    interrupts: Interrupts,
) -> None:
    """Train up to `config.steps`, and save, also when interrupted or when an env fails."""
    journal.save()
    for start in range(journal.steps, config.steps, config.round_steps):
        steps = range(start, min(start + config.round_steps, config.steps))
        rollout = GAILMem()
        metrics = {}
        with journal.saving_on_failure(), interrupts.allowed():
            if workers:
                following = min(config.round_steps, config.steps - steps.stop)
                ahead = following if config.asynchronous else 0
                play = workers.collect(algorithm.policy(), len(steps), start, ahead)
        if workers:
            rollout = play.rows
            metrics = journal.add_play(play)

        metrics |= algorithm.update(rollout, steps)
        check_finite(metrics, journal.parts.state(), steps)
        journal.steps = steps.stop

        if workers and journal.evaluation_due(steps):
            with journal.saving_on_failure(), interrupts.allowed():
                played = workers.evaluate(
                    algorithm.result(), config.eval_episodes, config.eval_max_steps
                )
                metrics |= episode_means(played, "eval")
        journal.add_round(metrics, algorithm.result())
        if journal.checkpoint_due or steps.stop == config.steps:
            journal.save()


def check_finite(metrics: dict[str, float], state: Columns, steps: range) -> None:
    values = all(map(math.isfinite, metrics.values()))
    if not (values and all(np.isfinite(array).all() for array in state.values())):
        raise RunError(
            f"The loss diverged after step {steps.start:,}. Start a new run with a lower "
            "--learning-rate, or with smaller rewards if --env-weight is set."
        )
