"""Teaches the flow head's planner the agent's own successes (compare Oh et al., 2018).

A few demonstrations show a few layouts. The agent's own play shows hundreds.
"""

import math
from collections.abc import Iterator

import numpy as np

from GAIL import recipe
from GAIL.agents.backend import (
    OPS,
    Compiler,
    Metrics,
    Tensor,
    Tensors,
    repeat,
    single,
    tf,
    to_numpy,
)
from GAIL.agents.expert_rows import ExpertRows
from GAIL.agents.networks.optimizer import Adam
from GAIL.agents.ppo import PPO
from GAIL.agents.updates import Rewards, RolloutBatch, Update
from GAIL.arrays import Array, Columns, concatenate, take, under_prefix, with_prefix
from GAIL.data.episodes import Episodes
from GAIL.data.record import End
from GAIL.policy.file import PolicyData
from GAIL.policy.heads.flow import flow_matching_loss
from GAIL.state import Parts, State

_AT_ONCE = 32
"""Minibatches in one compiled call."""


class SelfImitation:
    """The encoder stays as cloned, so rows are kept as features."""

    def __init__(
        self, start: PolicyData, chunk: int, experts: ExpertRows, compiler: Compiler
    ) -> None:
        self._experts = experts
        self._chunk = chunk
        plan = under_prefix("plan/", start.weights)
        self._adam = Adam(
            {k: w for k, w in plan.items() if k[-1].isdigit()}, recipe.MAX_GRADIENT_NORM
        )
        self._state = State(self._adam.initial)
        self._kept = State()
        self._playing = State()
        self.parts: Parts = {
            "planner": self._state,
            "imitated": self._kept,
            "playing": self._playing,
        }
        self._longest = int(experts.demos.episodes.episode_lengths().max())
        self._train = compiler(self._train_graph)

    def weights(self) -> Columns:
        return with_prefix("plan/", self._adam.weights(self._state["weights"]))

    def update(self, rollout: Episodes, absorbing: Array, update: Update) -> dict[str, float]:
        """`absorbing` is positive for each row that ends an episode as the expert does."""
        if not (new := [self._in_chunks(x) for x in self._successes(rollout, absorbing)]):
            return {}
        kept = concatenate([dict(self._kept), *new] if self._kept else new)
        self._kept |= take(kept, slice(-recipe.IMITATED_ROWS, None))
        updates = recipe.UPDATES_PER_SUCCESSFUL_STEP * sum(len(rows["x"]) for rows in new)
        own = len(self._kept["x"])
        expert = self._expert_rows(update)
        theirs = len(self._experts.demos.kept)
        from_expert = round(recipe.CLONING_BATCH * max(theirs / (theirs + own), 0.25))
        counts = [(expert, from_expert), (self._kept, recipe.CLONING_BATCH - from_expert)]
        rate = single(recipe.CLONING_RATE * (1 - update.progress))
        measured = under_prefix("plan/", update.policy.weights)
        rng = update.rng
        for _ in range(math.ceil(updates / _AT_ONCE)):
            sides = [
                take(rows, rng.integers(len(rows["x"]), size=(_AT_ONCE, n))) for rows, n in counts
            ]
            x, chunks = (np.hstack([side[name] for side in sides]) for name in ("x", "chunks"))
            noise = rng.standard_normal((*chunks.shape[:2], chunks.shape[2] + 1), np.float32)
            state, metrics = self._train(dict(self._state), measured, (x, chunks, noise), rate)
            self._state |= to_numpy(state)
        return {"planner_loss": float(metrics["loss"])}

    def _successes(self, rollout: Episodes, absorbing: Array) -> Iterator[Columns]:
        """Yield the episodes that ended well, and no later than the expert's longest.

        Steps that moved nothing, such as those into a wall, are left out.
        """
        rows = rollout.columns()
        played = {"x": rows["features"], "drafts": rows["drafts"]}
        earlier = dict(self._playing)
        self._playing.clear()
        for at, end in zip(rollout.episode_slices(), rollout.endings()["ends"], strict=True):
            agent = f"{rows['agents'][at.start]}/"
            before = {name: earlier.pop(agent + name, x[:0]) for name, x in played.items()}
            episode = concatenate([before, take(played, at)])
            moved = np.append(np.diff(episode["x"], axis=0).any(axis=1), True)
            episode = take(episode, np.flatnonzero(moved)[: self._longest + 1])
            if end == End.CUT:
                self._playing |= with_prefix(agent, episode)
            elif absorbing[at.stop - 1] > 0 and len(episode["x"]) <= self._longest:
                yield episode

    def _in_chunks(self, episode: Columns) -> Columns:
        count = len(episode["x"])
        steps = np.minimum(np.arange(count)[:, None] + np.arange(self._chunk), count - 1)
        return {"x": episode["x"], "chunks": episode["drafts"][steps].reshape(count, -1)}

    def _expert_rows(self, update: Update) -> Columns:
        policy = update.policy
        rows, _, x, _ = self._experts.in_order(policy, update.rng)
        chunks = self._experts.demos.chunks(rows, self._chunk)
        values = chunks[:, :, len(policy.spaces.action.branches) :] - policy.scaling.action_centre
        return {"x": x, "chunks": (values / policy.scaling.action_scale).reshape(len(x), -1)}

    def _train_graph(
        self, state: Tensors, measured: Tensors, rows: list[Tensor], rate: Tensor
    ) -> tuple[Tensors, Metrics]:
        def step(state: Tensors, i: Tensor) -> tuple[Tensors, Metrics]:
            def loss(weights: Tensors) -> tuple[Tensor, Metrics]:
                value = flow_matching_loss(
                    OPS, measured | weights, *(tf.gather(x, i) for x in rows)
                )
                return value, {"loss": value}

            return self._adam.step(state, loss, rate)

        return repeat(step, state, _AT_ONCE)


class WithSelfImitation:
    """A learner of the flow head's corrections, while its planner learns the agent's successes."""

    def __init__(self, learner: PPO, planner: SelfImitation) -> None:
        self._learner = learner
        self._planner = planner
        self.parts: Parts = {**learner.parts, **planner.parts}

    def weights(self) -> Columns:
        return self._learner.weights() | self._planner.weights()

    def update(self, batch: RolloutBatch, rewards: Rewards, update: Update) -> dict[str, float]:
        metrics = self._learner.update(batch, rewards, update)
        endings = np.broadcast_to(rewards.expert_endings, len(rewards.rows))
        return metrics | self._planner.update(batch.episodes, endings, update)
