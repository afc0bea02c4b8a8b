"""What the training loop needs from an algorithm."""

import dataclasses
from typing import Protocol

from GAIL.arrays import Columns
from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.memory import GAILMem
from GAIL.learning.actor import initial_actor
from GAIL.learning.cloning import Cloning
from GAIL.learning.dac import Dac
from GAIL.learning.encoder import Encoder
from GAIL.learning.experts import Experts
from GAIL.learning.gail import Gail
from GAIL.learning.scaling import choose_scaling
from GAIL.runs.policy_file import PolicyData
from GAIL.spaces import Spaces
from GAIL.spaces.encoding import Encoding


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
    encoder = Encoder(
        spaces, Encoding(config.frames, config.memory, config.image_size, config.flat_sensors)
    )
    start = start or PolicyData(
        spaces,
        choose_scaling(spaces, encoder.encoding, demos),
        initial_actor(encoder, config),
        encoder.encoding,
    )
    start = dataclasses.replace(start, spaces=spaces)  # The env's bounds hold from now on.
    experts = Experts(demos, encoder, config) if demos else None
    if config.algo == "ppo":
        return Gail(start, encoder, experts, config)
    assert experts
    return (Cloning if config.algo == "bc" else Dac)(start, encoder, experts, config)
