"""What each algorithm needs. That is known before TensorFlow loads, to check the input."""

from typing import Any, NamedTuple

from GAIL import recipe


class Needs(NamedTuple):
    maker: str
    """`module:function`, which takes a Setup and returns the algorithm."""
    defaults: dict[str, Any] = recipe.PPO
    env: bool = True
    """It plays, and learns from rewards. Otherwise it needs the expert's actions."""
    demos: bool = True
    """Even where the env's reward is the only one."""
    replay: bool = False

    @property
    def episodes(self) -> tuple[int, int]:
        """The fewest and the most in an evaluation. A buffer is for envs whose steps are dear."""
        fewest, most = recipe.EVALUATION_EPISODES
        return fewest // 2 if self.replay else fewest, most


_CLONING = recipe.PPO | {"batch_size": recipe.CLONING_BATCH, "learning_rate": recipe.CLONING_RATE}
ALGORITHMS = {
    "ppo": Needs("GAIL.learning.algorithms:ppo", demos=False),
    "dac": Needs("GAIL.learning.algorithms:dac", recipe.DAC, replay=True),
    "bc": Needs("GAIL.learning.bc:Cloning", _CLONING, env=False),
}
