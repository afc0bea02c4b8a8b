"""One worker: a share of the envs, and the policy that plays in them."""

import time
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from GAIL.arrays import Array
from GAIL.data.episodes import Episodes
from GAIL.envs.interface import Env, Trace
from GAIL.envs.source import EnvSource
from GAIL.evaluation.evaluator import EvaluationRequest
from GAIL.evaluation.summaries import EpisodeSummary
from GAIL.policy.acting import Policy
from GAIL.policy.file import PolicyData
from GAIL.rollouts.collector import Collector, Episode
from GAIL.rollouts.env_states import EnvState
from GAIL.rollouts.evaluating import play_episodes
from GAIL.rollouts.watchdog import Watchdog
from GAIL.seeding import TRAINING_SEEDS
from GAIL.spaces.agents import Share
from GAIL.terminal import logger

log = logger(__name__)

_ROUNDS_IN_A_STYLE = 5


@dataclass(frozen=True)
class Assignment:
    """All that a worker needs, in a form that can be sent to another process or machine."""

    source: EnvSource
    share: Share
    seed: tuple[int, ...]
    """The entropy for its resets and its action noise."""
    native: bool = False
    """Use the env's own vector form."""
    env_timeout: float = 0.0
    rounds_done: int = 0
    env_states: dict[int, EnvState] = field(default_factory=dict)
    """Where a resumed run's envs stood."""


class Rollout(NamedTuple):
    rows: Episodes
    episodes: list[Episode]
    """Those that ended in these rows."""
    carried: dict[int, Array]
    """The policy's memory for each agent, after them."""
    seconds: float


class Worker:
    """Gets the weights once a round, and answers with the round's rows."""

    def __init__(self, assignment: Assignment, env: Env | None = None, alone: bool = True) -> None:
        """`env` is the assignment's env, if that is open already. `alone` is in its own process."""
        source = assignment.source
        share = assignment.share
        self._source = source
        # Copies that step together share streams, which then do not depend on the workers.
        in_step = source.in_step
        self._noise_share = share if in_step else None
        entropy = [*assignment.seed, 0 if in_step else share.first]
        self._noise = np.random.SeedSequence(entropy, n_children_spawned=assignment.rounds_done)
        self._seed = int(np.random.default_rng(entropy).integers(*TRAINING_SEEDS))
        # A Unity player has a time-out of its own, and a paused Editor none.
        self._watchdog = Watchdog(assignment.env_timeout if in_step else 0, alone)
        native = assignment.native
        self._start(env or source.open(share.size, seed=self._seed, share=share, native=native))
        if assignment.env_states:
            with self._watchdog.watching():
                self._resume(assignment.env_states, share)

    def collect(self, policy: PolicyData, steps: int, version: int) -> Rollout | bool:
        if not steps:  # The pool only asks whether it is there.
            return True
        began = time.monotonic()
        noise = np.random.default_rng(self._noise.spawn(1)[0])
        self._collector.actor = actor = Policy(policy, False, noise, self._noise_share)
        actor.carried = self._carried
        # Now and then all change their style, so that even one agent plays each, and switches.
        actor.style_shift = self._noise.n_children_spawned // _ROUNDS_IN_A_STYLE
        with self._watchdog.watching():
            rows = self._collector.rollout(steps)
        rows = rows.with_rows({"policy_versions": np.full(steps, version)})
        return Rollout(
            rows, self._collector.episodes, dict(actor.carried), time.monotonic() - began
        )

    def evaluate(self, request: EvaluationRequest) -> list[EpisodeSummary]:
        """Play episodes as `load_policy` would, on envs of their own where there are copies."""
        if share := request.share:
            opened = self._source.open(share.size, share=share, max_steps=request.max_steps)
            with closing(opened) as env:
                return self._play(env, request)
        # There is only one Editor, and a build is slow to start, so the scene is borrowed.
        scene: Any = self._collector.env
        scene.max_steps = request.max_steps
        played = self._play(scene, request)
        scene.max_steps = None
        self._seed = int(np.random.default_rng(self._seed).integers(*TRAINING_SEEDS))
        self._start(scene)
        return played

    def close(self) -> None:
        self._collector.close()

    def _start(self, env: Env) -> None:
        self._carried: dict[int, Array] = {}
        try:
            self._collector = Collector(env, seed=self._seed)
        except BaseException:
            env.close()
            raise
        self._collector.on_step = self._watchdog.beat
        self._collector.record = self._source.record(env.spaces, "policy")

    def _play(self, env: Env, request: EvaluationRequest) -> list[EpisodeSummary]:
        with self._watchdog.watching():
            return play_episodes(env, request, self._watchdog.beat)

    def _resume(self, env_states: dict[int, EnvState], share: Share) -> None:
        """Play the episodes that were in progress again, or else start the next ones."""
        env: Any = self._collector.env  # Only copies in step save their states.
        agents = range(share.first, share.first + share.size)
        none = [np.zeros((0, env.spaces.action.size))]
        saved = {agent: env_states.get(agent, EnvState(self._seed + agent)) for agent in agents}
        episodes = {
            agent: Trace(mark.seed, np.concatenate(mark.actions or none), mark.first)
            for agent, mark in saved.items()
        }
        step = env.put_back(episodes, self._watchdog.beat)
        if step and all(
            np.array_equal(step.decisions.observations[name][i], last[0])
            for i, mark in enumerate(saved.values())
            for name, last in mark.last.items()
        ):
            earlier = {a: (len(episodes[a].actions), saved[a].total_reward) for a in agents}
            self._carried = {a: m.carried for a, m in saved.items() if m.carried is not None}
        else:
            log.warning("The env does not repeat an episode from its seed, so new ones start.")
            fresh = {a: Trace(mark.seed + share.total, none[0], {}) for a, mark in saved.items()}
            step = env.put_back(fresh, self._watchdog.beat)
            earlier = {}
        assert step
        self._collector.start_at(step, earlier)
