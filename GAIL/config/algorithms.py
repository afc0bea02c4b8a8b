"""What each algorithm needs. That is known before TensorFlow loads, to check the input."""

from typing import Any, NamedTuple

_SHARED = {"gae_lambda": 0.95, "bc_half_life": 100_000, "ending_penalty": 1.0}
"""Listed here, so that giving one of these values can be told from leaving it to the data."""
_ON_POLICY = _SHARED | {"steps": 300_000, "envs": 32, "batch_size": 256, "hidden": (128, 64)}
_ON_POLICY |= {"learning_rate": 5e-4, "gamma": 0.99}
_OFF_POLICY = _SHARED | {"steps": 30_000, "envs": 4, "batch_size": 128, "hidden": (128, 128)}
_OFF_POLICY |= {"learning_rate": 1e-3, "gamma": 0.98}


class Needs(NamedTuple):
    maker: str
    """`module:function`, which takes a Setup and returns the algorithm."""
    defaults: dict[str, Any] = _ON_POLICY
    env: bool = True
    """It plays, and learns from rewards. Otherwise it needs the expert's actions."""
    demos: bool = True
    """Even where the env's reward is the only one."""
    replay: bool = False


ALGORITHMS = {
    "ppo": Needs("GAIL.learning.algorithms:ppo", demos=False),
    "dac": Needs("GAIL.learning.algorithms:dac", _OFF_POLICY, replay=True),
    "bc": Needs("GAIL.learning.learners.cloning:Cloning", env=False),
}
