"""The one loop that steps envs, for recording, evaluation and training alike."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from GAIL.arrays import Columns
from GAIL.config.adapters import Names
from GAIL.data.episodes import Episodes
from GAIL.data.memory import GAILMem
from GAIL.data.record import NO_SEED, End, Record
from GAIL.envs.finding import EnvLike, find_env
from GAIL.envs.interface import Env, Step, env_access_of
from GAIL.errors import InputError, RunError
from GAIL.policy.acting import Policy
from GAIL.policy.actors import Actor, Explore, Exploring, RandomActor, Script, ScriptActor
from GAIL.rollouts.trajectories import Trajectory, TrajectoryBuffer


class Episode(NamedTuple):
    """A finished episode's statistics."""

    total_reward: float
    length: int
    timed_out: bool
    seed: int | None


class Collector:
    """Runs an actor in many envs, and returns the rows as a GAILMem.

    Rows come grouped by episode. Where a batch stops mid-episode, its last row there is done, with
    the ending `End.CUT`, and the episode goes on in the next batch.

    Args:
        env: a Gymnasium id, an env, or a function that makes one.
        actor: a policy, or a function from one observation to one action. None plays at random.
        envs: how many copies of the env to step.
        seed: episodes are reset with `seed`, `seed + 1` and so on.
        explore: a function from an observation and the actor's action to the action to take.
    """

    def __init__(
        self,
        env: EnvLike | Env,
        actor: Actor | Script | None = None,
        *,
        envs: int = 1,
        seed: int = 0,
        explore: Explore | None = None,
        env_kwargs: dict[str, Any] | None = None,
        **adapters: Names,
    ) -> None:
        if envs < 1:
            raise InputError(f"envs is {envs}. Give 1 or more.")
        check_episodes(1, seed, 1)
        self.record = Record()
        if isinstance(env, str) or callable(env) or not hasattr(env, "spaces"):
            source = find_env(env, env_kwargs, adapters)
            env = source.open(envs, seed=seed, repeatable=True)
            self.record = source.record(env.spaces)
        self.env: Env = env
        self.record.spaces = spaces = env.spaces
        if actor is None:
            actor = RandomActor(spaces, seed)
        elif not isinstance(actor, Actor):
            actor = ScriptActor(actor, spaces, env_access_of(env))
        self.actor: Actor = Exploring(actor, explore, spaces) if explore else actor
        self.episodes: list[Episode] = []
        """The episodes that ended in the rows of the latest `collect` or `batches`."""
        self.successes: list[bool | None] = []
        """For each of those, the env's flag at its end."""
        self.on_step: Callable[[], None] = lambda: None
        self._seed = seed
        self._started = 0
        self._buffer = TrajectoryBuffer()
        self._playing: dict[int, Trajectory] = {}
        self._step: Step | None = None

    def collect(self, *, steps: int | None = None, episodes: int | None = None) -> GAILMem:
        """Return exactly `steps` rows, or exactly `episodes` whole episodes."""
        return GAILMem.join(list(self.batches(steps=steps, episodes=episodes)))

    def batches(
        self, *, steps: int | None = None, episodes: int | None = None, size: int | None = None
    ) -> Iterator[GAILMem]:
        """Collect as `collect` does, and yield `size` rows or `size` episodes at a time."""
        amount = episodes if steps is None else steps
        if amount is None or (steps is not None and episodes is not None):
            raise InputError("Give either steps or episodes, but not both.")
        if amount < 1 or (size is not None and size < 1):
            raise InputError("The number of steps or episodes, and the size, must be 1 or more.")
        self.episodes = []
        self.successes = []
        size = size or amount
        take = self._take_episodes if steps is None else self._take_steps
        return (GAILMem.of(take(min(size, amount - done))) for done in range(0, amount, size))

    def rollout(self, steps: int) -> Episodes:
        """As `collect`, for training, which edits nothing."""
        self.episodes = []
        self.successes = []
        return self._take_steps(steps)

    def start_at(self, step: Step, earlier: dict[int, tuple[int, float]]) -> None:
        """Take over an env in mid-episode, given each agent's steps and return so far."""
        self._observe(step)
        for agent, (steps, total_reward) in earlier.items():
            trajectory = self._playing[agent]
            trajectory.earlier_steps = steps
            trajectory.earlier_return = total_reward

    def close(self) -> None:
        self.env.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _take_steps(self, steps: int) -> Episodes:
        while self._buffer.complete_steps < steps:
            self._advance()
        return self._hand_out(self._buffer.oldest(steps))

    def _take_episodes(self, count: int) -> Episodes:
        # Waiting for those that started first, not those that end first, favours no length.
        parts: list[tuple[Trajectory, int]] = []
        looked_at = 0
        while len(parts) < count:
            trajectories = self._buffer.open
            if looked_at == len(trajectories) or trajectories[looked_at].end is None:
                self._advance()
                continue
            trajectory = trajectories[looked_at]
            looked_at += 1
            if trajectory.earlier_steps or not trajectory.rewards:  # It is not whole.
                self._buffer.drop(trajectory, len(trajectory.rewards))
            else:
                parts.append((trajectory, len(trajectory.rewards)))
        return self._hand_out(parts)

    def _hand_out(self, parts: list[tuple[Trajectory, int]]) -> Episodes:
        episodes = self._buffer.hand_out(parts, self.record)
        self.episodes += [
            Episode(t.earlier_return, t.earlier_steps, t.end == End.TIMEOUT, _known(t.seed))
            for t, _ in parts
            if t.end and not t.rewards
        ]
        self.successes += [t.success for t, _ in parts if t.end and not t.rewards]
        return episodes

    def _advance(self) -> None:
        self.on_step()
        if self._step is None:
            self._observe(self.env.reset(self._seed))
            return
        decisions = self._step.decisions
        spec = self.env.spaces.action
        rows = len(decisions.agents)
        if not rows:
            self._observe(self.env.step(np.zeros((0, spec.size), np.float32)))
            return
        choice = self.actor.decide(decisions)
        if spec.branches:
            masks = decisions.masks
            choice["action_masks"] = np.ones((rows, spec.choices), bool) if masks is None else masks
        first = self._buffer.choices.add(choice, rows)
        for number, agent in enumerate(decisions.agents, first):
            self._playing[agent].chosen.append(number)
        self._observe(self.env.step(choice.get("taken_actions", choice["actions"])))

    def _observe(self, step: Step) -> None:
        self._step = step
        trajectories = self._buffer
        for agent, observation, reward, timed_out, success, is_last in step.endings:
            if trajectory := self._playing.pop(agent, None):
                _check_finite(observation, reward)
                trajectory.seen.append(trajectories.observations.add(observation, 1))
                trajectory.rewards.append(reward)
                trajectory.end = End.TIMEOUT if timed_out else End.TERMINATED
                trajectory.success = success
                trajectory.final_known = is_last
                trajectories.complete_steps += 1
                if isinstance(self.actor, Policy):  # In Unity, this id never comes again.
                    self.actor.reset([agent])
        agents, observations, rewards, _ = step.decisions
        _check_finite(observations, sum(rewards))
        first = trajectories.observations.add(observations, len(agents))
        starting = []
        for i, agent in enumerate(agents):
            if trajectory := self._playing.get(agent):
                trajectory.rewards.append(rewards[i])
            else:
                trajectory = Trajectory(agent, self._started, step.seeds.get(agent, NO_SEED))
                self._playing[agent] = trajectory
                self._started = self._started + 1
                trajectories.open.append(trajectory)
                starting.append(agent)
            trajectory.seen.append(first + i)
        trajectories.complete_steps += len(agents) - len(starting)
        if starting:
            self.actor.reset(starting)


def check_episodes(episodes: int, seed: int, max_steps: int) -> None:
    """Check a request for episodes from `seed` on. Packs store seeds in 63 bits."""
    if min(episodes, max_steps) < 1:
        raise InputError("episodes and max_steps must be 1 or more.")
    if not 0 <= seed <= 2**63 - episodes:
        raise InputError(
            f"The seed is {seed}, for {episodes} episodes. Each episode's seed must be from 0 to "
            f"{2**63 - 1}."
        )


def _known(seed: int) -> int | None:
    return None if seed == NO_SEED else seed


def _check_finite(observations: Columns, reward: float) -> None:
    if not (math.isfinite(reward) and np.isfinite(observations["states"]).all()):
        where = "an observation" if math.isfinite(reward) else "a reward"
        raise RunError(
            f"The env returned NaN or infinity in {where}. Fix the env, or make it end the "
            "episode before that happens."
        )
