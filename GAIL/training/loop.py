"""The training loop: play, learn, and now and then evaluate and save."""

import dataclasses
import math
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from GAIL.arrays import Columns, under_prefix, with_prefix
from GAIL.data.memory import GAILMem
from GAIL.errors import RunError
from GAIL.learning.schedule import Schedule
from GAIL.policy.file import PolicyData, Scaling
from GAIL.training.interrupts import Interrupts
from GAIL.training.run_logger import RunLogger
from GAIL.workers.pool import WorkerPool
from GAIL.workers.worker import Rollout

if TYPE_CHECKING:
    from GAIL.training.initialisation import Started

LAGGING = "lagging"
"""The part of a checkpoint with the policy that plays the next round."""


class Loop:
    """While one round is learned from, the next is played, by the policy from before that update.

    So the lag is exactly one round, whatever the timing. The envs keep this thread, as many
    insist on, and the learner gets another.
    """

    def __init__(
        self,
        started: "Started",
        schedule: Schedule,
        workers: WorkerPool | None,
        run_logger: RunLogger,
        interrupts: Interrupts,
    ) -> None:
        self._config, self._algorithm, self._parts, self._selection = started
        self._schedule = schedule
        self._workers = workers if self._config.needs.env else None
        self._run_logger = run_logger
        self._interrupts = interrupts
        self._lagging = self._parts.keep_growing(LAGGING)
        waits = self._config.take_turns or self._config.asynchronous
        self._overlaps = bool(self._workers) and not waits

    def run(self) -> str:
        """Train, and return why it stopped. It saves, also when interrupted or an env fails."""
        run_logger = self._run_logger
        schedule = self._schedule
        run_logger.save()
        play = None
        with ThreadPoolExecutor(1) as learner:
            while not (why := self._why_stop()):
                steps = schedule.round_at(run_logger.steps)
                with run_logger.saving_on_failure():
                    play = play or self._play(steps)
                schedule.keep_time(steps)
                metrics = run_logger.add_play(play) if play else {}
                rows = play.rows if play else GAILMem()
                following = schedule.round_at(steps.stop)
                self._hold_back(steps.start)
                progress = schedule.progress(steps.start)
                learning = learner.submit(self._algorithm.update, rows, steps, progress)
                with self._finishing_on_failure(learning, metrics, steps):
                    play = self._play(following) if self._overlaps and following else None
                metrics |= self._learned(learning, steps)
                with self._finishing_on_failure(learning, metrics, steps):
                    if (
                        self._selection.is_due(self._algorithm.policy(), steps.stop)
                        or not following
                    ):
                        metrics |= self._selection.evaluate(
                            self._algorithm.average(), steps.stop, last=not following
                        )
                run_logger.add_round(metrics, schedule.end)
                if run_logger.checkpoint_due:
                    run_logger.save()
        return why

    def _why_stop(self) -> str | None:
        steps = self._run_logger.steps
        if not self._schedule.round_at(steps):
            return (
                "steps"
                if steps >= self._config.steps and not self._config.open_ended
                else "minutes"
            )
        if not self._selection.has_judged(steps):
            return None
        return self._selection.why_stop(self._algorithm.policy(), steps)

    def _play(self, steps: range) -> Rollout | None:
        with self._interrupts.allowed():
            if not self._workers:
                return None
            policy, version = self._player(steps.start)
            ahead = len(self._schedule.round_at(steps.stop)) if self._config.asynchronous else 0
            behind = int(version < steps.start)
            return self._workers.collect(policy, len(steps), version, ahead, behind)

    def _hold_back(self, step: int) -> None:
        """Keep the policy from before an update, where a resumed run finds it too."""
        self._lagging.clear()
        if self._overlaps:
            policy = self._algorithm.policy()
            self._lagging |= with_prefix("weights/", policy.weights) | {"step": np.array(step)}
            self._lagging |= with_prefix("scaling/", policy.scaling._asdict())

    def _player(self, step: int) -> tuple[PolicyData, int]:
        """Return the policy that plays next, and the steps that it has learned from."""
        if not (self._overlaps and self._lagging):
            return self._algorithm.policy(), step
        weights = under_prefix("weights/", self._lagging)
        scaling = Scaling(**under_prefix("scaling/", self._lagging))
        policy = dataclasses.replace(self._algorithm.policy(), weights=weights, scaling=scaling)
        return policy, int(self._lagging["step"])

    def _learned(self, learning: Future[dict[str, float]], steps: range) -> dict[str, float]:
        metrics = learning.result()
        check_finite(metrics, self._parts.state(), steps)
        self._run_logger.steps = steps.stop
        return metrics

    @contextmanager
    def _finishing_on_failure(
        self, learning: Future[dict[str, float]], metrics: dict[str, float], steps: range
    ) -> Iterator[None]:
        """The round in hand is whole, even if what follows it is not."""
        try:
            yield
        except BaseException:
            metrics |= self._learned(learning, steps)
            self._run_logger.add_round(metrics, self._schedule.end)
            self._run_logger.save()
            raise


def check_finite(metrics: dict[str, float], state: Columns, steps: range) -> None:
    values = all(map(math.isfinite, metrics.values()))
    if not (values and all(np.isfinite(array).all() for array in state.values())):
        raise RunError(
            f"The loss diverged after step {steps.start:,}. Start a new run with a lower "
            "--learning-rate."
        )
