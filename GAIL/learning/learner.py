"""What the training loop needs from an algorithm."""

from typing import Protocol

from GAIL.arrays import Columns
from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.memory import GAILMem
from GAIL.learning.actor import initial_actor
from GAIL.learning.cloning import Cloning
from GAIL.learning.dac import Dac
from GAIL.learning.gail import Gail
from GAIL.learning.scaling import choose_scaling
from GAIL.runs.policy_file import PolicyData
from GAIL.spaces import Spaces


class Learner(Protocol):
    """Takes rows, and gives metrics, a policy, and its whole state as numpy arrays."""

    def update(self, rollout: GAILMem, steps: range) -> dict[str, float]:
        """Learn from one round, which covers these steps of the run."""
        ...

    def policy(self) -> PolicyData:
        """Return the policy that plays the next round."""
        ...

    def result(self) -> PolicyData:
        """Return the policy that is evaluated and saved."""
        ...

    def state(self) -> Columns: ...

    def experience(self) -> Columns:
        """Return the rows that it keeps. Unlike the state, these grow, and are always finite."""
        ...

    def restore(self, state: Columns, experience: Columns) -> None: ...


def make_learner(
    config: Config, spaces: Spaces, demos: Demonstrations | None, start: PolicyData | None
) -> Learner:
    start = start or PolicyData(
        spaces, choose_scaling(spaces, demos), initial_actor(spaces, config)
    )
    start = PolicyData(spaces, start.scaling, start.weights)  # The env's bounds hold from now on.
    if config.algo == "ppo":
        return Gail(start, demos, config)
    assert demos
    return Cloning(start, demos, config) if config.algo == "bc" else Dac(start, demos, config)
