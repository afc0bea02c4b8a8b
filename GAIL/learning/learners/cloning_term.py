"""The expert's part of a mixed minibatch."""

from GAIL.arrays import Array
from GAIL.data.transitions import Transitions
from GAIL.learning.backend import Metrics, Tensor, Tensors, gather_seen, single, tf
from GAIL.learning.learners.side_loss import Loss
from GAIL.learning.lessons import Lesson
from GAIL.learning.setup import Setup
from GAIL.policy.file import Scaling

EXPERT_ROWS = 64
"""Expert rows in each of a learner's minibatches."""
CLONING_FLOOR = 0.03
"""The share of its weight that the cloning loss keeps for good."""
DISCRETE_FLOOR = 0.5
TRUSTED_ROWS = 300
"""A cloned choice stops pulling once it is right. So with only choices, and this many rows to
clone, more of the loss stays to hold off a late drift. Fewer rows earn their part of that."""


class CloningTerm:
    def __init__(self, setup: Setup) -> None:
        self._config, _, self._actor, self._experts, _ = setup

    def draw(self, batches: int, lesson: Lesson) -> tuple[Transitions, Array] | None:
        config = self._config
        if not (self._experts and self._experts.demos.has_actions and config.bc_weight):
            return None
        floor = CLONING_FLOOR
        if not self._actor.spec.continuous:
            floor = max(
                floor, DISCRETE_FLOOR * min(len(self._experts.demos.kept) / TRUSTED_ROWS, 1)
            )
        weight = config.bc_weight * max(0.5 ** (lesson.steps.start / config.bc_half_life), floor)
        return self._experts.sample(batches * EXPERT_ROWS, lesson.rng, in_runs=True), single(weight)

    def on(self, scaling: Scaling, drawn: tuple[Transitions, Tensor] | None) -> Loss:
        if drawn is None:
            return lambda weights, i: (0.0, {"bc_loss": 0.0})
        actor = self._actor
        rows = actor.prepare(scaling, drawn[0])

        def loss(weights: Tensors, i: Tensor) -> tuple[Tensor, Metrics]:
            at = i * EXPERT_ROWS + tf.range(EXPERT_ROWS)
            seen = gather_seen(rows.seen, at)
            x = actor.features(weights, scaling, seen)
            policy = actor.distribution(actor.head.unfitted(weights), x, seen)
            value = -tf.reduce_mean(policy.log_prob(tf.gather(rows.samples, at)))
            return drawn[1] * value, {"bc_loss": value}

        return loss
