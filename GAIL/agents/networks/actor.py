"""The network that every learner trains: the encoder, and the policy's head."""

from GAIL import recipe
from GAIL.agents.backend import OPS, Tensor, Tensors, tf
from GAIL.agents.networks.features import Features
from GAIL.agents.networks.optimizer import Adam
from GAIL.data.transitions import Seen, Transitions
from GAIL.policy.file import PolicyData, Scaling
from GAIL.policy.heads.distribution import Distribution, one_hots
from GAIL.state import State


class ActorNetwork:
    """Rewards change only what the head lets them. The other weights are `fixed`."""

    def __init__(
        self, start: PolicyData, encoder: Features, rewarded: bool, rows: int | None
    ) -> None:
        """`rows` are those that it learns from, where they are few enough to need weight decay."""
        self.encoder = encoder
        self.head = start.head
        self.spec = start.spaces.action
        trained = start.head.tuned(start.weights) if rewarded else start.weights
        decay = start.head.decay(trained, rows) if rows else None
        self.adam = Adam(trained, recipe.MAX_GRADIENT_NORM, decay)
        self.fixed = State({k: w for k, w in start.weights.items() if k not in trained})

    def weights(self, flat: Tensor) -> Tensors:
        return self.fixed | self.adam.weights(flat)

    def features(self, weights: Tensors, scaling: Scaling, seen: Seen) -> Tensor:
        return self.encoder.of(self.fixed | weights, scaling, seen)

    def distribution(self, weights: Tensors, x: Tensor, seen: Seen) -> Distribution:
        return self.head.distribution(OPS, self.spec, self.fixed | weights, x, seen)

    def samples(self, scaling: Scaling, actions: Tensor) -> Tensor:
        """Return the env's actions in the network's units."""
        origin = tf.concat([self.spec.starts.astype("float32"), scaling.action_centre], axis=0)
        unit = tf.concat([tf.ones(len(self.spec.branches)), scaling.action_scale], axis=0)
        return (actions - origin) / unit

    def prepare(self, scaling: Scaling, rows: Transitions) -> Transitions:
        """Return rows as the encoder takes them, with all actions in the network's units."""
        first = len(self.spec.branches)
        samples = self.samples(scaling, rows.actions)
        seen = self.encoder.prepare(scaling, rows.seen)
        if seen.plans is None:  # The expert did just what they had in mind.
            seen = seen._replace(plans=samples[:, first:])
        chunks = None if rows.chunks is None else self.samples(scaling, rows.chunks)[:, :, first:]
        previous = None if rows.previous is None else self.samples(scaling, rows.previous)
        return rows._replace(seen=seen, samples=samples, chunks=chunks, previous=previous)

    def action_features(self, samples: Tensor) -> Tensor:
        """Return [N, choices + continuous]: one-hot branches, then the continuous values."""
        values = samples[:, len(self.spec.branches) :]
        return tf.concat([*one_hots(tf, self.spec, samples), values], axis=1)
