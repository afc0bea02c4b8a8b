"""A Gymnasium VectorEnv as a scene, in each of the three autoreset modes."""

import copy
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import (
    AsyncVectorEnv,
    AutoresetMode,
    SyncVectorEnv,
    VectorEnv,
    VectorObservationWrapper,
    VectorWrapper,
)

from GAIL.arrays import Array, Columns, take
from GAIL.envs.gym.group import as_picture, failures_reported, stacked_masks
from GAIL.envs.interface import Ending, Step, success_in
from GAIL.envs.scenes import AgentIds
from GAIL.envs.source import Opening
from GAIL.errors import InputError
from GAIL.spaces import Spaces
from GAIL.spaces.agents import EnvAccess


class VectorScene(AgentIds):
    """Only each copy's first episode takes a seed from here."""

    def __init__(
        self, env: VectorEnv[Any, Any, Any], ignore: tuple[str, ...], how: Opening, owned: bool
    ) -> None:
        super().__init__(how.seed, how.max_steps)
        self._env = env
        self._owned = owned
        self.spaces = Spaces.of(env.single_observation_space, env.single_action_space, ignore)
        self.agents = env.num_envs
        self.fps = float(env.metadata.get("render_fps") or 30)
        copies = getattr(env.unwrapped, "envs", None)
        spec = env.spec or (copies and copies[0].spec)
        self.step_limit: int | None = spec.max_episode_steps if spec else None
        # Gymnasium's own write the mode into metadata that all envs of a class share.
        mode = getattr(env.unwrapped, "autoreset_mode", env.metadata.get("autoreset_mode"))
        if mode not in [*AutoresetMode, *(known.value for known in AutoresetMode)]:
            raise InputError(
                f"The vector env's autoreset mode is {mode!r}, so it is unknown which rows cross a "
                "reset. Set its metadata['autoreset_mode'] to a gymnasium.vector.AutoresetMode."
            )
        self._mode = AutoresetMode(mode)
        if copies and self._mode == AutoresetMode.SAME_STEP:
            copies[:] = [x if isinstance(x, _KeepingLast) else _KeepingLast(x) for x in copies]
        self._is_standard = isinstance(env.unwrapped, SyncVectorEnv | AsyncVectorEnv)
        inner: Any = env.unwrapped
        self._ask_for_masks = getattr(env, "action_masks", None)
        if self._is_standard and all(inner.call("has_wrapper_attr", "action_masks")):
            self._ask_for_masks = partial(inner.call, "action_masks")
        self._all = list(range(env.num_envs))
        self._deciding = self._all
        self._actions = self.spaces.action.idle(env.num_envs, None)

    def reset(self, seed: int) -> Step:
        self._playing.clear()
        with failures_reported():
            self._raw, info = self._env.reset(seed=seed)
            info = _by_name(info)
            batch = self.spaces.observation.encode_stacked(self._raw)
            step = self._report(self._all, batch, np.zeros(self.agents), info, [])
        step.seeds = {agent: seed + i for i, agent in enumerate(step.decisions.agents)}
        return step

    def step(self, actions: Array) -> Step:
        self._actions[self._deciding] = actions  # A copy that is being reset ignores its own.
        spec = self.spaces.observation
        with failures_reported():
            self._raw, rewards, terminated, truncated, info = self._env.step(
                self.spaces.action.to_tree(self._actions)
            )
            info = _by_name(info)
            batch = spec.from_tree(self._raw)
            over = np.logical_or(terminated, truncated)
            ended, cut = over.nonzero()[0].tolist(), []
            if self.max_steps and self._is_standard:  # Others cannot reset one copy, and play on.
                cut = [i for i in self._all if self._is_due(i) and not over[i]]
            if not (ended or cut):
                return self._report(self._all, batch, rewards, info, [])
            endings = []
            for i in ended:
                if self._mode == AutoresetMode.SAME_STEP:
                    last, last_info = (
                        spec.encode(info["final_obs"][i]),
                        _by_name(info.get("final_info", {})),
                    )
                else:
                    last, last_info = take(batch, slice(i, i + 1)), info
                success = success_in(_info_of(last_info, i))
                endings += self._ended(i, last, rewards[i], not terminated[i], success)
            deciding = self._all
            if self._mode == AutoresetMode.NEXT_STEP:
                deciding = (~over).nonzero()[0].tolist()
            for i in cut:
                endings += self._ended(i, take(batch, slice(i, i + 1)), rewards[i], True)
            if anew := cut + ended if self._mode == AutoresetMode.DISABLED else cut:
                due = np.zeros(self.agents, bool)
                due[anew] = True
                self._raw, fresh = self._reset_some(due)
                batch = spec.from_tree(self._raw)
                info = _merged(info, _by_name(fresh), due)
            return self._report(deciding, batch, rewards, info, endings)

    def env_access(self, agent: int) -> EnvAccess:
        i: Any = self._key_of(agent)
        return EnvAccess(self._env, _part(self._raw, i), i)

    def render(self) -> Array | None:
        return as_picture(self._env, lambda: (self._env.render() or [None])[0])

    def close(self) -> None:
        if self._owned:
            self._env.close()

    def _reset_some(self, due: Array) -> tuple[Any, Any]:
        """NormalizeObservation refuses that, so then the wrappers are applied from here."""
        wrappers: list[Any] = []
        env: Any = self._env
        while isinstance(env, VectorWrapper):
            wrappers.insert(0, env)
            env = env.env
        if not any(isinstance(x, gymnasium.wrappers.vector.NormalizeObservation) for x in wrappers):
            return self._env.reset(options={"reset_mask": due})
        observations, info = env.reset(options={"reset_mask": due})
        for wrapper in wrappers:
            if isinstance(wrapper, VectorObservationWrapper):
                observations = wrapper.observations(observations)
        return observations, info

    def _report(
        self, deciding: list[int], batch: Columns, rewards: Any, info: Any, endings: list[Ending]
    ) -> Step:
        self._deciding = deciding
        if len(deciding) < self.agents:
            batch = take(batch, np.array(deciding, int))
            rewards = np.asarray(rewards)[deciding]
        masks = None
        if self.spaces.action.branches and deciding and self._ask_for_masks:
            every = self._ask_for_masks()
            masks = stacked_masks(self.spaces.action, [every[i] for i in deciding])
        elif self.spaces.action.branches and deciding and "action_mask" in info:
            found = [_info_of(info, i).get("action_mask") for i in deciding]
            masks = stacked_masks(self.spaces.action, found)
        return self._step(deciding, batch, np.asarray(rewards, float).tolist(), masks, endings)


class _KeepingLast(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Gymnasium resets before it hands over the last observation, which an env may overwrite."""

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        return (copy.deepcopy(result[0]), *result[1:]) if result[2] or result[3] else result


def _by_name(info: Any) -> dict[str, Any]:
    """Undo DictInfoToList, which gives a dict for each copy."""
    if isinstance(info, dict):
        return info
    infos = [one or {} for one in info]
    names = {name for one in infos for name in one}
    present = {f"_{name}": [name in one for one in infos] for name in names}
    return {name: [one.get(name) for one in infos] for name in names} | present


def _info_of(info: dict[str, Any], i: int) -> dict[str, Any]:
    """Beside each entry, `_NAME` says which copies have it."""
    names = info.keys() & {"action_mask", "is_success", "success"}
    return {k: info[k][i] for k in names if f"_{k}" not in info or info[f"_{k}"][i]}


def _merged(info: dict[str, Any], fresh: dict[str, Any], reset: Array) -> dict[str, Any]:
    if "action_mask" not in info | fresh:
        return {}
    infos = (_info_of(fresh if new else info, i) for i, new in enumerate(reset))
    return {"action_mask": [one.get("action_mask") for one in infos]}


def _part(stacked: Any, i: int) -> Any:
    if isinstance(stacked, dict):
        return {key: _part(x, i) for key, x in stacked.items()}
    is_tuple_space = isinstance(stacked, tuple) and not all(isinstance(x, str) for x in stacked)
    return tuple(_part(x, i) for x in stacked) if is_tuple_space else stacked[i]
