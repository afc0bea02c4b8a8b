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
TRUSTED_FLOOR = 0.5
TRUSTED_CHOICES = 300
TRUSTED_VALUES = 5000
"""With this many rows to clone, more of the loss stays, to hold off a late drift. Fewer rows earn
their part of that. A cloned choice stops pulling once it is right, so it is trusted sooner."""


class CloningTerm:
    def __init__(self, setup: Setup) -> None:
        self._config, _, self._actor, self._experts, *_ = setup

    def draw(self, batches: int, lesson: Lesson) -> tuple[Transitions, Array] | None:
        config = self._config
        if not (self._experts and self._experts.demos.has_actions and config.bc_weight):
            return None
        trusted = TRUSTED_VALUES if self._actor.spec.continuous else TRUSTED_CHOICES
        floor = max(CLONING_FLOOR, TRUSTED_FLOOR * min(len(self._experts.demos.kept) / trusted, 1))
        weight = config.bc_weight * max(0.5 ** (lesson.steps.start / config.bc_half_life), floor)
        return self._experts.sample(batches * EXPERT_ROWS, lesson.rng, for_cloning=True), single(
            weight
        )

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
