"""A trained policy, run by ONNX Runtime."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import onnxruntime

from GAIL.arrays import Array, Columns, concatenate, take
from GAIL.errors import InputError, MissingFileError, describe
from GAIL.files import PathLike, as_path, which_run
from GAIL.policy.file import PolicyData, read_policy
from GAIL.policy.graph import collecting_graph
from GAIL.policy.hands import NOISE
from GAIL.policy.likelihood import Likelihood, distribution_graph
from GAIL.spaces.agents import Decisions, Share
from GAIL.spaces.ignored_keys import keys_of
from GAIL.terminal import listed, logger

onnxruntime.disable_telemetry_events()

log = logger(__name__)


class Policy:
    """Maps observations to actions, one at a time with `act`, or for a Collector."""

    def __init__(
        self,
        data: PolicyData,
        deterministic: bool | None = None,
        seed: int | np.random.Generator | None = None,
        share: Share | None = None,
    ) -> None:
        self.data = data
        self.spaces = data.spaces
        self.deterministic = not data.sampled if deterministic is None else deterministic
        """It plays greedily. Unless the caller says, that is as its run chose."""
        self._rng = np.random.default_rng(
            0 if seed is None and deterministic is not False else seed
        )
        self._share = share
        self.tries_unmasked = False
        """Makes `decide` add a column `overruled`: true where a mask changed the action."""
        self.style_shift: int | None = None
        """Makes each agent play the style of its own number plus this, as in training."""
        self._style = 0
        self._skill = 1.0
        self._build(data)
        self.carried: dict[int, Array] = {}
        """For each agent in mid-episode, its memory, earlier frames and plan."""
        self._widths = {x.name: x.shape[-1] for x in self._session.get_inputs()}
        self._outputs = [x.name for x in self._session.get_outputs()]
        self._blank = np.zeros(data.carried_size, np.float32)
        branches = len(self.spaces.action.branches)
        self._units = np.append(np.ones(branches, np.float32), data.scaling.action_scale)

    @property
    def styles(self) -> tuple[str, ...]:
        return self.data.encoding.styles

    @property
    def style(self) -> str | None:
        """One of `styles`, at first the first. It can be set between any two steps."""
        return self.styles[self._style] if self.styles else None

    @style.setter
    def style(self, name: str | None) -> None:
        self._style = 0 if name is None else self.data.style_number(name)

    @property
    def skill(self) -> float:
        """From 0 to 1, the share of its best that a `humanlike` policy plays at. It can be set."""
        return self._skill

    @skill.setter
    def skill(self, skill: float) -> None:
        if skill != self._skill:
            self._build(self.data.at_skill(skill))
            self._skill = skill

    def act(
        self, observation: Any, deterministic: bool | None = None, action_mask: Any = None
    ) -> Any:
        """Return one action of the env's space for one raw observation."""
        batch = self.spaces.observation.encode(observation)
        mask = self._mask_in(observation) if action_mask is None else action_mask
        actions = self._acted(batch, None if mask is None else [mask], deterministic)
        return self.spaces.action.decode(actions)[0]

    def act_batch(
        self,
        observations: Any,
        action_masks: Any = None,
        starts: Any = None,
        deterministic: bool | None = None,
    ) -> Any:
        """Return an action for each of many envs, stacked as a vector env takes them.

        `observations` are a list, or stacked as a vector env gives them. Each place has its own
        memory, which is cleared where `starts` is true, or by `reset` with those places.
        """
        spec = self.spaces.observation
        if isinstance(observations, list):
            batch = concatenate([spec.empty(0), *map(spec.encode, observations)])
            if action_masks is None and observations and self._mask_in(observations[0]) is not None:
                action_masks = list(map(self._mask_in, observations))
        else:
            batch = spec.encode_stacked(observations)
            action_masks = self._mask_in(observations) if action_masks is None else action_masks
        count = len(batch["states"])
        if not count or any(x is not None and len(x) != count for x in (action_masks, starts)):
            raise InputError("Give one observation or more, and as many masks and starts, if any.")
        if starts is not None:
            self.reset(np.flatnonzero(starts).tolist())
        return self.spaces.action.to_tree(self._acted(batch, action_masks, deterministic))

    def predict(
        self,
        observation: Any,
        state: Array | None = None,
        episode_start: Any = None,
        deterministic: bool | None = None,
        action_masks: Any = None,
    ) -> tuple[Any, Array | None]:
        """Act on one observation or a stack, as Stable-Baselines3's models do.

        The state that it returns is its memory, if it has one. Without `state`, it keeps its own.
        """
        if state is not None:
            self.carried = dict(enumerate(state))
        if episode_start is not None:
            self.reset(np.flatnonzero(episode_start).tolist())
        if self.spaces.observation.is_stacked(observation):
            actions = self.act_batch(observation, action_masks, None, deterministic)
        else:
            actions = self.act(observation, deterministic, action_masks)
        carried = [self.carried[agent] for agent in sorted(self.carried)]
        return actions, np.stack(carried) if carried else None

    def probabilities(self, observation: Any, action_mask: Any = None) -> Any:
        """Return each choice's probability in sampled play, or a list with those of each branch.

        Like `log_prob`, it is about the step that `act` would take next, and changes no memory.
        """
        if not (branches := self._likelihood(observation, action_mask).probabilities()):
            raise InputError("This policy has only continuous actions. Use log_prob.")
        return branches if branches[1:] else branches[0]

    def log_prob(self, observation: Any, action: Any, action_mask: Any = None) -> float:
        """Return the log of an action's probability, or density, in sampled play."""
        row = np.ravel(self.spaces.action.encode(action))
        return self._likelihood(observation, action_mask).log_prob(row)

    def reset(self, agents: list[int] | None = None) -> None:
        """Call at an episode's start. It forgets its memory, and drops its plan."""
        for agent in list(self.carried) if agents is None else agents:
            self.carried.pop(agent, None)

    def decide(self, decisions: Decisions, deterministic: bool | None = None) -> Columns:
        """Return the action columns for a batch of agents."""
        spec = self.spaces.action
        agents = decisions.agents
        rows = len(agents)
        greedy = self.deterministic if deterministic is None else deterministic
        feed = {name: array for name, array in decisions.observations.items() if array.size}
        if spec.branches:
            masks = decisions.masks
            feed["masks"] = _ones(rows, spec.choices) if masks is None else masks.astype(np.float32)
            feed["gumbel"] = self._noise(self._rng.gumbel, agents, spec.choices, greedy)
        if spec.continuous:
            feed["normal"] = self._noise(self._rng.normal, agents, spec.continuous, greedy)
        for name, scale in self.data.head.noise_inputs(greedy).items():
            feed[name] = self._noise(self._rng.normal, agents, self._widths[name], False) * scale
        if NOISE in self._widths:
            feed[NOISE] = self._noise(self._rng.normal, agents, self._widths[NOISE], False)
        if self.styles:
            numbers = np.full(rows, self._style)
            if self.style_shift is not None:
                numbers = (np.array(agents) + self.style_shift) % len(self.styles)
            feed["style"] = numbers[:, None].astype(np.float32)
        if "escape" in self._widths:  # A policy that samples is never stuck for good.
            feed["escape"] = self._noise(self._rng.gumbel, agents, spec.choices, not greedy)
        if self._blank.size:
            feed["memory_in"] = np.array([self.carried.get(a, self._blank) for a in agents])
        columns = dict(zip(self._outputs, self._run(feed), strict=True))
        if self.tries_unmasked and decisions.masks is not None:
            unmasked = self._run(feed | {"masks": _ones(rows, spec.choices)})
            chosen = unmasked[self._outputs.index("actions")]
            columns["overruled"] = (chosen != columns["actions"]).any(axis=1)
        elif self.tries_unmasked:
            columns["overruled"] = np.zeros(rows, bool)
        probs = np.exp(columns["log_probs"]) / self._units
        columns["actorProbs"] = np.ones_like(probs) if greedy else probs
        if self._blank.size:
            carried = columns.pop("memory_out")
            self.carried.update(zip(agents, carried, strict=True))
        if self.styles:
            columns["style"] = feed["style"]
        if units := self.data.encoding.memory:
            columns["memory"] = feed["memory_in"][:, :units].copy()
            columns["next_memory"] = carried[:, :units].copy()
        return columns

    def _build(self, data: PolicyData) -> None:
        self._session = onnx_session(collecting_graph(data))
        self._quick = None  # Most steps follow an earlier plan, and need no planner.
        if data.head.carried_size(data.spaces.action, data.weights):
            self._quick = onnx_session(collecting_graph(data, plans=False))

    def _acted(self, batch: Columns, masks: Any, deterministic: bool | None) -> Array:
        self._check(batch, masks)
        count = len(batch["states"])
        if masks is not None:
            masks = np.stack([self.spaces.action.encode_mask(mask) for mask in masks])
        decisions = Decisions(list(range(count)), batch, [0.0] * count, masks)
        return self.decide(decisions, deterministic)["actions"]

    def _check(self, batch: Columns, masks: Any) -> None:
        if not np.isfinite(batch["states"]).all():
            raise InputError("The observation has NaN or infinity. Fix the env that produced it.")
        if masks is None and self.data.needs_masks:
            raise InputError(
                "This policy relies on the env's action masks, and plays worse without. Pass "
                'them, as in act(observation, action_mask=info["action_mask"]), or pass all ones.'
            )

    @cached_property
    def _distribution(self) -> Any:
        return onnx_session(distribution_graph(self.data))

    def _likelihood(self, observation: Any, mask: Any) -> Likelihood:
        spec = self.spaces.action
        mask = self._mask_in(observation) if mask is None else mask
        allowed = np.ones(spec.choices) if mask is None else spec.encode_mask(mask)
        feed = self.spaces.observation.encode(observation)
        self._check(feed, mask)
        feed["masks"] = np.array([allowed], np.float32)
        feed["style"] = np.array([[self._style]], np.float32)
        feed["memory_in"] = self.carried.get(0, self._blank)[None]
        feed = {x.name: feed[x.name] for x in self._distribution.get_inputs()}
        return Likelihood(self.data, self._distribution.run(["distribution"], feed)[0][0])

    def _mask_in(self, observation: Any) -> Any:
        """PettingZoo puts it there, and then it is no part of what the policy sees."""
        if not isinstance(observation, dict) or "action_mask" in dict(
            keys_of(self.spaces.observation.space)
        ):
            return None
        return observation.get("action_mask") if self.spaces.action.branches else None

    def _run(self, feed: Columns) -> list[Array]:
        if not self._quick:
            return self._outputs_of(self._session, feed)
        *outputs, followed = self._outputs_of(self._quick, feed)
        if len(due := np.flatnonzero(followed == 0)):
            planned = self._outputs_of(self._session, take(feed, due))
            for output, rows in zip(outputs, planned, strict=True):
                output[due] = rows
        return outputs

    def _outputs_of(self, session: Any, feed: Columns) -> list[Array]:
        # ONNX Runtime rounds a batch of one differently, which must not depend on the workers.
        if self._share and len(next(iter(feed.values()))) == 1:
            return [twice[:1] for twice in session.run(None, take(feed, np.zeros(2, int)))]
        return list(session.run(None, feed))

    def _noise(self, draw: Any, agents: list[int], width: int, zero: bool) -> Array:
        if zero:
            return np.zeros((len(agents), width), np.float32)
        if not self._share:
            return np.asarray(draw(size=(len(agents), width)), np.float32)
        # Drawing for all the run's envs makes each one's noise the same in any worker.
        first, size, total = self._share
        own = slice(first, first + size) if len(agents) == size else agents
        return np.asarray(draw(size=(total, width))[own], np.float32)


@lru_cache(maxsize=64)
def _ones(rows: int, width: int) -> Array:
    return np.ones((rows, width), np.float32)


def onnx_session(graph: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # It plans anew for each batch size, and Unity's vary.
    # A session lives for one round, too short for optimising its graph to pay.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def load_policy(
    run: PathLike,
    deterministic: bool | None = None,
    seed: int | None = None,
    *,
    style: str | None = None,
    skill: float = 1.0,
) -> Policy:
    """Load the policy of a run folder, or a policy file. This imports no TensorFlow.

    It plays as its run judged it, unless `deterministic` asks for greedy or sampled play.
    """
    path = as_path(run)
    file = path if path.is_file() else path / "policy.npz"
    if not file.is_file():
        fault = "holds no policy" if path.exists() else "does not exist"
        raise MissingFileError(f"{path} {fault}. {which_run(path)}")
    if file.suffix.lower() == ".onnx":
        raise InputError(f"{path} is an exported file. Here, give the folder of its run.")
    data = read_policy(file)
    try:
        policy = Policy(data, deterministic, seed)
    except Exception as error:  # ONNX Runtime's errors share no narrower class.
        raise InputError(
            f"{file} is damaged ({describe(error)}). Restore it from a copy, or resume the run."
        ) from error
    policy.style, policy.skill = style, skill
    return policy


def load_player(
    run: PathLike,
    deterministic: bool | None = None,
    seed: int | None = None,
    *,
    style: str | None = None,
    skill: float = 1.0,
) -> Policy:
    """As `load_policy`, for a command, whose user may not know that there is a style to choose."""
    policy = load_policy(run, deterministic, seed, style=style, skill=skill)
    if policy.styles and style is None:
        log.warning("%s plays as %s. Its styles are %s.", run, policy.style, listed(policy.styles))
    return policy
