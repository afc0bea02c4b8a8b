"""One behavior's agents in a Unity scene, as an Env."""

from typing import Any

import numpy as np

from GAIL import mlagents_compat as mlagents
from GAIL.arrays import Array, take
from GAIL.envs.interface import Step
from GAIL.envs.scenes import AgentIds
from GAIL.envs.unity.options import UnityOptions
from GAIL.envs.unity.player import Player
from GAIL.errors import InputError, did_you_mean
from GAIL.policy.acting import load_policy
from GAIL.spaces import Spaces
from GAIL.spaces.agents import Decisions
from GAIL.spaces.fitting import check_policy_fits
from GAIL.spaces.unity import has_camera, unity_spaces
from GAIL.terminal import logger

log = logger(__name__)

_SURVEY_STEPS = 20
_SEARCH_STEPS = 200


class UnityScene(AgentIds):
    step_limit = None
    fps = 10.0
    """Unity's default: a decision every 5th of 50 physics steps a second."""

    def __init__(
        self, player: Player, options: UnityOptions, seed: int, max_steps: int | None
    ) -> None:
        super().__init__(seed, max_steps)
        self._player = player
        self._unity = player.unity
        self._options = options
        self._others: dict[str, Any] = {}
        self._action_tuple = mlagents.module("base_env").ActionTuple
        self._spaces: dict[str, Spaces] = {}
        with player.talking():
            alive = self._survey()
        self._behavior = self._resolve(options.behavior)
        self.spaces = self._spaces[self._behavior]
        self.agents = alive[self._behavior]
        if options.no_graphics and has_camera(self.spaces):
            log.warning("This behavior has a camera, and no_graphics leaves cameras blank.")
        for wanted, run in options.others.items():
            name = self._resolve(wanted)
            self._others[name] = policy = load_policy(run)
            check_policy_fits(policy.spaces, self._spaces[name], run, name)

    def reset(self, seed: int) -> Step:
        """Restart every episode. Unity takes a seed only when it starts."""
        self._playing.clear()
        for policy in self._others.values():
            policy.reset()
        with self._player.talking():
            self._unity.reset()
            return self._observe()

    def step(self, actions: Array) -> Step:
        with self._player.talking():
            self._act(self._behavior, actions)
            for name, policy in self._others.items():
                deciding, ended = self._unity.get_steps(name)
                policy.reset(ended.agent_id.tolist())
                if len(deciding) and name != self._behavior:
                    decisions = self._decisions(name, deciding, deciding.agent_id.tolist())
                    self._act(name, policy.decide(decisions)["actions"])
            self._unity.step()
            return self._observe()

    def render(self) -> Array | None:
        return None

    def close(self) -> None:
        self._player.close()

    def _survey(self) -> dict[str, int]:
        """Idle until the behaviors have shown up. Return each one's most agents alive at once."""
        wanted = [name for name in (self._options.behavior, *self._options.others) if name]
        alive: dict[str, set[int]] = {}
        most: dict[str, int] = {}
        self._unity.reset()
        for steps in range(_SEARCH_STEPS):
            for name, spec in self._unity.behavior_specs.items():
                deciding, ended = self._unity.get_steps(name)
                if name not in self._spaces:
                    present = deciding if len(deciding) else ended
                    self._spaces[name] = unity_spaces(spec, [batch[0] for batch in present.obs])
                alive[name] = alive.get(name, set()) - set(ended.agent_id) | set(deciding.agent_id)
                most[name] = max(most.get(name, 1), len(alive[name]))
            if steps >= _SURVEY_STEPS and most and all(map(self._matches, wanted)):
                break
            self._unity.step()
        return most

    def _matches(self, wanted: str | None) -> list[str]:
        return [name for name in self._spaces if wanted in (None, name, name.partition("?")[0])]

    def _resolve(self, wanted: str | None) -> str:
        matches = self._matches(wanted)
        known = sorted(self._spaces)
        if wanted is None and len(matches) > 1:
            taken = [name for other in self._options.others for name in self._matches(other)]
            matches = [name for name in matches if name not in taken]
        if len(matches) == 1:
            return matches[0]
        if not known:
            raise InputError("No agent asked for a decision. Give one a Decision Requester.")
        problem = "Several behaviors could be meant."
        if wanted and not matches:
            problem = f"The scene has no behavior {wanted!r}.{did_you_mean(wanted, known)}"
        raise InputError(
            f"{problem} It has: {', '.join(known)}. Choose one with --env-kwargs behavior=NAME."
        )

    def _act(self, name: str, actions: Array) -> None:
        if len(actions):
            first = len(self._spaces[name].action.branches)
            self._unity.set_actions(
                name, self._action_tuple(actions[:, first:], actions[:, :first])
            )

    def _decisions(self, name: str, deciding: Any, agents: list[int]) -> Decisions:
        spaces = self._spaces[name]
        if not agents:
            return Decisions([], spaces.observation.empty(0), [])
        masks = ~np.concatenate(deciding.action_mask, axis=1) if deciding.action_mask else None
        rewards = (deciding.reward + deciding.group_reward).tolist()
        return Decisions(agents, spaces.observation.from_tree(deciding.obs), rewards, masks)

    def _observe(self) -> Step:
        deciding, ended = self._unity.get_steps(self._behavior)
        endings = []
        last = self.spaces.observation.from_tree(ended.obs) if len(ended) else {}
        for i, theirs in enumerate(ended.agent_id.tolist()):
            reward = ended.reward[i] + ended.group_reward[i]
            endings += self._ended(
                theirs, take(last, slice(i, i + 1)), reward, ended.interrupted[i]
            )
        decisions = self._decisions(self._behavior, deciding, deciding.agent_id.tolist())
        return self._step(*decisions, endings)
