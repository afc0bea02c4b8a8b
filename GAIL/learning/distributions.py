"""The policy's distribution: a categorical for each branch, and a diagonal Gaussian."""

import math

from GAIL.learning.backend import Tensor, Tensors, tf
from GAIL.learning.networks import mlp
from GAIL.runs.policy_file import MASKED_LOGIT, Scaling
from GAIL.spaces import ActionSpec

_HALF_LOG_TAU = 0.5 * math.log(2 * math.pi)


class ActionDistribution:
    """A batch of distributions over samples: branch indices, then values in the network's units."""

    def __init__(self, spec: ActionSpec, actor: Tensors, features: Tensor, masks: Tensor) -> None:
        self._spec = spec
        output = mlp(actor, features)
        self.mean, self.log_std = output[:, spec.choices :], actor["log_std"]
        self.branch_log_probs = []
        if spec.branches:
            logits = output[:, : spec.choices] + (1 - masks) * MASKED_LOGIT
            branches = tf.split(logits, spec.branches, axis=1)
            self.branch_log_probs = [tf.nn.log_softmax(branch) for branch in branches]

    def log_prob(self, samples: Tensor) -> Tensor:
        """Return [N], for samples [N, action size]."""
        total = self._discrete_log_prob(samples)
        if self._spec.continuous:
            z = (samples[:, len(self._spec.branches) :] - self.mean) * tf.exp(-self.log_std)
            total += tf.reduce_sum(-0.5 * tf.square(z) - self.log_std - _HALF_LOG_TAU, axis=1)
        return total

    def entropy(self) -> Tensor:
        """Return the batch's mean entropy."""
        return tf.reduce_sum(self.log_std + _HALF_LOG_TAU + 0.5) + tf.reduce_mean(
            self.discrete_entropy()
        )

    def discrete_entropy(self) -> Tensor:
        """Return [N], or 0 where there are no branches."""
        return -sum(
            (tf.reduce_sum(tf.exp(x) * x, axis=1) for x in self.branch_log_probs), tf.zeros(())
        )

    def _discrete_log_prob(self, samples: Tensor) -> Tensor:
        chosen = zip(_one_hots(self._spec, samples), self.branch_log_probs, strict=True)
        return sum(tf.reduce_sum(one_hot * log_probs, axis=1) for one_hot, log_probs in chosen)


def as_samples(spec: ActionSpec, scaling: Scaling, actions: Tensor) -> Tensor:
    """Convert action rows from the env's units to the network's."""
    origin = tf.concat([spec.starts.astype("float32"), scaling.action_centre], axis=0)
    return (actions - origin) / tf.concat([tf.ones(len(spec.branches)), scaling.action_scale], 0)


def action_features(spec: ActionSpec, samples: Tensor) -> Tensor:
    """Return [N, choices + continuous]: one-hot branches, then the continuous values."""
    return tf.concat([*_one_hots(spec, samples), samples[:, len(spec.branches) :]], axis=1)


def _one_hots(spec: ActionSpec, samples: Tensor) -> list[Tensor]:
    return [tf.one_hot(tf.cast(samples[:, i], tf.int32), n) for i, n in enumerate(spec.branches)]
