"""The actor network that every learner trains, with its cloning loss."""

import numpy as np

from GAIL.arrays import Columns
from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.learning.backend import Tensor, Tensors, gather, tf
from GAIL.learning.batches import network_inputs
from GAIL.learning.distributions import ActionDistribution, as_samples
from GAIL.learning.networks import feature_size, features, initial_layers
from GAIL.runs.policy_file import Scaling
from GAIL.spaces import ActionSpec, Spaces

INITIAL_LOG_STD = -1.0
MAX_GRADIENT_NORM = 0.5
EXPERT_ROWS = 64
"""Expert rows in each of a learner's minibatches."""
CLONING_FLOOR = 0.03
"""The share of its weight that the cloning loss keeps for good."""


def initial_actor(spaces: Spaces, config: Config) -> Columns:
    """Return the weights of a policy that picks evenly among choices, and near the centre."""
    action = spaces.action
    sizes = [feature_size(spaces.observation), *config.hidden, action.choices + action.continuous]
    weights = initial_layers(sizes, 0.01, np.random.default_rng([config.seed, 2]))
    return weights | {"log_std": np.full(action.continuous, INITIAL_LOG_STD, np.float32)}


def expert_rows(
    spaces: Spaces,
    demos: Demonstrations | None,
    config: Config,
    batches: int,
    rng: np.random.Generator,
) -> Columns | None:
    """Draw the expert's part of some minibatches, if there is anything to clone."""
    if not (demos and demos.has_actions and config.bc_weight):
        return None
    return network_inputs(spaces, demos.rows.sample(batches * EXPERT_ROWS, rng))


def expert_batch(spaces: Spaces, scaling: Scaling, rows: Tensors) -> Tensors:
    """Return expert rows as `features`, `action_masks` and `samples`."""
    return {
        "features": features(spaces.observation, scaling, rows),
        "action_masks": rows["action_masks"],
        "samples": as_samples(spaces.action, scaling, rows["actions"]),
    }


def policy_for(spec: ActionSpec, weights: Tensors, batch: Tensors) -> ActionDistribution:
    return ActionDistribution(spec, weights, batch["features"], batch["action_masks"])


def cloning_weight(config: Config, steps: int) -> float:
    return config.bc_weight * max(float(0.5 ** (steps / config.bc_half_life)), CLONING_FLOOR)


def cloning_loss(spec: ActionSpec, weights: Tensors, experts: Tensors | None, i: Tensor) -> Tensor:
    """The negative log-likelihood of minibatch i's expert rows, at the initial spread.

    At the learned spread, fitting a few rows would shrink it, and end all exploration.
    """
    if experts is None:
        return tf.zeros(())
    batch = gather(experts, i * EXPERT_ROWS + tf.range(EXPERT_ROWS))
    policy = policy_for(spec, weights | {"log_std": tf.constant(INITIAL_LOG_STD)}, batch)
    return -tf.reduce_mean(policy.log_prob(batch["samples"]))
