"""Gymnasium envs behind the per-agent interface."""

import dataclasses
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium
import numpy as np

from GAIL.arrays import Array
from GAIL.envs.gym.wrappers import flattened_parts
from GAIL.envs.interface import Ending, Step, Trace, success_in
from GAIL.errors import GailError, RunError, describe
from GAIL.spaces import ActionSpec, Spaces
from GAIL.spaces.agents import Decisions, EnvAccess, Share

GymEnv = gymnasium.Env[Any, Any]


class GymGroup:
    """Copies of one env, each of them one agent.

    Episodes take the seeds `seed`, `seed + 1` and so on, in the order in which they start. With a
    `share`, each copy has its own sequence instead, so that no episode depends on how the copies
    are divided among workers.
    """

    def __init__(
        self,
        make: Callable[[], GymEnv],
        count: int,
        share: Share | None = None,
        repeatable: bool = False,
        ignore: tuple[str, ...] = (),
    ) -> None:
        self.envs = [make() for _ in range(count)]
        spaces = Spaces.of(self.envs[0].observation_space, self.envs[0].action_space, ignore)
        self.spaces = dataclasses.replace(spaces, flattened=flattened_parts(self.envs[0]))
        self.agents = count
        self.fps = float(self.envs[0].metadata.get("render_fps") or 30)
        self._make = make
        self._share = share
        self._agents = list(range(share.first, share.first + count) if share else range(count))
        # A Box2D world carries traces of earlier episodes, so only a new one replays exactly.
        self._renew = repeatable and ".box2d." in type(self.envs[0].unwrapped).__module__
        self._asks_for_masks = self.envs[0].has_wrapper_attr("action_masks")
        self._seeds = [0] * count
        self._used = False
        self._raw: list[Any] = [None] * count
        self._playing = list(range(count))
        self._lengths = [0] * count
        self.plays_on: Callable[[int, int], bool] = lambda agent, length: True
        """Hears of each episode that ends. Where it says no, that copy rests until a reset."""

    @property
    def step_limit(self) -> int | None:
        env = self.envs[0]
        limits = []
        while isinstance(env, gymnasium.Wrapper):
            if isinstance(env, gymnasium.wrappers.TimeLimit):
                limits.append(env._max_episode_steps)
            env = env.env
        return min(limits, default=None)

    def reset(self, seed: int) -> Step:
        self._seeds = [seed + agent for agent in self._agents] if self._share else [seed]
        self._playing = list(range(len(self.envs)))
        step = self._advance(None)
        self._used = True
        return step

    def put_back(self, episodes: dict[int, Trace], on_step: Callable[[], None]) -> Step | None:
        """Play each copy's episode again so far. Return None as soon as one goes differently."""
        spec = self.spaces.observation
        infos = []
        batch = spec.empty(len(self.envs))
        self._seeds = [episodes[agent].seed for agent in self._agents]
        with failures_reported():
            for i, agent in enumerate(self._agents):
                on_step()
                seed = self._next_seed(i)
                observation, info = self.envs[i].reset(seed=seed)
                if not episodes[agent].starts_with(spec.encode(observation)):
                    return None
                for action in self.spaces.action.decode(episodes[agent].actions):
                    on_step()
                    observation, _, terminated, truncated, info = self.envs[i].step(action)
                    if terminated or truncated:
                        return None
                spec.write(batch, i, observation)
                self._raw[i] = observation
                infos.append(info)
            masks = self._masks(infos)
        seeds = {agent: episodes[agent].seed for agent in self._agents}
        return Step(Decisions(self._agents, batch, [0.0] * len(infos), masks), [], seeds)

    def env_access(self, agent: int) -> EnvAccess:
        i = agent - self._agents[0]
        return EnvAccess(self.envs[i], self._raw[i])

    def step(self, actions: Array) -> Step:
        return self._advance(self.spaces.action.decode(actions))

    def render(self) -> Array | None:
        return render_frame(self.envs[0])

    def close(self) -> None:
        while self.envs:
            self.envs.pop().close()

    def _advance(self, actions: list[Any] | None) -> Step:
        spec = self.spaces.observation
        batch = spec.empty(len(self._playing))
        playing: list[int] = []
        rewards = []
        infos = []
        endings: list[Ending] = []
        seeds: dict[int, int] = {}
        with failures_reported():
            for row, i in enumerate(self._playing):
                if actions is not None:
                    observation, reward, terminated, truncated, info = self.envs[i].step(
                        actions[row]
                    )
                    reward = reward if isinstance(reward, float) else np.asarray(reward).item()
                    self._lengths[i] += 1
                    if terminated or truncated:
                        agent = self._agents[i]
                        last = spec.empty(1)
                        spec.write(last, 0, observation)
                        endings.append(
                            Ending(agent, last, float(reward), not terminated, success_in(info))
                        )
                        if not self.plays_on(agent, self._lengths[i]):
                            continue
                if actions is None or terminated or truncated:
                    seeds[self._agents[i]] = seed = self._next_seed(i)
                    observation, info = self.envs[i].reset(seed=seed)
                    reward = self._lengths[i] = 0
                    if actions is None:
                        spec.encode(observation)  # Checks the shape, once.
                spec.write(batch, len(playing), observation)
                self._raw[i] = observation
                playing.append(i)
                rewards.append(float(reward))
                infos.append(info)
            if len(playing) < len(self._playing):
                batch = {name: column[: len(playing)] for name, column in batch.items()}
                self._playing = playing
            masks = self._masks(infos)
        agents = [self._agents[i] for i in playing]
        return Step(Decisions(agents, batch, rewards, masks), endings, seeds)

    def _next_seed(self, i: int) -> int:
        if self._renew and self._used:
            self.envs[i].close()
            self.envs[i] = self._make()
        at, stride = (i, self._share.total) if self._share else (0, 1)
        self._seeds[at] += stride
        return self._seeds[at] - stride

    def _masks(self, infos: list[dict[str, Any]]) -> Array | None:
        if not self.spaces.action.branches:
            return None
        if self._asks_for_masks:
            found = [self.envs[i].get_wrapper_attr("action_masks") for i in self._playing]
            found = [mask() if callable(mask) else mask for mask in found]
        else:
            found = [info.get("action_mask") for info in infos]
        return stacked_masks(self.spaces.action, found)


def stacked_masks(spec: ActionSpec, found: list[Any]) -> Array | None:
    if all(mask is None for mask in found):
        return None
    anything = np.ones(spec.choices, bool)
    return np.stack([anything if mask is None else spec.encode_mask(mask) for mask in found])


def render_frame(env: GymEnv) -> Array | None:
    return as_picture(env, env.render)


def as_picture(env: Any, render: Callable[[], Any]) -> Array | None:
    """Return the env's picture as [height, width, 3], or None if it offers none."""
    if getattr(env, "render_mode", None) != "rgb_array":
        return None
    try:
        frame = render()
    except Exception as error:
        raise RunError(
            f"The env cannot draw itself ({describe(error)}). Classic tasks need pygame-ce. "
            "MuJoCo needs a display, or on Linux the libosmesa6 package."
        ) from error
    if frame is None:
        return None
    pixels = np.asarray(frame)
    if pixels.dtype.kind == "f" and pixels.max() <= 1:
        pixels = np.rint(255 * pixels)
    return pixels.astype(np.uint8, copy=False)


@contextmanager
def failures_reported() -> Iterator[None]:
    """Describe an exception from the user's env, with the place that raised it."""
    try:
        yield
    except GailError:
        raise
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise RunError(
            f"The env failed with {describe(error)} ({frame.filename}, line {frame.lineno}). Fix "
            "the env, which must follow its interface and return observations that fit its space."
        ) from error
