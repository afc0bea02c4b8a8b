"""Plays a run's rounds, each while the one before is learned from."""

import dataclasses
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from GAIL.arrays import Columns, under_prefix, with_prefix
from GAIL.config import Config
from GAIL.envs.source import EnvSource
from GAIL.evaluation.evaluator import EvaluationRequest
from GAIL.evaluation.summaries import EpisodeSummary
from GAIL.interrupts import Interrupts
from GAIL.policy.file import PolicyData, Scaling
from GAIL.rollouts.env_states import EnvStates
from GAIL.rollouts.placement import Placement, start_workers
from GAIL.rollouts.worker import Rollout
from GAIL.state import Parts, State, restore


class Rounds:
    """A round is played by the policy from before the update that runs beside it.

    So the lag is exactly one round, whatever the timing. Waiting for envs is also where a run may
    be interrupted.
    """

    def __init__(
        self,
        config: Config,
        source: EnvSource,
        placement: Placement,
        interrupts: Interrupts,
        done: int,
        state: Columns,
    ) -> None:
        """Start the workers of a run that has `done` steps, and take its parts out of `state`."""
        self._config = config
        self._in_step = source.in_step
        self._interrupts = interrupts
        self._overlaps = not (config.take_turns or config.asynchronous)
        self._lagging = State()
        self._envs = EnvStates(config.tuned.envs)
        self.parts: Parts = {"lagging": self._lagging, "envs": self._envs}
        restore(self.parts, state)
        self._played: Rollout | None = None
        self._failure: BaseException | None = None
        with interrupts.allowed():  # Playing episodes again may take a while.
            self._workers = start_workers(config, source, placement, done, self._envs.by_agent)

    def collect(self, policy: PolicyData, steps: range, following: range) -> Rollout:
        """Return this round's play, which may have gone on beside the last update."""
        self._raise_failure()
        rollout, self._played = self._played, None
        if not (rollout and len(rollout.rows) == len(steps)):
            rollout = self._play(policy, steps, following)
        if self._in_step:
            self._envs.follow(rollout.rows, rollout.carried)
        return rollout

    def beside(
        self,
        update: Callable[[], dict[str, float]],
        policy: PolicyData,
        steps: range,
        following: range,
    ) -> dict[str, float]:
        """Make the update of these steps, while `policy` plays the following ones.

        The envs keep this thread, as many insist on. If they fail, the update is whole all the
        same, so the failure waits for the next call.
        """
        self._lagging.clear()
        if not self._overlaps:
            return update()
        self._lagging |= with_prefix("weights/", policy.weights) | {"step": np.array(steps.start)}
        self._lagging |= with_prefix("scaling/", policy.scaling._asdict())
        with ThreadPoolExecutor(1) as learner:
            learning = learner.submit(update)
            try:
                self._played = self._play(policy, following, range(0)) if following else None
            except BaseException as failure:
                self._failure = failure
        return learning.result()

    def evaluate(self, requests: list[EvaluationRequest]) -> list[list[EpisodeSummary]]:
        self._raise_failure()
        with self._interrupts.allowed():
            return self._workers.evaluate(requests)

    def close(self) -> None:
        self._workers.close()

    def _play(self, policy: PolicyData, steps: range, following: range) -> Rollout:
        version = steps.start
        if self._overlaps and self._lagging:  # A resumed run finds it there too.
            scaling = Scaling(**under_prefix("scaling/", self._lagging))
            weights = under_prefix("weights/", self._lagging)
            policy = dataclasses.replace(policy, weights=weights, scaling=scaling)
            version = int(self._lagging["step"])
        ahead = len(following) if self._config.asynchronous else 0
        with self._interrupts.allowed():
            behind = int(version < steps.start)
            return self._workers.collect(policy, len(steps), version, ahead, behind)

    def _raise_failure(self) -> None:
        if failure := self._failure:
            self._failure = None
            raise failure
