"""Lets the planner go on learning, from the agent's episodes that went as the expert's do.

A few demonstrations show a few layouts. The agent's own successes show hundreds.
"""

import math
from collections.abc import Iterator

import numpy as np

from GAIL.arrays import Array, Columns, concatenate, take, under_prefix, with_prefix
from GAIL.data.memory import GAILMem
from GAIL.data.record import End
from GAIL.learning.backend import Metrics, Tensor, Tensors, repeat, single, tf, to_numpy
from GAIL.learning.networks.actor import MAX_GRADIENT_NORM
from GAIL.learning.networks.optimizer import Adam
from GAIL.learning.rewards.endings import Endings
from GAIL.learning.setup import Setup
from GAIL.learning.streams import Stream
from GAIL.policy.file import PolicyData
from GAIL.policy.heads.flow import FlowHead, planning_loss

NEAR_ENOUGH = 0.25
FOLLOWED = 5
"""An episode may be mostly loops, so it is followed for this many times the expert's longest."""
SHORTEST_LOOP = 8
LONGEST_LOOP = 1024
MOST_VALUES = 2**22
MOST_ROWS = 40_000
"""The latest rows are kept, within both limits."""
EXPERT_SHARE = 0.15
"""Of a minibatch, at least."""
BATCH = 128
STEPS_PER_UPDATE = 6
MOST_UPDATES = 20_000
"""In a whole run. Where its end is not known, the pace is set as if it were near."""
UPDATES_AT_ONCE = 32
RATE = 2e-3
LEAST_GROWTH = 0.25
"""It begins once its rows are this share of the expert's."""
GOOD_ENOUGH = 0.75
"""Where no termination vouches for an arrival, a clone that arrives this often is left alone."""
NARROWEST = 0.5
"""The plans' noise falls to this share if all episodes arrive. Failures need it, to try anew."""


class Practice:
    """The encoder stays as cloned, so rows are kept as features."""

    @classmethod
    def of(cls, setup: Setup) -> "Practice | None":
        experts = setup.experts
        if not (experts and experts.demos.has_actions and setup.config.bc_weight):
            return None
        return (
            cls(setup) if isinstance(setup.actor.head, FlowHead) and experts.goal.exists else None
        )

    def __init__(self, setup: Setup) -> None:
        assert setup.experts
        self._config, _, self._actor, _, parts, self._schedule, _ = setup
        self._experts = setup.experts
        self._chunk = setup.actor.head.steps_ahead
        self._endings = Endings(setup, "practice_endings")
        self._playing = parts.keep_growing("practice_playing")
        self._kept = parts.keep_growing("practice_rows")
        self._counts = parts.keep("practice_counts", {"ended": np.zeros(1), "arrived": np.zeros(1)})
        plan = under_prefix("plan/", self._actor.fixed)
        self._adam = Adam({k: w for k, w in plan.items() if k[-1].isdigit()}, MAX_GRADIENT_NORM)
        self._state = parts.keep("practice", self._adam.initial)
        self._update = setup.compiler(self._update_graph)

    def learn(self, rollout: GAILMem, policy: PolicyData, steps: range) -> dict[str, float]:
        self._endings.watch(rollout, steps)
        rng = Stream.PRACTICE.of(self._config.seed, steps.start)
        expert = self._expert_rows(policy, rng)
        self._take_in(rollout, _usual_step(expert["x"]))
        own = len(self._kept.get("x", ()))
        theirs = len(self._experts.demos.kept)
        if own < LEAST_GROWTH * theirs or not self.is_needed():
            return {"practised_rows": own}
        from_expert = round(BATCH * max(EXPERT_SHARE, theirs / (theirs + own)))
        progress = self._schedule.progress(steps.start)
        rate = single(RATE * (1 - progress))
        pace = MOST_UPDATES / self._schedule.length(steps.start)
        updates = len(rollout) * min(1 / STEPS_PER_UPDATE, pace)
        for _ in range(math.ceil(updates / UPDATES_AT_ONCE)):
            sides = _drawn(expert, from_expert, rng), _drawn(self._kept, BATCH - from_expert, rng)
            x, chunks = (np.hstack([side[name] for side in sides]) for name in ("x", "chunks"))
            noise = rng.standard_normal((*chunks.shape[:2], chunks.shape[2] + 1), np.float32)
            self._state |= to_numpy(self._update(self._state, x, chunks, noise, rate)[0])
        self._actor.fixed |= with_prefix("plan/", self._adam.weights(self._state["weights"]))
        spread = 1 - (1 - NARROWEST) * (progress * self._arriving)
        self._actor.fixed["plan/spread"] = np.full(1, spread, np.float32)
        return {"practised_rows": own}

    @property
    def _arriving(self) -> float:
        return float(self._counts["arrived"][0] / max(self._counts["ended"][0], 1))

    def is_needed(self) -> bool:
        """Episodes that only came near the goal would drag a good clone down."""
        begun = self._state["t"] > 0
        return bool(begun or self._experts.goal.terminates or self._arriving < GOOD_ENOUGH)

    def _take_in(self, rollout: GAILMem, usual_step: float) -> None:
        yardstick = self._experts.yardstick
        kept = [dict(self._kept)] if self._kept else []
        arrivals = list(self._arrivals(rollout))
        self._counts["arrived"] = self._counts["arrived"] + len(arrivals)
        self._counts["ended"] = self._counts["ended"] + np.sum(rollout.endings()["ends"] != End.CUT)
        for episode in arrivals:
            direct = take(episode, without_loops(episode["x"], usual_step))
            if yardstick.shortest <= len(direct["x"]) <= yardstick.longest:
                kept.append(self._in_chunks(direct))
        if kept:
            most = min(MOST_ROWS, MOST_VALUES // kept[0]["x"].shape[1])
            self._kept |= take(concatenate(kept), slice(-most, None))

    def _arrivals(self, rollout: GAILMem) -> Iterator[Columns]:
        """Yield the episodes that are over and got to the goal, up to where they did."""
        yardstick = self._experts.yardstick
        terminates = self._experts.goal.terminates
        rows = rollout.columns()
        ends = rollout.endings()["ends"]
        ended_well = self._endings.nearness(yardstick.lasts(rollout)) > NEAR_ENOUGH
        ended_well &= ends == End.TERMINATED
        played = {"x": rows["features"], "drafts": rows["drafts"]}
        if not terminates:
            played["near"] = self._endings.nearness(yardstick.shrunk(rollout.observations()))
        followed = int(FOLLOWED * yardstick.longest)
        agents = set(rows["agents"].tolist())
        for key in [key for key in self._playing if int(key.partition("/")[0]) not in agents]:
            del self._playing[key]
        for i, at in enumerate(rollout.episode_slices()):
            agent = f"{rows['agents'][at.start]}/"
            earlier = under_prefix(agent, self._playing)
            episode = concatenate([earlier, take(played, at)]) if earlier else take(played, at)
            episode = take(_moving(episode), slice(followed))
            for name in earlier:
                del self._playing[agent + name]
            if ends[i] == End.CUT:
                self._playing |= with_prefix(agent, episode)
            elif terminates and ended_well[i] and len(episode["x"]) < followed:
                yield episode
            elif not terminates and episode["near"].max() > NEAR_ENOUGH:
                # The expert stopped recording there, and the agent had to play on.
                yield take(episode, slice(episode["near"].argmax() + 1))

    def _in_chunks(self, episode: Columns) -> Columns:
        x = episode["x"]
        steps = np.minimum(np.arange(len(x))[:, None] + np.arange(self._chunk), len(x) - 1)
        return {"x": x, "chunks": episode["drafts"][steps].reshape(len(x), -1)}

    def _expert_rows(self, policy: PolicyData, rng: np.random.Generator) -> Columns:
        rows, _, x, _ = self._experts.in_order(policy, rng)
        scaling = policy.scaling
        values = self._experts.demos.chunks(rows, self._chunk)[
            :, :, len(self._actor.spec.branches) :
        ]
        chunks = (values - scaling.action_centre) / scaling.action_scale
        return {"x": x, "chunks": chunks.reshape(len(x), -1)}

    def _update_graph(
        self, state: Tensors, x: Tensor, chunks: Tensor, noise: Tensor, rate: Tensor
    ) -> tuple[Tensors, Metrics]:
        measured = under_prefix("plan/", self._actor.fixed)

        def step(state: Tensors, i: Tensor) -> tuple[Tensors, Metrics]:
            def loss(weights: Tensors) -> tuple[Tensor, Metrics]:
                batch = (tf.gather(part, i) for part in (x, chunks, noise))
                return planning_loss(tf, measured | weights, *batch), {}

            return self._adam.step(state, loss, rate)

        return repeat(step, state, UPDATES_AT_ONCE)


def _moving(episode: Columns) -> Columns:
    """Leave out the steps that moved nothing, such as those into a wall."""
    return take(episode, np.append((episode["x"][1:] != episode["x"][:-1]).any(axis=1), True))


def _usual_step(x: Array) -> float:
    return float(np.median(np.linalg.norm(np.diff(x, axis=0), axis=1))) if len(x) > 1 else 0.0


def without_loops(x: Array, near: float) -> Array:
    """Return the rows that remain when each return to `near` an earlier state is cut out."""
    rows = []
    at = 0
    while at < len(x):
        later = x[at + SHORTEST_LOOP : at + LONGEST_LOOP]
        again = np.flatnonzero(np.linalg.norm(later - x[at], axis=1) < near)
        at += SHORTEST_LOOP + again[-1] if len(again) else 0
        rows.append(at)
        at += 1
    return np.array(rows)


def _drawn(rows: Columns, count: int, rng: np.random.Generator) -> Columns:
    return take(rows, rng.integers(len(rows["x"]), size=(UPDATES_AT_ONCE, count)))
