"""A head's output as learners use it, in TensorFlow."""

import math
from typing import Any

from GAIL import recipe
from GAIL.arrays import Tensor
from GAIL.spaces import ActionSpec

MASKED_LOGIT = -1e9
_HALF_LOG_TAU = 0.5 * math.log(2 * math.pi)


class Distribution:
    """A batch of distributions over samples: branch indices, then values in the network's units."""

    def __init__(
        self,
        tf: Any,
        spec: ActionSpec,
        output: Tensor,
        masks: Tensor,
        mean: Tensor,
        log_std: Tensor,
        unit: Tensor = None,
    ) -> None:
        self._tf = tf
        self._spec = spec
        self._own_log_std = log_std
        self._unit = 1.0 if unit is None else unit
        self._log_std = log_std if unit is None else log_std + tf.math.log(unit)
        self.mean = mean
        self._branches = []
        if spec.branches:
            logits = output[:, : spec.choices] + (1 - masks) * MASKED_LOGIT
            self._branches = [tf.nn.log_softmax(x) for x in tf.split(logits, spec.branches, axis=1)]

    def log_prob(self, samples: Tensor) -> Tensor:
        """Return [N], for samples [N, action size]."""
        tf = self._tf
        total = self.discrete_log_prob(samples)
        if self._spec.continuous:
            z = self._errors(samples) * tf.exp(-self._log_std)
            total += tf.reduce_sum(-0.5 * tf.square(z) - self._log_std - _HALF_LOG_TAU, axis=1)
        return total

    def cloning_loss(self, samples: Tensor, previous: Tensor, inertia: float) -> Tensor:
        """Return the mean negative log-likelihood of a player who follows this policy with inertia.

        With inertia ρ, they hold each key with probability ρ and else choose anew, and their
        values are ρ previous + (1 - ρ) mean. So the policy learns what they meant to do.

        The std is the one with which exploration starts. A few rows would shrink the learned one.
        """
        tf = self._tf
        errors = self._errors(samples) - inertia * self._errors(previous)
        z = errors / (self._unit * math.exp(recipe.LOG_STD[0]) * (1 - inertia**2) ** 0.5)
        loss = 0.5 * tf.reduce_sum(z * z, axis=1)
        for i, log_prob in enumerate(self._branch_log_probs(samples)):
            if inertia:
                anew = log_prob + math.log(1 - inertia)
                held = tf.math.log(inertia + tf.exp(anew))
                log_prob = tf.where(samples[:, i] == previous[:, i], held, anew)
            loss -= log_prob
        return tf.reduce_mean(loss)

    def std_loss(self, samples: Tensor) -> Tensor:
        """Return a loss that fits the std to the errors, and changes nothing else."""
        tf = self._tf
        z = tf.stop_gradient(self._errors(samples)) * tf.exp(-self._log_std)
        # Its gradient is kept small, or it would take all of the clipped norm.
        return 0.01 * tf.reduce_sum(0.5 * tf.math.log(1e-4 + tf.reduce_mean(z * z, axis=0)) ** 2)

    def discrete_log_prob(self, samples: Tensor) -> Tensor:
        return sum(self._branch_log_probs(samples))

    def mode(self) -> Tensor:
        """Return the likeliest samples."""
        tf = self._tf
        choices = [tf.cast(tf.argmax(x, axis=1)[:, None], tf.float32) for x in self._branches]
        return tf.concat([*choices, self.mean], axis=1)

    def values(self, noise: Tensor) -> Tensor:
        """Return the continuous values that standard normal noise draws."""
        return self.mean + self._tf.exp(self._log_std) * noise

    def probabilities(self) -> Tensor:
        """Return each discrete choice's probability, or None where there are no branches."""
        return self._tf.exp(self._tf.concat(self._branches, 1)) if self._branches else None

    def total_log_std(self) -> Tensor:
        return self._tf.reduce_sum(self._own_log_std)

    def entropy(self) -> Tensor:
        """Return the batch's mean entropy."""
        continuous = self._tf.reduce_sum(self._log_std + _HALF_LOG_TAU + 0.5)
        return continuous + self._tf.reduce_mean(self.discrete_entropy())

    def discrete_entropy(self) -> Tensor:
        """Return [N], or 0 where there are no branches."""
        tf = self._tf
        return -sum((tf.reduce_sum(tf.exp(x) * x, axis=1) for x in self._branches), tf.zeros(()))

    def exploration_loss(self) -> Tensor:
        """Return the mean negative log-likelihood of random allowed choices.

        Unlike the entropy's, its gradient does not vanish where the policy is sure.
        """
        tf = self._tf
        loss = tf.zeros(())
        for logs in self._branches:
            allowed = tf.cast(logs > MASKED_LOGIT / 2, tf.float32)
            loss -= tf.reduce_mean(tf.reduce_sum(allowed * logs, 1) / tf.reduce_sum(allowed, 1))
        return loss

    def _branch_log_probs(self, samples: Tensor) -> list[Tensor]:
        chosen = zip(one_hots(self._tf, self._spec, samples), self._branches, strict=True)
        return [self._tf.reduce_sum(one_hot * logs, axis=1) for one_hot, logs in chosen]

    def _errors(self, samples: Tensor) -> Tensor:
        return samples[:, len(self._spec.branches) :] - self.mean


def one_hots(tf: Any, spec: ActionSpec, samples: Tensor) -> list[Tensor]:
    return [tf.one_hot(tf.cast(samples[:, i], tf.int32), n) for i, n in enumerate(spec.branches)]
