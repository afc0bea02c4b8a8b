"""Teaches the flow head's planner the agent's own best plans (compare Oh et al., 2018).

A few demonstrations show a few layouts. The agent's own play shows hundreds.
"""

import math

import numpy as np

from GAIL import recipe
from GAIL.arrays import Array, Columns, concatenate, take, under_prefix, with_prefix
from GAIL.learning.backend import (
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
from GAIL.learning.expert_rows import ExpertRows
from GAIL.learning.networks.optimizer import Adam
from GAIL.learning.updates import Batch, Update
from GAIL.policy.file import PolicyData
from GAIL.policy.heads.flow import flow_matching_loss
from GAIL.runs.checkpoints import Parts

_AT_ONCE = 32
"""Minibatches in one compiled call."""


class SelfImitation:
    """The encoder stays as cloned, so rows are kept as features."""

    def __init__(
        self, start: PolicyData, experts: ExpertRows, parts: Parts, compiler: Compiler
    ) -> None:
        self._experts = experts
        self._chunk = start.head.steps_ahead
        plan = under_prefix("plan/", start.weights)
        self._adam = Adam(
            {k: w for k, w in plan.items() if k[-1].isdigit()}, recipe.MAX_GRADIENT_NORM
        )
        self._state = parts.keep("planner", self._adam.initial)
        self._kept = parts.keep_growing("imitated")
        self._train = compiler(self._train_graph)

    def weights(self) -> Columns:
        return with_prefix("plan/", self._adam.weights(self._state["weights"]))

    def update(self, batch: Batch, advantages: Array, update: Update) -> dict[str, float]:
        self._keep_best(batch, advantages)
        if not (own := len(self._kept["x"])):
            return {}
        expert = self._expert_rows(update)
        theirs = len(self._experts.demos.kept)
        from_expert = round(recipe.CLONING_BATCH * max(theirs / (theirs + own), 0.25))
        counts = [(expert, from_expert), (self._kept, recipe.CLONING_BATCH - from_expert)]
        rate = single(recipe.CLONING_RATE / 2 * (1 - update.progress))
        measured = under_prefix("plan/", update.policy.weights)
        rng = update.rng
        for _ in range(math.ceil(len(advantages) / recipe.STEPS_PER_PLANNER_UPDATE / _AT_ONCE)):
            sides = [
                take(rows, rng.integers(len(rows["x"]), size=(_AT_ONCE, n))) for rows, n in counts
            ]
            x, chunks = (np.hstack([side[name] for side in sides]) for name in ("x", "chunks"))
            noise = rng.standard_normal((*chunks.shape[:2], chunks.shape[2] + 1), np.float32)
            state, metrics = self._train(self._state, measured, (x, chunks, noise), rate)
            self._state |= to_numpy(state)
        return {"planner_loss": float(metrics["loss"])}

    def _keep_best(self, batch: Batch, advantages: Array) -> None:
        """A chunk that runs past a termination repeats its last step, as the expert's do."""
        assert batch.ends is not None
        assert batch.rows.drafts
        assert batch.rows.outcomes
        x, drafts = batch.rows.drafts
        rows = np.arange(len(x))
        lasts = np.flatnonzero(batch.ends)
        last = lasts[lasts.searchsorted(rows)]
        whole = (rows + self._chunk - 1 <= last) | (batch.rows.outcomes.discounts[last] == 0)
        best = rows[whole & (advantages >= np.quantile(advantages, 1 - recipe.IMITATED_SHARE))]
        steps = np.minimum(best[:, None] + np.arange(self._chunk), last[best, None])
        new = {"x": x[best], "chunks": drafts[steps].reshape(-1, self._chunk * drafts.shape[1])}
        both = concatenate([dict(self._kept), new]) if self._kept else new
        self._kept |= take(both, slice(-recipe.IMITATED_ROWS, None))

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
