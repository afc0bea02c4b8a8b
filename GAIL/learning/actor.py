"""The actor network that every learner trains, with its cloning loss."""

import numpy as np

from GAIL.arrays import Columns
from GAIL.config import Config
from GAIL.learning.backend import Tensor, Tensors, gather, tf
from GAIL.learning.distributions import ActionDistribution, as_samples
from GAIL.learning.encoder import Encoder
from GAIL.learning.experts import Experts
from GAIL.learning.networks import initial_layers
from GAIL.runs.policy_file import Scaling

INITIAL_LOG_STD = -1.0
MAX_GRADIENT_NORM = 0.5
EXPERT_ROWS = 64
"""Expert rows in each of a learner's minibatches."""
CLONING_FLOOR = 0.03
"""The share of its weight that the cloning loss keeps for good."""
DISCRETE_FLOOR, TRUSTED_ROWS = 0.5, 300
"""A cloned choice stops pulling once it is right. So with only choices, and this many rows to
clone, more of the loss stays to hold off a late drift. Fewer rows earn their part of that."""


def initial_actor(encoder: Encoder, config: Config) -> Columns:
    """Return the weights of a policy that picks evenly among choices, and near the centre."""
    action, rng = encoder.spaces.action, np.random.default_rng([config.seed, 2])
    sizes = [encoder.size, *config.hidden, action.choices + action.continuous]
    weights = initial_layers(sizes, 0.01, rng) | encoder.initial(rng)
    return weights | {"log_std": np.full(action.continuous, INITIAL_LOG_STD, np.float32)}


def expert_rows(
    experts: Experts | None, config: Config, batches: int, rng: np.random.Generator
) -> Columns | None:
    """Draw the expert's part of some minibatches, if there is anything to clone."""
    if not (experts and experts.has_actions and config.bc_weight):
        return None
    return experts.sample(batches * EXPERT_ROWS, rng, in_runs=True)


def prepared(encoder: Encoder, scaling: Scaling, rows: Tensors) -> Tensors:
    """Return rows as the encoder takes them, with `action_masks` and `samples`."""
    return encoder.prepare(scaling, rows) | {
        "action_masks": rows["action_masks"],
        "samples": as_samples(encoder.spaces.action, scaling, rows["actions"]),
    }


def cloning_weight(experts: Experts | None, config: Config, steps: int) -> float:
    floor = CLONING_FLOOR
    if experts and experts.only_choices:
        floor = max(floor, DISCRETE_FLOOR * min(experts.rows / TRUSTED_ROWS, 1))
    return config.bc_weight * max(float(0.5 ** (steps / config.bc_half_life)), floor)


def cloning_loss(
    encoder: Encoder, weights: Tensors, scaling: Scaling, experts: Tensors | None, i: Tensor
) -> Tensor:
    """The negative log-likelihood of minibatch i's expert rows, at the initial spread.

    At the learned spread, fitting a few rows would shrink it, and end all exploration.
    """
    if experts is None:
        return tf.zeros(())
    batch = gather(experts, i * EXPERT_ROWS + tf.range(EXPERT_ROWS))
    x, fixed = encoder.features(weights, scaling, batch), {"log_std": tf.constant(INITIAL_LOG_STD)}
    policy = ActionDistribution(encoder.spaces.action, weights | fixed, x, batch["action_masks"])
    return -tf.reduce_mean(policy.log_prob(batch["samples"]))
