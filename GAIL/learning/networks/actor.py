"""The network that every learner trains: the encoder, and the policy's head."""

from GAIL.data.transitions import Seen, Transitions
from GAIL.learning.backend import Tensor, Tensors, gather_seen, tf
from GAIL.learning.networks.encoder import Encoder
from GAIL.learning.networks.optimizer import Adam
from GAIL.policy.file import PolicyData, Scaling
from GAIL.policy.heads.gaussian import Distribution, one_hots

MAX_GRADIENT_NORM = 0.5


class Actor:
    def __init__(self, start: PolicyData, encoder: Encoder) -> None:
        self.encoder = encoder
        self.head = start.head
        self.spec = start.spaces.action
        self.adam = Adam(start.weights, MAX_GRADIENT_NORM)

    def prepare(self, scaling: Scaling, rows: Transitions) -> Transitions:
        """Return rows as the encoder takes them, with `samples` made from the actions."""
        spec = self.spec
        origin = tf.concat([spec.starts.astype("float32"), scaling.action_centre], axis=0)
        unit = tf.concat([tf.ones(len(spec.branches)), scaling.action_scale], axis=0)
        seen = self.encoder.prepare(scaling, rows.seen)
        return rows._replace(seen=seen, samples=(rows.actions - origin) / unit)

    def distribution(self, weights: Tensors, x: Tensor, seen: Seen) -> Distribution:
        return self.head.distribution(tf, self.spec, weights, x, seen)

    def cloning_loss(
        self, weights: Tensors, scaling: Scaling, rows: Transitions, at: Tensor
    ) -> tuple[Tensor, Distribution]:
        """Return the negative log-likelihood of some prepared rows, and their distribution."""
        seen = gather_seen(rows.seen, at)
        policy = self.distribution(weights, self.encoder.features(weights, scaling, seen), seen)
        return -tf.reduce_mean(policy.log_prob(tf.gather(rows.samples, at))), policy

    def action_features(self, samples: Tensor) -> Tensor:
        """Return [N, choices + continuous]: one-hot branches, then the continuous values."""
        values = samples[:, len(self.spec.branches) :]
        return tf.concat([*one_hots(tf, self.spec, samples), values], axis=1)
