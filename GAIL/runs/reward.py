"""A run's learned reward, for use outside its training. This imports no TensorFlow."""

import copy
import dataclasses
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from GAIL import recipe
from GAIL.arrays import Array, Columns, under_prefix
from GAIL.data.memory import GAILMem
from GAIL.errors import InputError
from GAIL.evaluation.events import NONE
from GAIL.evaluation.summaries import watched_values
from GAIL.files import PathLike
from GAIL.policy.acting import Policy, load_policy, onnx_session
from GAIL.policy.graph import features_graph
from GAIL.policy.layers import classifier_logits
from GAIL.policy.timing import Timing
from GAIL.runs.checkpoints import read_latest_checkpoint
from GAIL.runs.folder import RunFolder
from GAIL.runs.migration import migrated_state
from GAIL.runs.old_endings import NearestEnding
from GAIL.spaces import Spaces
from GAIL.spaces.agents import Decisions
from GAIL.spaces.fitting import check_policy_fits

NEAR = 0.3
"""A continuous action this far from the policy's, in the network's units, costs log 2."""
ENDING_GAIN = 4.0
ENDINGS = (-4.0, 1.0)
"""Each step after a termination earns its margin times the gain, within these: less than poor play,
or more than the expert's rows."""


class Reward:
    """The discriminator's logit, less how far the action is from the run's policy's, plus events.

    A finished discriminator knows only how the expert differs from that policy, which is hardly
    at all. The second term gives back what the two have in common, as in AIRL (Fu et al., 2018).
    """

    def __init__(self, folder: RunFolder, policy: Policy, state: Columns) -> None:
        config = folder.read_config()
        # What the policy means to do at each step, whatever it would hold.
        meaning = dataclasses.replace(policy.data, needs_masks=False, timing=Timing())
        self._policy = Policy(meaning, True)
        self._policy.style = policy.style
        self._style = policy.data.style_number(policy.style) if policy.style else 0
        self._gamma = config.tuned.gamma
        # The policy that was handed over may be an earlier one, with another encoder.
        seeing = dataclasses.replace(policy.data, weights=under_prefix("average/", state))
        self._session = onnx_session(features_graph(seeing))
        self._blank = np.zeros(seeing.encoding.carried_size(seeing.spaces), np.float32)
        self._weights = under_prefix("discriminator/weights/", state)
        self._sees_actions = len(self._weights["w0"]) > seeing.encoder.size
        self._weights["w0"] *= state["discriminator/t"] > 0  # Untrained, it has no opinion.
        judges = folder.read_judges()
        self._outcomes = judges[self._style].outcomes if judges else None
        self._before: Array | None = None
        self._nearest = None
        if self._outcomes:
            self._worth = self._outcomes.worth(self._outcomes.random.rates)
        elif "ending_classifier/t" in state:  # Version 0.3's.
            self._endings = under_prefix("ending_classifier/weights/", state)
            self._endings["w0"] *= state["ending_classifier/t"] > 0
            self._log_ratio = float(state["endings/log_ratio"])
        else:
            demos = GAILMem()
            demos.loadMemFile(folder.demos)
            self._nearest = NearestEnding(demos, policy.spaces)
        self.carried: dict[int, Array] = {}

    def __call__(self, observation: Any, action: Any, action_mask: Any = None) -> float:
        """Return the reward for taking this action here. Call it once for each step, in order."""
        spaces = self._policy.spaces
        spec = spaces.action
        row = spec.encode(action)
        own = spec.encode(self._policy.act(observation, action_mask=action_mask))
        first = len(spec.branches)
        misses = (row - own)[first:] / self._policy.data.scaling.action_scale / NEAR
        cost = np.sum(row[:first] != own[:first]) + (
            np.log1p(np.mean(misses**2)) if misses.size else 0
        )
        decisions = Decisions([0], spaces.observation.encode(observation), [0.0])
        return float(self.logits(decisions, row[None])[0] - cost) + self._event_before(decisions)

    def ending(self, last_observation: Any) -> float:
        """Return what to add where an episode terminates. A time-out earns nothing."""
        spaces = self._policy.spaces
        decisions = Decisions([0], spaces.observation.encode(last_observation), [0.0])
        if self._outcomes:
            value = self._worth.of_endings(self._outcomes.nearness(decisions.observations, spaces))
            each = np.interp(value[0] / recipe.MARGIN_LIMIT, (-1, 1), ENDINGS)
            return float(each) / (1 - self._gamma) + self._event_before(decisions)
        if self._nearest:
            nearness = self._nearest.nearness(decisions.observations)
            return float(np.interp(nearness, (0, 1), ENDINGS)) / (1 - self._gamma)
        x = self._inputs(decisions, spaces.action.encode(self._policy.act(last_observation))[None])
        margin = (
            classifier_logits(self._endings, x[:, : len(self._endings["w0"])])[0] + self._log_ratio
        )
        return float(np.clip(ENDING_GAIN * margin, *ENDINGS)) / (1 - self._gamma)

    def reset(self) -> None:
        """Call at an episode's start."""
        self._policy.reset()
        self.carried.clear()
        self._before = None

    def logits(self, decisions: Decisions, actions: Array) -> Array:
        """Return the discriminator's own opinion of action rows."""
        return classifier_logits(self._weights, self._inputs(decisions, actions))

    def _event_before(self, decisions: Decisions) -> float:
        """An event shows only in the next observation, so it is paid a step late."""
        if not (self._outcomes and self._outcomes.events):
            return 0.0
        before = self._before
        self._before = now = watched_values(decisions.observations, self._policy.spaces)
        kind = NONE if before is None else self._outcomes.kinds(before, now)[0]
        return 0.0 if kind == NONE else float(self._worth.events[kind] ** 2)

    def _inputs(self, decisions: Decisions, actions: Array) -> Array:
        feed = {name: array for name, array in decisions.observations.items() if array.size}
        if self._policy.styles:
            feed["style"] = np.full((len(actions), 1), self._style, np.float32)
        if self._blank.size:
            feed["memory_in"] = np.stack(
                [self.carried.get(a, self._blank) for a in decisions.agents]
            )
        x, *carried = self._session.run(None, feed)
        if carried:
            self.carried.update(zip(decisions.agents, carried[0], strict=True))
        if self._sees_actions:
            spec = self._policy.spaces.action
            scaling = self._policy.data.scaling
            chosen = zip(spec.indices(actions).T, spec.branches, strict=True)
            values = (
                actions[:, len(spec.branches) :] - scaling.action_centre
            ) / scaling.action_scale
            x = np.hstack([x, *(index[:, None] == np.arange(n) for index, n in chosen), values])
        return np.asarray(x)


def load_reward(run: PathLike, style: str | None = None) -> Reward:
    """Load the reward that a run learned. Each env needs one of its own."""
    policy = load_policy(run, deterministic=True, style=style)
    folder = RunFolder(Path(run))
    checkpoint = read_latest_checkpoint(folder.checkpoints)
    state = migrated_state(checkpoint, folder.read_config()) if checkpoint else {}
    if "discriminator/t" not in state:
        raise InputError(
            f"{run} holds no discriminator. Give a run that learned from demonstrations with "
            "--algo ppo or dac, and that still has its checkpoints/."
        )
    return Reward(folder, policy, state)


class LearnedReward(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Pays a run's reward in place of the env's, which goes into `info["env_reward"]`."""

    def __init__(self, env: gymnasium.Env[Any, Any], run: PathLike) -> None:
        super().__init__(env)
        self._reward = load_reward(run)
        ignore = RunFolder(Path(run)).read_config().ignore
        spaces = Spaces.of(env.observation_space, env.action_space, ignore)
        check_policy_fits(load_policy(run).spaces, spaces, run, env)

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        self._reward.reset()
        observation, info = self.env.reset(**arguments)
        self._note(observation, info)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        before, mask = self._before
        reward = self._reward(before, action, mask)
        observation, env_reward, terminated, truncated, info = self.env.step(action)
        self._note(observation, info)
        reward += self._reward.ending(observation) if terminated else 0
        return observation, reward, terminated, truncated, info | {"env_reward": env_reward}

    def _note(self, observation: Any, info: dict[str, Any]) -> None:
        mask = info.get("action_mask")
        if self.has_wrapper_attr("action_masks"):
            mask = self.get_wrapper_attr("action_masks")
        self._before = copy.deepcopy((observation, mask() if callable(mask) else mask))
