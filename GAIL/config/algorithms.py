"""What each algorithm needs. That is known before TensorFlow loads, to check the input."""

from typing import NamedTuple

from GAIL import recipe


class Tuned(NamedTuple):
    """The settings whose defaults depend on the algorithm."""

    steps: int
    """With no `--steps`, the nominal number, to which a run's schedule is scaled."""
    envs: int
    batch_size: int
    learning_rate: float
    gamma: float
    bc_weight: float


_PPO = Tuned(**recipe.PPO)


class Needs(NamedTuple):
    maker: str
    """`module:function`, which takes a Setup and returns the algorithm."""
    defaults: Tuned = _PPO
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


_CLONING = _PPO._replace(batch_size=recipe.CLONING_BATCH, learning_rate=recipe.CLONING_RATE)
ALGORITHMS = {
    "ppo": Needs("GAIL.agents.algorithms:ppo", demos=False),
    "dac": Needs("GAIL.agents.algorithms:dac", Tuned(**recipe.DAC), replay=True),
    "bc": Needs("GAIL.agents.algorithms:bc", _CLONING, env=False),
}
