"""One worker: a share of the envs, and the policy that plays in them."""

from dataclasses import dataclass

import numpy as np

from GAIL.acting.collector import Collector, Episode
from GAIL.acting.policy import Policy
from GAIL.data.memory import GAILMem
from GAIL.data.record import Record
from GAIL.envs.interface import Share
from GAIL.envs.source import EnvSource
from GAIL.runs.policy_file import PolicyData

# Training resets with seeds from 2**30 up, where nobody evaluates or records.
_TRAINING_SEEDS = (2**30, 2**30 + 2**29)
_MONITORING_SEED = 2**29
_EVALUATION_ENVS = 8


@dataclass(frozen=True)
class Assignment:
    """All that a worker needs, in a form that can be sent to another process or machine."""

    source: EnvSource
    share: Share
    seed: tuple[int, ...]
    """The entropy for its resets and its action noise."""
    native: bool = False
    """Use the env's own vector form."""


class Worker:
    """Gets the weights once a round, and answers with the round's rows."""

    def __init__(self, assignment: Assignment) -> None:
        self._source, self._share = source, share = assignment.source, assignment.share
        self._rng = np.random.default_rng(assignment.seed)
        if assignment.native:
            env = source.open_native(share.size)
        else:
            env = source.open(share.size, share=share)
        self._collector = Collector(env, seed=int(self._rng.integers(*_TRAINING_SEEDS)))
        self._collector.record = Record(source.name, source.kwargs, env.spaces, "policy")
        self._noise_share = None if assignment.native else share

    def collect(
        self, policy: PolicyData, steps: int, version: int
    ) -> tuple[GAILMem, list[Episode]]:
        """Return this worker's portion of a round of `steps`, and the episodes that ended in it."""
        if not (portion := self._share.portion(steps)):
            return GAILMem(), []
        noise = self._rng.spawn(1)[0]
        self._collector.actor = Policy(policy, False, noise, self._noise_share)
        pack = self._collector.collect(steps=portion).pack()
        pack.rows["policy_versions"] = np.full(portion, version)
        return GAILMem.from_pack(pack), self._collector.episodes

    def evaluate(self, policy: PolicyData, seeds: range, max_steps: int) -> list[Episode]:
        """Play one deterministic episode for each seed, in envs other than those that train."""
        if not seeds:
            return []
        env = self._source.open(min(len(seeds), _EVALUATION_ENVS), max_steps=max_steps)
        with Collector(env, Policy(policy), seed=_MONITORING_SEED + seeds.start) as collector:
            collector.collect(episodes=len(seeds))
            return collector.episodes

    def close(self) -> None:
        self._collector.close()
