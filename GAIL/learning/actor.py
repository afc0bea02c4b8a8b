"""The actor network that every learner trains, with its cloning loss."""

import numpy as np

from GAIL.arrays import Columns
from GAIL.config import Config
from GAIL.knobs import X
from GAIL.learning.backend import Tensor, Tensors, tf
from GAIL.learning.distributions import ActionDistribution, as_samples
from GAIL.learning.networks import feature_size, features, initial_layers
from GAIL.runs.policy_file import Scaling
from GAIL.spaces import Spaces

INITIAL_LOG_STD = X("logstd", -1.0)
MAX_GRADIENT_NORM = 0.5


def initial_actor(spaces: Spaces, config: Config) -> Columns:
    """Return the weights of a policy that picks evenly among choices, and near the centre."""
    action = spaces.action
    sizes = [
        feature_size(spaces.observation),
        *X("ahidden", config.hidden),
        action.choices + action.continuous,
    ]
    weights = initial_layers(sizes, 0.01, np.random.default_rng([config.seed, 2]))
    return weights | {"log_std": np.full(action.continuous, INITIAL_LOG_STD, np.float32)}


def expert_batch(spaces: Spaces, scaling: Scaling, rows: Tensors) -> Tensors:
    """Return expert rows as `features`, `action_masks` and `samples`."""
    return {
        "features": features(spaces.observation, scaling, rows),
        "action_masks": rows["action_masks"],
        "samples": as_samples(spaces.action, scaling, rows["actions"]),
    }


def cloning_loss(policy: ActionDistribution, samples: Tensor) -> Tensor:
    """Return each row's negative log-likelihood of the expert's action."""
    if X("bcstd") == "stop":
        policy.log_std = tf.stop_gradient(policy.log_std)
    elif X("bcstd") is not None:
        policy.log_std = tf.constant(X("bcstd"), tf.float32)
    return -policy.log_prob(samples)
