"""One worker: a share of the envs, and the policy that plays in them."""

from dataclasses import dataclass

import numpy as np

from GAIL.acting.collector import Collector, Episode
from GAIL.acting.policy import Policy
from GAIL.arrays import Array
from GAIL.data.memory import GAILMem
from GAIL.data.record import Record
from GAIL.envs.gym_source import GymSource
from GAIL.envs.interface import Env, Share
from GAIL.envs.source import EnvSource
from GAIL.envs.unity.scene import UnityScene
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

    def __init__(self, assignment: Assignment, env: Env | None = None) -> None:
        """`env` is the assignment's env, if that is open already."""
        self._source, self._share = source, share = assignment.source, assignment.share
        # Gymnasium's copies step together, and share streams that do not depend on the workers.
        in_step = isinstance(source, GymSource) and not assignment.native
        self._noise_share = share if in_step else None
        self._rng = np.random.default_rng([*assignment.seed, 0 if in_step else share.first])
        self._seed = int(self._rng.integers(*_TRAINING_SEEDS))
        if assignment.native and isinstance(source, GymSource):
            env = source.open_native(share.size)
        self._start(env or source.open(share.size, seed=self._seed, share=share))

    def collect(
        self, policy: PolicyData, steps: int, version: int
    ) -> tuple[GAILMem, list[Episode]]:
        """Return this worker's portion of a round of `steps`, and the episodes that ended in it."""
        if not (portion := self._share.portion(steps)):
            return GAILMem(), []
        noise = self._rng.spawn(1)[0]
        self._collector.actor = actor = Policy(policy, False, noise, self._noise_share)
        actor.carried = self._carried
        pack = self._collector.collect(steps=portion).pack()
        pack.rows["policy_versions"] = np.full(portion, version)
        return GAILMem.from_pack(pack), self._collector.episodes

    def evaluate(self, policy: PolicyData, seeds: range, max_steps: int) -> list[Episode]:
        """Play one deterministic episode for each seed."""
        if not seeds:
            return []
        seed = _MONITORING_SEED + seeds.start
        if isinstance(scene := self._collector.env, UnityScene):
            # There is only one Editor, and a build is slow to start, so the scene is borrowed.
            scene.max_steps = max_steps
            episodes = _play(Collector(scene, Policy(policy)), len(seeds))
            scene.max_steps = None
            self._start(scene)
            return episodes
        env = self._source.open(min(len(seeds), _EVALUATION_ENVS), max_steps=max_steps)
        with Collector(env, Policy(policy), seed=seed) as collector:
            return _play(collector, len(seeds))

    def close(self) -> None:
        self._collector.close()

    def _start(self, env: Env) -> None:
        self._carried: dict[int, Array] = {}
        try:
            self._collector = Collector(env, seed=self._seed)
        except BaseException:
            env.close()
            raise
        self._collector.record = Record(
            self._source.name, self._source.kwargs, env.spaces, "policy"
        )


def _play(collector: Collector, episodes: int) -> list[Episode]:
    collector.collect(episodes=episodes)
    return collector.episodes
